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

// BrokenParts implements store.Damageable.
func (s *Store) BrokenParts(ctx context.Context) (parts []store.BrokenPart, err error) {
	if s.cluster != "" {
		return nil, nil // A replica fetches such a part from another.
	}
	var part store.BrokenPart
	err = s.each(ctx, `SELECT table, name FROM system.detached_parts WHERE database = {database:String} AND startsWith(name, 'broken')`,
		params{"database": s.database}, []any{&part.Table, &part.Name}, func() error {
			part.OfLinks = slices.Contains(linkTables, part.Table)
			parts = append(parts, part)
			return nil
		})
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && exception.Code == accessDenied {
		return nil, fmt.Errorf("%w: grant it SELECT on system.detached_parts", store.ErrPartsHidden)
	}
	return parts, err
}

// Discard implements store.Damageable.
func (s *Store) Discard(ctx context.Context, part store.BrokenPart) error {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"allow_drop_detached": 1}))
	return s.exec(ctx, `ALTER TABLE db.{table:Identifier} DROP DETACHED PART {name:String}`, params{"table": part.Table, "name": part.Name})
}
