// Package sqlitestore keeps clicks and the catalogue in one SQLite file. New
// clicks are appended as rows, once for their link and once for their owner, and
// Maintain folds those into the tiers when there are enough of them.
package sqlitestore

import (
	"context"
	"database/sql"
	"path/filepath"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/base/giveway"
	"waypost/internal/base/sqlitedb"
)

// Store implements store.Store.
type Store struct {
	db    *sqlitedb.DB
	path  string
	run   string // set by BeginSeed
	sweep sweep
	limits
}

// limits are fields so that tests can reach them with few clicks.
type limits struct {
	// A link's minutes in a period stay loose up to looseRows, and an owner's rows up to the bulk looseBulk.
	looseRows, looseBulk int
	// backfillBulk ends a transaction of the backfill.
	backfillBulk int
}

var usualLimits = limits{looseRows: 48, looseBulk: 512 * leastBulk, backfillBulk: 512 * leastBulk}

var _ store.Store = (*Store)(nil)

// Version is the format of the files that Open leaves.
func Version() int { return len(migrations) }

// Open opens or creates the file.
func Open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := sqlitedb.Open(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	return &Store{db: db, path: path, limits: usualLimits}, nil
}

// Migrate implements store.Store. Open has done the work.
func (s *Store) Migrate(context.Context) (int, error) { return Version(), nil }

// Sharing implements store.Store. Transactions already keep processes apart, so they need not take turns.
func (s *Store) Sharing(context.Context) (store.Sharing, error) { return store.Sharing{}, nil }

// Ping implements store.Store.
func (s *Store) Ping(context.Context) error { return nil }

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

// update runs change in one write transaction.
func (s *Store) update(ctx context.Context, change func(*txn) error) error {
	return s.db.Update(ctx, func(tx *sql.Tx) error { return change(newTxn(ctx, tx)) })
}

// view runs read on one snapshot of the file.
func (s *Store) view(ctx context.Context, read func(*txn) error) error {
	tx, err := s.db.Read.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It wrote nothing.
	t := newTxn(ctx, tx)
	t.loop = new(giveway.Loop)
	return read(t)
}

// housekeep is update for one of many steps that nobody is waiting for.
func (s *Store) housekeep(ctx context.Context, change func(*txn) error) error {
	defer giveway.After(ctx, time.Now())
	return s.update(ctx, change)
}
