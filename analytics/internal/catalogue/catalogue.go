// Package catalogue keeps the searchable list of links from every origin's link
// log, and answers for pages of it.
package catalogue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"waypost/analytics/internal/store"
	"waypost/analytics/internal/tail"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// idlePace makes for few, large writes while no list is waiting for one.
const idlePace = 2 * time.Second

// Catalogue is safe for concurrent use.
type Catalogue struct {
	// Pace is the least time between small writes. Set it before Follow.
	Pace time.Duration

	mesh      *mesh.Mesh
	store     store.Catalogue
	logger    *slog.Logger
	events    *prometheus.CounterVec
	positions map[uint32]*position // by origin; fixed after New
}

// New makes a catalogue, which does not change until Follow. registerer can be nil.
func New(m *mesh.Mesh, links store.Catalogue, logger *slog.Logger, registerer prometheus.Registerer) *Catalogue {
	c := &Catalogue{
		mesh: m, store: links, logger: logger, positions: map[uint32]*position{},
		events: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "waypost_analytics_link_events_total", Help: "Link events taken into the catalogue.",
		}, []string{"origin"}),
	}
	for _, origin := range m.Origins {
		c.positions[origin.ID] = newPosition()
	}
	return c
}

// CatchUp returns when the catalogue has what an origin's log held as Follow began.
// It gives false if ctx ends first.
func (c *Catalogue) CatchUp(ctx context.Context, origin *mesh.Origin) bool {
	return c.positions[origin.ID].awaitGoal(ctx)
}

// Follow takes in an origin's links until ctx ends. It fails only on an event
// that it cannot decode. One that is merely too new is kept whole, unknown
// fields included, for whoever shows it to judge.
func (c *Catalogue) Follow(ctx context.Context, origin *mesh.Origin) error {
	logger := c.logger.With("origin", origin.Name)
	pace := tail.Pace{Least: c.Pace, Idle: idlePace, Wanted: c.positions[origin.ID].wanted}
	return tail.Supervise(ctx, logger, "keep the catalogue", func(ctx context.Context) error {
		place, err := c.store.LinkPlace(ctx, origin.ID)
		if err != nil {
			return fmt.Errorf("read the catalogue's place: %w", err)
		}
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		holds, err := tail.Holds(ctx, origin, eventlog.Links, place)
		if err != nil {
			return err
		}
		if err = tail.ErrReplaced; holds {
			c.positions[origin.ID].start(place.Sequence, head.Sequence)
			err = tail.Follow(ctx, logger, origin, eventlog.Links, place, tail.Paced(ctx, origin, eventlog.Links, pace,
				func(messages []eventlog.Message) error { return c.takeNew(ctx, origin, messages) }))
		}
		if errors.Is(err, tail.ErrReplaced) {
			logger.Warn("the link log was replaced: reading it again from its start")
			return c.store.PutLinks(ctx, origin.ID, eventlog.Place{}, nil)
		}
		return err
	})
}

// takeNew skips what another process has stored. All of them follow the log, so that
// none depends on another for its callers' changes.
func (c *Catalogue) takeNew(ctx context.Context, origin *mesh.Origin, messages []eventlog.Message) error {
	place, err := c.store.LinkPlace(ctx, origin.ID)
	if err != nil {
		return fmt.Errorf("read the catalogue's place: %w", err)
	}
	if place.Sequence >= messages[0].Sequence {
		if holds, err := tail.Holds(ctx, origin, eventlog.Links, place); err == nil && holds {
			c.positions[origin.ID].move(place.Sequence)
			messages = slices.DeleteFunc(messages, func(m eventlog.Message) bool { return m.Sequence <= place.Sequence })
		}
	}
	return c.take(ctx, origin, messages)
}

func (c *Catalogue) take(ctx context.Context, origin *mesh.Origin, messages []eventlog.Message) (unreadable error) {
	events := make([]*pb.LinkEvent, 0, len(messages))
	for _, message := range messages {
		event, err := link.Decode(message.Data)
		if err != nil {
			unreadable = tail.Unreadable{Cause: fmt.Errorf("link event %d: %w", message.Sequence, err)}
			break
		}
		events = append(events, event)
	}
	if len(events) > 0 {
		place := tail.PlaceOf(messages[len(events)-1])
		taken := len(events)
		if err := c.store.PutLinks(ctx, origin.ID, place, slices.DeleteFunc(events, link.IsUse)); err != nil {
			return fmt.Errorf("store links: %w", err)
		}
		c.events.WithLabelValues(origin.Name).Add(float64(taken))
		c.positions[origin.ID].move(place.Sequence)
	}
	return unreadable
}
