package analytics

import (
	"context"
	"errors"
	"fmt"

	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/sqlitestore"
)

// Store says where the stats and the catalogue are kept.
type Store struct {
	// File is the path of a SQLite file. It is used unless ClickHouse is set.
	File string
	// ClickHouse is a DSN.
	ClickHouse string
}

func (s Store) open(ctx context.Context) (store.Store, error) {
	if s.ClickHouse != "" {
		return nil, fmt.Errorf("a ClickHouse store: %w", errors.ErrUnsupported)
	}
	return sqlitestore.Open(ctx, s.File)
}

// Migrate creates the store or brings its schema up to date, and gives the schema's version.
func Migrate(ctx context.Context, store Store, _ uint32) (version int, err error) {
	db, err := store.open(ctx)
	if err != nil {
		return 0, err
	}
	return sqlitestore.Version(), db.Close()
}
