// Package cassandrastore is the link store on Cassandra, and the only user of its driver. It works
// in one data centre at LOCAL_QUORUM, with no lightweight transactions: ranks settle every race.
package cassandrastore

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
)

const (
	concurrentWrites = 128
	scanPageRows     = 1000
	selectRows       = `SELECT key, claim, ord, value, expires_at FROM link_rows `
	// rangePageRows is small because Cassandra pages by rows, and each can be nearly 1 MiB.
	rangePageRows = 8
)

var errEnough = errors.New("enough rows")

// Store is a linkstore.Store in one keyspace.
type Store struct {
	address address
	logger  *slog.Logger
	session atomic.Pointer[gocql.Session]
	stop    context.CancelFunc
	keeping sync.WaitGroup
}

// Open connects to the value of --cassandra, and migrates the keyspace if it is behind.
func Open(ctx context.Context, text string, region uint32, logger *slog.Logger) (*Store, error) {
	a, _, err := prepare(ctx, text, region, logger)
	if err != nil {
		return nil, err
	}
	s := &Store{address: a, logger: logger}
	session, err := s.newSession()
	if err != nil {
		return nil, err
	}
	s.session.Store(session)
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.keeping.Go(func() { s.keepAlive(ctx) })
	return s, nil
}

func (s *Store) query(ctx context.Context, statement string, values ...any) *gocql.Query {
	return s.session.Load().Query(statement, values...).WithContext(ctx)
}

// Put takes write timestamps from the event's epoch and version and from the log's sequence, so
// no clock has a say and a late projector cannot move anything back.
func (s *Store) Put(ctx context.Context, rows []linkstore.Row, checkpoint linkstore.Checkpoint) error {
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(concurrentWrites)
	for _, row := range rows {
		if writing.Err() == nil {
			writes.Go(func() error { return s.insert(writing, row) })
		}
	}
	if err := errors.Join(writes.Wait(), ctx.Err()); err != nil {
		return err
	}
	return s.query(ctx, `INSERT INTO checkpoints (scope, origin, sequence, checksum) VALUES (0, ?, ?, ?) USING TIMESTAMP ?`,
		checkpoint.Origin, checkpoint.Sequence, checkpoint.Checksum, checkpoint.Sequence).Exec()
}

func (s *Store) insert(ctx context.Context, row linkstore.Row) error {
	var expiry, life int64
	if !row.ExpiresAt.IsZero() {
		expiry = row.ExpiresAt.Unix()
		life = int64(math.Ceil(time.Until(row.ExpiresAt).Seconds()))
		if life <= 0 {
			return nil
		}
	}
	err := s.query(ctx, `INSERT INTO link_rows (key, claim, ord, value, expires_at) VALUES (?, ?, ?, ?, ?) USING TIMESTAMP ? AND TTL ?`,
		row.Key, row.Rank.Claim, row.Rank.Order, row.Value, expiry, row.Rank.Order, life).Exec()
	if err != nil || !row.Erases {
		return err
	}
	// The timestamp also hides an earlier row that is written later.
	return s.query(ctx, `DELETE FROM link_rows USING TIMESTAMP ? WHERE key = ? AND claim = ? AND ord < ?`,
		row.Rank.Order, row.Key, row.Rank.Claim, row.Rank.Order).Exec()
}

// First implements linkstore.Store.
func (s *Store) First(ctx context.Context, key string) (first *linkstore.Row, err error) {
	err = each(s.query(ctx, selectRows+`WHERE key = ? LIMIT 1`, key), func(row linkstore.Row) error {
		first = &row
		return nil
	})
	return first, err
}

// Range implements linkstore.Store.
func (s *Store) Range(ctx context.Context, key string, claim, after, through int64, limit int) (rows []linkstore.Row, err error) {
	query := s.query(ctx, selectRows+`WHERE key = ? AND claim = ? AND ord > ? AND ord <= ? ORDER BY claim DESC, ord ASC LIMIT ?`,
		key, claim, after, through, limit)
	size := 0
	err = each(query.PageSize(rangePageRows).Prefetch(0), func(row linkstore.Row) error {
		rows = append(rows, row)
		size += len(row.Value)
		if size >= linkstore.RangeBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return rows, nil
	}
	return rows, err
}

// Scan implements linkstore.Store.
func (s *Store) Scan(ctx context.Context, visit func(linkstore.Row) error) error {
	return each(s.query(ctx, selectRows).PageSize(scanPageRows), visit)
}

func each(query *gocql.Query, visit func(linkstore.Row) error) error {
	rows := query.Iter()
	for {
		var row linkstore.Row
		var expiry int64
		if !rows.Scan(&row.Key, &row.Rank.Claim, &row.Rank.Order, &row.Value, &expiry) {
			return rows.Close()
		}
		if expiry != 0 {
			row.ExpiresAt = time.Unix(expiry, 0)
		}
		if err := visit(row); err != nil {
			return errors.Join(err, rows.Close())
		}
	}
}

// Checkpoints implements linkstore.Store.
func (s *Store) Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error) {
	checkpoints := map[uint32]eventlog.Place{}
	rows := s.query(ctx, `SELECT origin, sequence, checksum FROM checkpoints WHERE scope = 0`).Iter()
	for at := (linkstore.Checkpoint{}); rows.Scan(&at.Origin, &at.Sequence, &at.Checksum); {
		checkpoints[at.Origin] = at.Place
	}
	return checkpoints, rows.Close()
}

// Close disconnects.
func (s *Store) Close() error {
	s.stop()
	s.keeping.Wait()
	s.session.Load().Close()
	return nil
}

// SyncPeriod implements linkstore.LateSyncer, with Cassandra's default commitlog_sync_period.
func (s *Store) SyncPeriod() time.Duration { return 10 * time.Second }
