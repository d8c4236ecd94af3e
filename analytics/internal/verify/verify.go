// Package verify compares a catalogue with the link logs while both change. It reads
// the catalogue between two looks at the logs' ends: each link must be at least as
// new as at the first, and be an event that is in the logs by the second.
package verify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

const (
	// standstill is how long to wait for a catalogue that is behind and not moving. After it, assume that no server fills it.
	standstill = 5 * time.Second
	lookEvery  = 50 * time.Millisecond
)

// Check is one comparison. Every field must be set.
type Check struct {
	Mesh      *mesh.Mesh
	Catalogue store.Catalogue
	Logger    *slog.Logger
	Progress  func(what string, done, total uint64)
	Differs   func(description string)
}

// Run fails only if it could not compare.
func (c Check) Run(ctx context.Context) (err error) {
	notes, err := openScratch(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, notes.close()) }()
	due, err := c.ends(ctx)
	if err != nil {
		return err
	}
	for _, origin := range c.Mesh.Origins {
		reached, err := c.await(ctx, origin, due[origin.ID])
		if err != nil {
			return err
		}
		// A catalogue that no server fills is compared only with the events up to its place.
		if reached > 0 {
			due[origin.ID] = min(due[origin.ID], reached)
		}
	}
	if err := c.readLogs(ctx, notes, dueEvents, nil, due, func(done, total uint64) { c.Progress("catalogue's events", done, total) }); err != nil {
		return err
	}
	if err := c.readCatalogue(ctx, notes); err != nil {
		return fmt.Errorf("read the catalogue: %w", err)
	}
	later, err := c.ends(ctx)
	if err != nil {
		return err
	}
	if err := c.readLogs(ctx, notes, laterEvents, due, later, func(uint64, uint64) {}); err != nil {
		return err
	}
	return notes.compare(ctx, c.Differs)
}

func (c Check) ends(ctx context.Context) (map[uint32]uint64, error) {
	ends := map[uint32]uint64{}
	for _, origin := range c.Mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return nil, err
		}
		ends[origin.ID] = head.Sequence
	}
	return ends, nil
}

// readLogs notes each origin's events after one sequence and through another.
func (c Check) readLogs(ctx context.Context, notes *scratch, as kind, after, ends map[uint32]uint64, progress func(done, total uint64)) error {
	var done, total uint64
	for _, end := range ends {
		total += end
	}
	for _, origin := range c.Mesh.Origins {
		err := eventlog.Read(ctx, c.Logger, origin, eventlog.Links, after[origin.ID], ends[origin.ID],
			func(messages []eventlog.Message) error {
				for _, message := range messages {
					event, err := link.Decode(message.Data)
					if err != nil {
						return fmt.Errorf("link event %d: %w", message.Sequence, err)
					}
					if link.IsUse(event) {
						continue
					}
					if err := notes.add(ctx, as, event); err != nil {
						return err
					}
				}
				done += uint64(len(messages))
				progress(done, total)
				return nil
			})
		if err != nil {
			return fmt.Errorf("read %s's link log: %w", origin.Name, err)
		}
	}
	return nil
}

// await gives a server time to store an origin's events up to a sequence, and says how far it came.
func (c Check) await(ctx context.Context, origin *mesh.Origin, sequence uint64) (uint64, error) {
	var last eventlog.Place
	for moved := time.Now(); retry.Pause(ctx, lookEvery); {
		place, err := c.Catalogue.LinkPlace(ctx, origin.ID)
		switch {
		case err != nil || place.Sequence >= sequence:
			return place.Sequence, err
		case place != last:
			last, moved = place, time.Now()
		case time.Since(moved) > standstill:
			c.Logger.Warn("the catalogue is behind the link log, and no server is advancing it",
				"origin", origin.Name, "events", sequence-place.Sequence)
			return place.Sequence, nil
		}
	}
	return 0, ctx.Err()
}

func (c Check) readCatalogue(ctx context.Context, notes *scratch) error {
	const what = "catalogue's links"
	var done uint64
	err := c.Catalogue.EachLink(ctx, func(encoded []byte, total uint64) error {
		done++
		if done%writeRows == 0 {
			c.Progress(what, done, max(total, done+1))
		}
		event, err := link.Decode(encoded)
		if err != nil {
			c.Differs(fmt.Sprintf("the catalogue holds a damaged link: %v", err))
			return nil
		}
		return notes.add(ctx, heldEvents, event)
	})
	if err == nil {
		c.Progress(what, done, done)
	}
	return err
}
