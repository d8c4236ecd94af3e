package replication

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Status is one origin as this region sees it.
type Status struct {
	Name string `json:"name"`
	ID   uint32 `json:"id"`
	// Host is where its logs are written.
	Host      string `json:"host"`
	Reachable bool   `json:"reachable"`
	// RoundTripMillis is the time that the origin took to answer.
	RoundTripMillis int64  `json:"round_trip_ms"`
	Epoch           uint32 `json:"epoch"`
	LinkEvents      uint64 `json:"link_events"`
	// Behind counts the messages of all three logs that this region lacks. It is null in a cut.
	Behind *uint64 `json:"behind"`
	// FreshAsOf is a time before which this region lacks nothing; null if there is none yet.
	FreshAsOf *time.Time `json:"fresh_as_of"`
	// Adopted is false while a retired region's logs wait for their new host.
	Adopted bool `json:"adopted"`
}

// Report asks every origin at once.
func Report(ctx context.Context, m *mesh.Mesh) ([]Status, error) {
	notes, err := m.KV(ctx, jetstream.KeyValueConfig{Bucket: notesBucket})
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(m.Origins))
	var asking sync.WaitGroup
	for i, origin := range m.Origins {
		asking.Go(func() {
			statuses[i] = Status{Name: origin.Name, ID: origin.ID, Host: m.RegionName(origin.Host), Adopted: true}
			if entry, err := notes.Get(ctx, freshKey(origin.ID)); err == nil {
				millis, _ := strconv.ParseInt(string(entry.Value()), 10, 64)
				statuses[i].FreshAsOf = new(time.UnixMilli(millis).UTC())
			}
			statuses[i].ask(ctx, origin)
		})
	}
	asking.Wait()
	return statuses, nil
}

func (s *Status) ask(ctx context.Context, origin *mesh.Origin) {
	if local, err := streamInfo(ctx, origin.Copy, eventlog.Links); err == nil {
		s.Epoch = eventlog.IdentityOf(local).Epoch
		s.LinkEvents = local.State.LastSeq
	}
	began := time.Now()
	var behind uint64
	for _, log := range eventlog.Logs {
		asked := time.Now()
		source, err := streamInfo(ctx, origin.Home, log)
		if err != nil {
			return
		}
		s.RoundTripMillis = time.Since(asked).Milliseconds()
		s.Adopted = s.Adopted && !eventlog.IdentityOf(source).Copy
		behind += source.State.LastSeq
		if source.State.LastSeq > 0 {
			if local, err := streamInfo(ctx, origin.Copy, log); err == nil {
				behind -= min(local.State.LastSeq, source.State.LastSeq)
			}
		}
	}
	s.Reachable = true
	s.Behind = &behind
	if behind == 0 && s.Adopted {
		s.FreshAsOf = new(began.UTC().Truncate(time.Millisecond))
	}
}
