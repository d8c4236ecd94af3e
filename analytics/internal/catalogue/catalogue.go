// Package catalogue keeps the searchable list of links from every origin's link
// log, and answers for pages of it.
package catalogue

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/erasure"
	pb "waypost/proto"
)

// idlePace makes for few, large writes while no list is waiting for one.
const idlePace = 2 * time.Second

// tombstoneRest is about how long an erasure takes to make a full write's tombstones. A waiting list cuts it short.
const tombstoneRest = 7 * time.Second

// Catalogue is safe for concurrent use.
type Catalogue struct {
	// Pace is the least time between small writes. Set it before Follow.
	Pace time.Duration

	mesh    *mesh.Mesh
	store   store.Catalogue
	logger  *slog.Logger
	events  *prometheus.CounterVec
	cursors eventlog.Cursors
}

// New makes a catalogue, which does not change until Follow. registerer can be nil.
func New(m *mesh.Mesh, links store.Catalogue, logger *slog.Logger, registerer prometheus.Registerer) *Catalogue {
	return &Catalogue{
		mesh: m, store: links, logger: logger, cursors: eventlog.NewCursors(m, eventlog.Links),
		events: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "waypost_analytics_link_events_total", Help: "Link events taken into the catalogue.",
		}, []string{"origin"}),
	}
}

// CatchUp returns when the catalogue has what an origin's log held as Follow began.
// It gives false if ctx ends first.
func (c *Catalogue) CatchUp(ctx context.Context, origin *mesh.Origin) bool {
	return c.cursors.Of(origin.ID).CatchUp(ctx) == nil
}

// AwaitSequence returns when the catalogue has an origin's log up to a sequence. It gives false if ctx ends first.
func (c *Catalogue) AwaitSequence(ctx context.Context, origin *mesh.Origin, sequence uint64) bool {
	return c.cursors.Of(origin.ID).Wait(ctx, sequence) == nil
}

// Follow takes in an origin's links until ctx ends. It fails only on an event that it cannot decode.
// An event from a newer version is stored whole, and the console decides whether it can show it.
func (c *Catalogue) Follow(ctx context.Context, origin *mesh.Origin) error {
	return erasure.Paced(c.follower(c.cursors.Of(origin.ID)), tombstoneRest).Run(ctx)
}

// Build takes in every link log from the store's place to its present end.
func (c *Catalogue) Build(ctx context.Context, progress func(done, total uint64)) error {
	var total, finished uint64
	for _, origin := range c.mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		total += head.Sequence
	}
	for _, cursor := range c.cursors {
		follower := c.follower(cursor)
		follower.Apply = func(ctx context.Context, entries []entry) error {
			if err := c.put(ctx, cursor.Origin, entries); err != nil {
				return err
			}
			progress(min(finished+entries[len(entries)-1].Sequence, total), total)
			return nil
		}
		if err := follower.RunToEnd(ctx); err != nil {
			return err
		}
		finished += cursor.Sequence()
	}
	progress(total, total)
	return nil
}

// Refill puts every link log's events into the store again, whatever its places say.
// PutLinks must record a place, so it is given spare, an origin id that nothing reads.
func (c *Catalogue) Refill(ctx context.Context, spare uint32) error {
	for _, cursor := range eventlog.NewCursors(c.mesh, eventlog.Links) {
		follower := c.follower(cursor)
		follower.Stored = nil
		follower.Apply = func(ctx context.Context, entries []entry) error {
			return c.store.PutLinks(ctx, spare, eventlog.Place{}, changesOf(entries))
		}
		if err := follower.RunToEnd(ctx); err != nil {
			return err
		}
	}
	return nil
}

type entry = eventlog.Entry[*pb.LinkEvent]

func (c *Catalogue) follower(cursor *eventlog.Cursor) eventlog.Follower[*pb.LinkEvent] {
	origin := cursor.Origin
	return eventlog.Follower[*pb.LinkEvent]{
		Cursor: cursor,
		Logger: c.logger.With("origin", origin.Name),
		Pace:   eventlog.Pace{Least: c.Pace, Idle: idlePace},
		Stored: func(ctx context.Context) (eventlog.Place, error) { return c.store.LinkPlace(ctx, origin.ID) },
		Rewind: func(ctx context.Context) error { return c.store.PutLinks(ctx, origin.ID, eventlog.Place{}, nil) },
		Decode: func(message eventlog.Message) (*pb.LinkEvent, error) { return link.Decode(message.Data) },
		Apply:  func(ctx context.Context, entries []entry) error { return c.putNew(ctx, cursor, entries) },
	}
}

// putNew skips what another process has stored. Every process follows the log, so that none has to
// wait for another before it can list a caller's own changes.
func (c *Catalogue) putNew(ctx context.Context, cursor *eventlog.Cursor, entries []entry) error {
	place, err := c.store.LinkPlace(ctx, cursor.Origin.ID)
	if err != nil {
		return fmt.Errorf("read the catalogue's place: %w", err)
	}
	if place.Sequence >= entries[0].Sequence {
		if holds, err := eventlog.Holds(ctx, cursor.Origin, eventlog.Links, place); err == nil && holds {
			cursor.Advance(place.Sequence)
			entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Sequence <= place.Sequence })
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return c.put(ctx, cursor.Origin, entries)
}

func (c *Catalogue) put(ctx context.Context, origin *mesh.Origin, entries []entry) error {
	if err := c.store.PutLinks(ctx, origin.ID, entries[len(entries)-1].Place(), changesOf(entries)); err != nil {
		return fmt.Errorf("store links: %w", err)
	}
	c.events.WithLabelValues(origin.Name).Add(float64(len(entries)))
	return nil
}

// changesOf leaves out the uses of limited links, which no list shows.
func changesOf(entries []entry) []*pb.LinkEvent {
	changes := make([]*pb.LinkEvent, 0, len(entries))
	for _, e := range entries {
		if !link.IsUse(e.Event) {
			changes = append(changes, e.Event)
		}
	}
	return changes
}
