// Package feed turns the logs into the events that an owner may see, from a cursor that holds in every region.
// A Reader goes to the logs for each page. A Tail follows them, for a process with many readers near their end.
package feed

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/domain/api"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
)

// disorder is how far a log's times can be out of order, since they come from several clocks.
const disorder = time.Minute

// Reader is safe for concurrent use.
type Reader struct {
	Mesh      *mesh.Mesh
	Control   *controlview.View
	View      *linkview.View
	Presenter *api.Presenter
	Secret    secret.Root
	Logger    *slog.Logger
}

// Filter picks events.
type Filter struct {
	// Owner is empty for everyone's.
	Owner string
	// Types is empty for all.
	Types []string
}

func (f Filter) wantsType(name string) bool {
	return len(f.Types) == 0 || slices.Contains(f.Types, name)
}

func (f Filter) wantsLog(log eventlog.Log) bool {
	return slices.ContainsFunc(typesIn(log), f.wantsType)
}

// Limit cuts a page. It always has room for one event.
type Limit struct {
	Events int
	// Bytes counts each event's Size.
	Bytes int
}

// source is one origin's log.
type source struct {
	origin *mesh.Origin
	log    eventlog.Log
}

func (s source) id() logID { return logID{s.origin.ID, s.log} }

// sources lists the link logs last. Their ends are found in this order, so whoever has a block has its link's creation too.
func (r *Reader) sources() (all []source) {
	for _, log := range []eventlog.Log{eventlog.Clicks, eventlog.Control, eventlog.Links} {
		for _, origin := range r.Mesh.Origins {
			all = append(all, source{origin, log})
		}
	}
	return all
}

// Read gives the events after a cursor. It looks for about a second at most, so a page can be empty with more to come.
// If a log no longer holds what follows the cursor, its error is a *Missed.
func (r *Reader) Read(ctx context.Context, from Cursor, filter Filter, limit Limit) (Page, error) {
	from, heads, err := r.check(ctx, from, filter)
	if err != nil {
		return Page{}, err
	}
	var streams []*stream
	for _, source := range r.sources() {
		streams = append(streams, r.scanning(source, from, heads[source.id()], filter, limit))
	}
	return merge(ctx, from, streams, limit)
}

// End is the cursor after all that this region has now.
func (r *Reader) End(ctx context.Context) (Cursor, error) {
	complete := time.Now().Add(-disorder)
	return r.cursorOf(ctx, func(ctx context.Context, source source) (place, error) {
		head, err := eventlog.LocalHead(ctx, source.origin, source.log)
		if err != nil {
			return place{}, err
		}
		end, err := placeAfter(ctx, source, head.Sequence)
		end.begun = true
		if source.origin.Hosted { // A mirror can be far behind.
			end = end.completeUntil(complete)
		}
		return end, err
	})
}

// Seek is the cursor for the events from a time on, as far as the logs still hold them.
func (r *Reader) Seek(ctx context.Context, since time.Time) (Cursor, error) {
	cursor, err := r.cursorOf(ctx, func(ctx context.Context, source source) (place, error) { return seek(ctx, source, since) })
	cursor.since = since
	return cursor, err
}

func (r *Reader) cursorOf(ctx context.Context, find func(context.Context, source) (place, error)) (Cursor, error) {
	sources := r.sources()
	found := make([]place, len(sources))
	group, ctx := errgroup.WithContext(ctx)
	for i, source := range sources {
		group.Go(func() (err error) {
			found[i], err = find(ctx, source)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Cursor{}, err
	}
	cursor := Cursor{places: map[logID]place{}}
	for i, source := range sources {
		cursor.places[source.id()] = found[i]
	}
	return cursor, nil
}

// seek finds a place before every event from a time on.
func seek(ctx context.Context, source source, since time.Time) (place, error) {
	last, err := eventlog.LastBefore(ctx, source.origin, source.log, func(message eventlog.Message) (bool, error) {
		at := message.StoredAt // A batch's own time is far out of order if it comes from a spool or an erasure.
		if source.log != eventlog.Clicks {
			at = timeOf(source.log, message)
		}
		return at.After(since.Add(-disorder)), nil
	})
	if err != nil {
		return place{}, err
	}
	return placeAfter(ctx, source, last)
}

// placeAfter has the message's checksum and time, to notice a replaced log and to find the place again in that.
func placeAfter(ctx context.Context, source source, sequence uint64) (place, error) {
	if sequence == 0 {
		return place{}, nil
	}
	p := place{Place: eventlog.Place{Sequence: sequence}, begun: true}
	message, err := eventlog.Get(ctx, source.origin, source.log, sequence)
	if message != nil {
		p = p.movedTo(message.Place(), 0, timeOf(source.log, *message))
	}
	return p, err
}
