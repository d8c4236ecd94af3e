// Package cassandrastore is the link store on Cassandra, and the only user of its driver. It works
// in one data centre at LOCAL_QUORUM, with no lightweight transactions: ranks settle every race.
package cassandrastore

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
)

const (
	scanPageRows = 1000
	selectRows   = `SELECT key, claim, ord, value, expires_at FROM link_rows `
	// rangePageRows is small because Cassandra pages by rows, and each can be nearly 1 MiB.
	rangePageRows = 8
	// scanPatience outlasts the time that Cassandra takes to notice a silent replica. Until then
	// it waits for that replica in a scan, where a read by key would ask another.
	scanPatience = time.Minute
	// readRounds is how often a read by key is sent. A node that has just started is slow, and waits
	// for a lost replica where it would later ask another.
	readRounds = 4
)

// Store is a linkstore.Store in one keyspace.
type Store struct {
	address address
	load    load
	// secondNode is when a read by key is also sent to another node.
	secondNode gocql.SpeculativeExecutionPolicy
	logger     *slog.Logger
	session    atomic.Pointer[gocql.Session]
	// answeredAt is when a read by key last found a row.
	answeredAt atomic.Pointer[time.Time]
	stop       context.CancelFunc
	keeping    sync.WaitGroup
}

// Open connects to the value of --cassandra, and migrates the keyspace if it is behind.
func Open(ctx context.Context, text string, region uint32, logger *slog.Logger) (*Store, error) {
	keyspace, err := prepare(ctx, text, region, logger)
	if err != nil {
		return nil, err
	}
	s := &Store{address: keyspace.address, load: usualLoad, logger: logger, secondNode: gocql.NonSpeculativeExecution{}}
	if keyspace.nodes > 1 {
		s.secondNode = &gocql.SimpleSpeculativeExecution{NumAttempts: 1, TimeoutDelay: secondNodeAfter}
	}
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

// read runs a query by key, so that a silent node delays it only briefly.
// The driver needs the routing key, or it would first ask a node, perhaps the silent one, how to find it.
func (s *Store) read(ctx context.Context, routingKey []byte, statement string, values ...any) *gocql.Iter {
	policy := s.secondNode
	for round := 1; ; round++ {
		rows := s.query(ctx, statement, values...).RoutingKey(routingKey).SetSpeculativeExecutionPolicy(policy).Iter()
		if rows.NumRows() > 0 {
			s.answeredAt.Store(new(time.Now()))
		}
		if rows.NumRows() > 0 || round == readRounds {
			return rows
		}
		err := rows.Close()
		switch {
		case errors.Is(err, gocql.ErrNoConnections):
			// If no second node is connected, the driver gives up on the first as well.
			policy = gocql.NonSpeculativeExecution{}
		case !isTimeout(err):
			return rows
		}
	}
}

// First implements linkstore.Store.
func (s *Store) First(ctx context.Context, key string) (*linkstore.Row, error) {
	rows, err := collect(s.read(ctx, []byte(key), selectRows+`WHERE key = ? LIMIT 1`, key))
	if len(rows) == 0 || err != nil {
		return nil, err
	}
	return &rows[0], nil
}

// HasAny implements linkstore.Store. A limit within one page has Cassandra read the partitions at the same time.
func (s *Store) HasAny(ctx context.Context, keys []string) (bool, error) {
	if len(keys) == 0 {
		return false, nil
	}
	rows := s.read(ctx, []byte(keys[0]), `SELECT key FROM link_rows WHERE key IN ? LIMIT 1`, keys)
	found := rows.Scan(new(string))
	return found, rows.Close()
}

// Range implements linkstore.Store.
func (s *Store) Range(ctx context.Context, key string, claim, after, through int64, limit int) (rows []linkstore.Row, err error) {
	size := 0
	for len(rows) < limit {
		wanted := min(rangePageRows, limit-len(rows))
		const statement = selectRows + `WHERE key = ? AND claim = ? AND ord > ? AND ord <= ? ORDER BY claim DESC, ord ASC LIMIT ?`
		page, err := collect(s.read(ctx, []byte(key), statement, key, claim, after, through, wanted))
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			rows = append(rows, row)
			after = row.Rank.Order
			size += len(row.Value)
			if size >= linkstore.RangeBytes {
				return rows, nil
			}
		}
		if len(page) < wanted {
			break
		}
	}
	return rows, nil
}

// Scan implements linkstore.Store.
func (s *Store) Scan(ctx context.Context, visit func(linkstore.Row) error) error {
	return s.scan(ctx, selectRows, func(page *gocql.Iter) error {
		rows, err := collect(page)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// scan reads a whole table a page at a time, and asks again for a page that times out.
func (s *Store) scan(ctx context.Context, statement string, visit func(page *gocql.Iter) error) error {
	var position []byte
	for lastAnswer := time.Now(); ; {
		page := s.query(ctx, statement).PageSize(scanPageRows).PageState(position).Iter()
		if page.NumRows() == 0 && isTimeout(page.Close()) && time.Since(lastAnswer) < scanPatience {
			continue
		}
		position = page.PageState()
		err := visit(page)
		if err != nil || len(position) == 0 {
			return err
		}
		lastAnswer = time.Now()
	}
}

func isTimeout(err error) bool {
	return hasCode(err, gocql.ErrCodeReadTimeout) || errors.Is(err, gocql.ErrTimeoutNoResponse)
}

func collect(found *gocql.Iter) ([]linkstore.Row, error) {
	var rows []linkstore.Row
	for {
		var row linkstore.Row
		var expiry int64
		if !found.Scan(&row.Key, &row.Rank.Claim, &row.Rank.Order, &row.Value, &expiry) {
			return rows, found.Close()
		}
		if expiry != 0 {
			row.ExpiresAt = time.Unix(expiry, 0)
		}
		rows = append(rows, row)
	}
}

// Checkpoints implements linkstore.Store.
func (s *Store) Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error) {
	checkpoints := map[uint32]eventlog.Place{}
	scopeZero := make([]byte, 4)
	rows := s.read(ctx, scopeZero, `SELECT origin, sequence, checksum FROM checkpoints WHERE scope = 0`)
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
