// Package chstore keeps clicks and the catalogue in ClickHouse. Each row's key and version follow
// from the logs, so writing it twice, late or from two processes changes no answer.
package chstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/store"
)

const (
	// Both paces keep the number of parts down: every insert makes one. That of links is short, since a list may be waiting.
	linkPace = 200 * time.Millisecond
	// A group of clicks takes eight statements however small it is, and each edge sends a batch only this often.
	clickPace = 500 * time.Millisecond
	// The driver applies a deadline to a whole result, however steadily it streams.
	statementTimeout = 30 * time.Second
	scanTimeout      = 24 * time.Hour
)

// Store implements store.Store.
type Store struct {
	*target
	conn driver.Conn
	// idle is used only by Ping, so that it never waits behind a query.
	idle driver.Conn
	// dials counts idle's connections, and soundAt is that count when the server last had no broken part.
	dials, soundAt atomic.Uint64

	digestLimits digestLimits

	expired atomic.Value // the clicks.Horizon of the last daily expiry
	// minutesFrom is the first minute whose own bucket is kept, as Maintain last heard.
	minutesFrom atomic.Int64
	seeded      atomic.Uint64
	identity    atomic.Value // the string that ID last read
	// erasing keeps RefreshSearch from writing back text that Erase has removed.
	erasing sync.Mutex
	// recomputing keeps Append's roll-up from making recomputeOwners start over.
	recomputing        sync.Mutex
	lookedForLateLinks atomic.Int64 // in Unix seconds
	missing            atomic.Pointer[missingLinks]
	turns              sync.Map // by table; see awaitTurn
}

var _ store.Store = (*Store)(nil)

// Open checks the DSN and connects only when it must. region names the default database.
func Open(dsn string, region uint32) (*Store, error) {
	t, err := parseDSN(dsn, region)
	if err != nil {
		return nil, err
	}
	s := &Store{target: t, digestLimits: defaultDigestLimits}
	options := withFailover(t.options)
	s.idle, err = clickhouse.Open(s.countingDials(options))
	if err != nil {
		return nil, err
	}
	s.conn, err = clickhouse.Open(new(options))
	if err != nil {
		return nil, errors.Join(err, s.idle.Close())
	}
	return s, nil
}

// Close disconnects.
func (s *Store) Close() error { return errors.Join(s.conn.Close(), s.idle.Close()) }

// Ping implements store.Store.
func (s *Store) Ping(ctx context.Context) error { return s.idle.Ping(ctx) }

// Sharing implements store.Store.
func (s *Store) Sharing(ctx context.Context) (store.Sharing, error) {
	sharing := store.Sharing{LinkPace: linkPace, ClickPace: clickPace}
	return sharing, s.get(ctx, `SELECT argMin(value, (at, value)) FROM db.facts WHERE name = 'identity'`, nil, &sharing.Identity)
}

// ID implements store.Store. Processes that set a database up together each record an identity, and
// the earliest can be the last to appear. So the one that was read first stands while the database has it.
func (s *Store) ID(ctx context.Context) (string, error) {
	const query = `SELECT value FROM db.facts WHERE name = 'identity' ORDER BY value != {known:String}, at, value LIMIT 1` + fewRows
	known, _ := s.identity.Load().(string)
	var identity string
	if err := s.get(ctx, query, params{"known": known}, &identity); err != nil {
		return "", err
	}
	if identity == "" {
		return "", errors.New("the ClickHouse database has yet to be set up")
	}
	s.identity.Store(identity)
	return store.ShortID(identity), nil
}

// Address implements store.Store.
func (s *Store) Address() string {
	return "clickhouse://" + strings.Join(s.options.Addr, ",") + "/" + s.database
}

// fewRows are settings for a frequent statement on a tiny table. Reading the table's parts on other threads would cost half as much again.
const fewRows = ` SETTINGS max_threads = 1, local_filesystem_read_method = 'pread'`

// params are the values of a statement's {name:Type}. They travel apart from its text.
type params map[string]any

func (p params) args() (args []any) {
	for name, value := range p {
		args = append(args, clickhouse.Named(name, value))
	}
	return args
}

// qualify names the database wherever a statement has db.table. Connections name none:
// it may not exist yet, and then the handshake aborts clickhouse-local.
func (s *Store) qualify(statement string) string {
	return strings.ReplaceAll(statement, " db.", " `"+s.database+"`.")
}

func (s *Store) exec(ctx context.Context, statement string, p params) error {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	return untilQuorate(ctx, func() error { return s.conn.Exec(ctx, s.qualify(statement), p.args()...) })
}

// get scans a query's only row, and leaves columns alone if there is none.
func (s *Store) get(ctx context.Context, query string, p params, columns ...any) error {
	return s.each(ctx, query, p, columns, func() error { return nil })
}

// each scans every row of a short query into columns and then calls visit.
func (s *Store) each(ctx context.Context, query string, p params, columns []any, visit func() error) error {
	return s.eachWithin(ctx, statementTimeout, query, p, columns, visit)
}

// scan is each for a query that can take long.
func (s *Store) scan(ctx context.Context, query string, p params, columns []any, visit func() error) error {
	return s.eachWithin(ctx, scanTimeout, query, p, columns, visit)
}

func (s *Store) eachWithin(ctx context.Context, timeout time.Duration, query string, p params, columns []any, visit func() error) error {
	var final error // of a query that has given rows, and so must not be repeated
	err := untilQuorate(ctx, func() error {
		c, err := s.open(ctx, timeout, query, p)
		if err != nil {
			return err
		}
		visited := false
		err = c.each(columns, func() error {
			visited = true
			return visit()
		})
		if visited {
			final = err
			return nil
		}
		return err
	})
	return cmp.Or(err, final)
}

// cursor reads the parts that its table had when it was opened.
type cursor struct {
	rows   driver.Rows
	cancel context.CancelFunc
}

func (s *Store) open(ctx context.Context, timeout time.Duration, query string, p params) (*cursor, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	rows, err := s.conn.Query(ctx, s.qualify(query), p.args()...)
	if err != nil {
		cancel()
		return nil, err
	}
	return &cursor{rows, cancel}, nil
}

func (c *cursor) close() {
	c.cancel() // Or Close would read to the end.
	_ = c.rows.Close()
}

func (c *cursor) each(columns []any, visit func() error) error {
	defer c.close()
	for c.rows.Next() {
		if err := c.rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return c.rows.Err()
}

// insert sends the rows that fill adds, if any. into is a table and its columns.
// The server keeps only the first insert with a given token. For "", a random token is used.
// fill can be called more than once.
func (s *Store) insert(ctx context.Context, into, token string, fill func(driver.Batch) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	endTurn, err := s.awaitTurn(ctx, into)
	if err != nil {
		return err
	}
	defer endTurn()
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"insert_deduplicate": 1, "insert_deduplication_token": cmp.Or(token, rand.Text()),
	}))
	return untilQuorate(ctx, func() error { return s.insertOnce(ctx, into, fill) })
}

func (s *Store) insertOnce(ctx context.Context, into string, fill func(driver.Batch) error) error {
	batch, err := s.conn.PrepareBatch(ctx, s.qualify("INSERT INTO db."+into))
	if err != nil {
		return err
	}
	defer func() { _ = batch.Close() }() // Does nothing after Send.
	if err := fill(batch); err != nil || batch.Rows() == 0 {
		return err
	}
	return batch.Send()
}

func (s *Store) insertRow(ctx context.Context, into string, values ...any) error {
	return s.insert(ctx, into, "", func(batch driver.Batch) error { return batch.Append(values...) })
}
