package replication

import (
	"context"
	"strconv"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

// A round checks one origin's mirrors, and notes in the region's bucket how fresh they are. It costs a dozen
// requests, and every process has a replicator. So while one of them keeps writing that note, the others stand by.
const (
	roundEvery = time.Second
	// takeOverAfter is how long the note can stand still before the others make rounds again.
	takeOverAfter = 3 * time.Second
	// longestStandBy bounds the age of a process's own metrics.
	longestStandBy = 30 * time.Second
)

// keepMirrored makes rounds until ctx ends. It fails only if this region must not go on.
func (r *Replicator) keepMirrored(ctx context.Context, origin *mesh.Origin) error {
	var known uint64 // The revision of the note that this process last wrote or saw.
	for {
		asked := time.Now()
		heads, err := r.maintainWithRetry(ctx, origin)
		if err != nil {
			return err
		}
		if !retry.Pause(ctx, roundEvery) { // Not a tick: the mirror needs this long to reach the heads.
			return ctx.Err()
		}
		latest := r.freshRevision(ctx, origin)
		notedByAnother := known != 0 && latest > known
		switch {
		case notedByAnother && r.hasCompared(origin):
			known = r.standBy(ctx, origin, latest)
		case r.holds(ctx, origin, heads):
			known = r.noteFresh(ctx, origin, asked)
		}
	}
}

// standBy waits while another process keeps writing the note. It returns the last revision that it saw.
func (r *Replicator) standBy(ctx context.Context, origin *mesh.Origin, seen uint64) uint64 {
	for began := time.Now(); time.Since(began) < longestStandBy && retry.Pause(ctx, takeOverAfter); {
		latest := r.freshRevision(ctx, origin)
		if latest <= seen {
			break
		}
		seen = latest
	}
	return seen
}

// freshRevision is 0 if the note cannot be read.
func (r *Replicator) freshRevision(ctx context.Context, origin *mesh.Origin) uint64 {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	note, err := r.notes.Get(ctx, freshKey(origin.ID))
	if err != nil {
		return 0
	}
	return note.Revision()
}

// noteFresh records that the mirrors hold every event from before asOf, which `region status` must also know
// after a restart. It returns the note's revision, or 0 after a failure, which the next round mends.
func (r *Replicator) noteFresh(ctx context.Context, origin *mesh.Origin, asOf time.Time) uint64 {
	revision, _ := r.notes.PutString(ctx, freshKey(origin.ID), strconv.FormatInt(asOf.UnixMilli(), 10))
	if _, err := r.notes.Get(ctx, refillingKey(origin.ID)); err == nil {
		_ = r.notes.Delete(ctx, refillingKey(origin.ID))
	}
	return revision
}
