// Package sqlitestore is the embedded link store.
package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"waypost/internal/base/sqlitedb"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
)

// Rows lie in the order of arrival, and only the small index is in the order of their keys:
// codes are scrambled, so whole rows in key order would scatter every insert.
var migrations = []string{`
CREATE TABLE link_rows (
	key TEXT NOT NULL, claim INTEGER NOT NULL, ord INTEGER NOT NULL, value BLOB NOT NULL, expires_at INTEGER
) STRICT;
CREATE UNIQUE INDEX link_rows_by_rank ON link_rows (key, claim, ord DESC);
CREATE INDEX link_rows_by_expiry ON link_rows (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE checkpoints (origin INTEGER PRIMARY KEY, sequence INTEGER NOT NULL, checksum INTEGER NOT NULL) STRICT`,
}

const selectRows = `SELECT key, claim, ord, value, expires_at FROM link_rows `

// keysAtOnce is how many keys selectAny takes. It has no IN, for which SQLite would build a table each time.
const keysAtOnce = 8

var selectAny = `SELECT 0` + strings.Repeat(` OR EXISTS (SELECT 1 FROM link_rows WHERE key = ?)`, keysAtOnce)

// Version is the format of a file once it has been opened.
func Version() int { return len(migrations) }

// Store is a linkstore.Store in one file.
type Store struct {
	db            *sqlitedb.DB
	first, hasAny *sql.Stmt
	turns         chan struct{} // One for each First or HasAny under way.
}

// Open opens or creates the file. It ends a bulk load that was interrupted.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := sqlitedb.Open(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	if err := endLoad(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	first, err := db.Read.PrepareContext(ctx, selectRows+
		`WHERE key = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY claim, ord DESC LIMIT 1`)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	hasAny, err := db.Read.PrepareContext(ctx, selectAny)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), first.Close(), db.Close())
	}
	return &Store{db: db, first: first, hasAny: hasAny, turns: make(chan struct{}, sqlitedb.Readers)}, nil
}

// BatchEvents implements linkstore.Batcher. A commit writes each page of the index that it has touched,
// so the more rows share it, the less each costs.
func (s *Store) BatchEvents() int { return 20_000 }

// Put also clears away some expired rows: more than it adds, so they cannot pile up.
func (s *Store) Put(ctx context.Context, rows []linkstore.Row, checkpoint linkstore.Checkpoint) error {
	return s.db.Update(ctx, func(tx *sql.Tx) error {
		loading, err := isLoading(ctx, tx)
		if err != nil {
			return err
		}
		erase := `DELETE FROM link_rows WHERE key = ? AND claim = ? AND ord < ?`
		if loading {
			erase = `INSERT INTO deferred_erasures VALUES (?, ?, ?)`
		}
		insert, err := tx.PrepareContext(ctx, `INSERT INTO link_rows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
		if err != nil {
			return err
		}
		defer func() { _ = insert.Close() }()
		for _, row := range rows {
			expiry := sql.NullInt64{Int64: row.ExpiresAt.Unix(), Valid: !row.ExpiresAt.IsZero()}
			// Without ctx, for which the driver would start a goroutine per row.
			if _, err := insert.Exec(row.Key, row.Rank.Claim, row.Rank.Order, row.Value, expiry); err != nil {
				return err
			}
			if row.Erases {
				if _, err := tx.Exec(erase, row.Key, row.Rank.Claim, row.Rank.Order); err != nil {
					return err
				}
			}
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM link_rows WHERE rowid IN
			(SELECT rowid FROM link_rows WHERE expires_at <= ? LIMIT ?)`, time.Now().Unix(), len(rows)+100); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO checkpoints VALUES (?, ?, ?) ON CONFLICT DO UPDATE
			SET sequence = excluded.sequence, checksum = excluded.checksum WHERE excluded.sequence > sequence`,
			checkpoint.Origin, checkpoint.Sequence, checkpoint.Checksum)
		return err
	})
}

// Scrub overwrites the last copy of erased rows.
func (s *Store) Scrub(ctx context.Context) error { return s.db.Scrub(ctx) }

// takeTurn is the only part of a read by key that heeds ctx, which would cost each of these short reads two goroutines.
func (s *Store) takeTurn(ctx context.Context) error {
	select {
	case s.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) endTurn() { <-s.turns }

// First implements linkstore.Store.
func (s *Store) First(ctx context.Context, key string) (*linkstore.Row, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	row, err := scanRow(s.first.QueryRow(key, time.Now().Unix()).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &row, nil
}

// HasAny implements linkstore.Store.
func (s *Store) HasAny(ctx context.Context, keys []string) (found bool, err error) {
	if err := s.takeTurn(ctx); err != nil {
		return false, err
	}
	defer s.endTurn()
	for chunk := range slices.Chunk(keys, keysAtOnce) {
		var args [keysAtOnce]any // The rest stay NULL, which equals no key.
		for i, key := range chunk {
			args[i] = key
		}
		err = s.hasAny.QueryRow(args[:]...).Scan(&found)
		if found || err != nil {
			break
		}
	}
	return found, err
}

// Range implements linkstore.Store.
func (s *Store) Range(ctx context.Context, key string, claim, after, through int64, limit int) ([]linkstore.Row, error) {
	found, err := s.db.Read.QueryContext(ctx, selectRows+`WHERE key = ? AND claim = ? AND ord > ? AND ord <= ? ORDER BY ord LIMIT ?`,
		key, claim, after, through, limit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = found.Close() }()
	var rows []linkstore.Row
	for size := 0; size < linkstore.RangeBytes && found.Next(); {
		row, err := scanRow(found.Scan)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
		size += len(row.Value)
	}
	return rows, found.Err()
}

// Scan implements linkstore.Store.
func (s *Store) Scan(ctx context.Context, visit func(linkstore.Row) error) error {
	return s.each(ctx, func(scan func(...any) error) error {
		row, err := scanRow(scan)
		if err != nil {
			return err
		}
		return visit(row)
	}, selectRows)
}

// Checkpoints implements linkstore.Store.
func (s *Store) Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error) {
	checkpoints := map[uint32]eventlog.Place{}
	err := s.each(ctx, func(scan func(...any) error) error {
		var checkpoint linkstore.Checkpoint
		err := scan(&checkpoint.Origin, &checkpoint.Sequence, &checkpoint.Checksum)
		checkpoints[checkpoint.Origin] = checkpoint.Place
		return err
	}, `SELECT origin, sequence, checksum FROM checkpoints`)
	return checkpoints, err
}

// Close closes the file.
func (s *Store) Close() error { return errors.Join(s.first.Close(), s.hasAny.Close(), s.db.Close()) }

func (s *Store) each(ctx context.Context, visit func(scan func(...any) error) error, query string, args ...any) error {
	rows, err := s.db.Read.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

func scanRow(scan func(...any) error) (linkstore.Row, error) {
	var row linkstore.Row
	var expiry sql.NullInt64
	err := scan(&row.Key, &row.Rank.Claim, &row.Rank.Order, &row.Value, &expiry)
	if expiry.Valid {
		row.ExpiresAt = time.Unix(expiry.Int64, 0)
	}
	return row, err
}
