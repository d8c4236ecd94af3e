package chstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"waypost/analytics/internal/store"
)

// accessDenied is the server's code for a missing privilege.
const accessDenied = 497

// linkTables hold only what PutLinks writes. A power cut alone can break a part of the listing,
// since ClickHouse 26.7 does not sync a text index when it merges.
var linkTables = []string{linksTable.name, listingTable.name, placesTable.name, handedOverTable.name, partiesTable.name}

var _ store.Damageable = (*Store)(nil)

// countingDials gives options that add each connection to dials.
func (s *Store) countingDials(options clickhouse.Options) *clickhouse.Options {
	strategy := options.DialStrategy
	if strategy == nil {
		strategy = clickhouse.DefaultDialStrategy
	}
	options.DialStrategy = func(ctx context.Context, id int, options *clickhouse.Options, dial clickhouse.Dial) (clickhouse.DialResult, error) {
		defer s.dials.Add(1)
		return strategy(ctx, id, options, dial)
	}
	return &options
}

// BrokenParts implements store.Damageable. Once it has found none, it asks again only after Ping
// has had to reconnect, as it must after a restart.
func (s *Store) BrokenParts(ctx context.Context) (parts []store.BrokenPart, err error) {
	if s.cluster != "" {
		return nil, nil // A replica fetches such a part from another.
	}
	dials := s.dials.Load()
	if dials > 0 && dials == s.soundAt.Load() {
		return nil, nil
	}
	var part store.BrokenPart
	err = s.each(ctx, `SELECT table, name FROM system.detached_parts WHERE database = {database:String} AND startsWith(name, 'broken')`,
		params{"database": s.database}, []any{&part.Table, &part.Name}, func() error {
			part.OfLinks = slices.Contains(linkTables, part.Table)
			parts = append(parts, part)
			return nil
		})
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && exception.Code == accessDenied {
		s.soundAt.Store(dials)
		return nil, fmt.Errorf("%w: grant it SELECT on system.detached_parts", store.ErrPartsHidden)
	}
	if err == nil && len(parts) == 0 {
		s.soundAt.Store(dials)
	}
	return parts, err
}

// Discard implements store.Damageable.
func (s *Store) Discard(ctx context.Context, part store.BrokenPart) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"allow_drop_detached": 1}))
	return s.exec(ctx, `ALTER TABLE db.{table:Identifier} DROP DETACHED PART {name:String}`, params{"table": part.Table, "name": part.Name})
}
