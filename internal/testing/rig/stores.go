package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/gocql/gocql"
)

// Stores says where a system keeps links and stats. An empty address means SQLite.
type Stores struct {
	Cassandra  string // HOST:PORT
	ClickHouse string // clickhouse://HOST:PORT
	Name       string // of the keyspace and the database
}

// NewStores names a keyspace and a database that nobody else uses, on the servers in
// WAYPOST_CASSANDRA and WAYPOST_CLICKHOUSE. Waypost creates them.
func NewStores() (Stores, error) {
	s := Stores{os.Getenv("WAYPOST_CASSANDRA"), os.Getenv("WAYPOST_CLICKHOUSE"), "rig_" + strings.ToLower(rand.Text()[:12])}
	if s.Cassandra == "" || s.ClickHouse == "" {
		return Stores{}, errors.New("WAYPOST_CASSANDRA and WAYPOST_CLICKHOUSE must name running servers: " +
			"put `go run ./deploy/local` before the command")
	}
	return s, nil
}

// defaultStores is SQLite, or new stores on the servers under the build tag "servers".
func defaultStores() (Stores, error) {
	if onServers {
		return NewStores()
	}
	return Stores{}, nil
}

// CassandraURL is the value for --cassandra.
func (s Stores) CassandraURL() string {
	return "cassandra://" + s.Cassandra + "/" + s.Name + "?replication=1"
}

// ClickHouseURL is the value for --clickhouse.
func (s Stores) ClickHouseURL() string { return s.ClickHouse + "/" + s.Name }

// Args are the flags that name the stores.
func (s Stores) Args() (args []string) {
	if s.Cassandra != "" {
		args = append(args, "--cassandra", s.CassandraURL())
	}
	if s.ClickHouse != "" {
		args = append(args, "--clickhouse", s.ClickHouseURL())
	}
	return args
}

// CQL runs a statement directly on Cassandra, and scans the first row into any targets.
func (s Stores) CQL(ctx context.Context, statement string, targets ...any) error {
	cluster := gocql.NewCluster(s.Cassandra)
	cluster.Consistency = gocql.One
	cluster.NumConns = 1
	cluster.Timeout = patience
	cluster.ConnectTimeout = patience
	cluster.DisableInitialHostLookup = true
	cluster.Events.DisableSchemaEvents = true
	session, err := cluster.CreateSession()
	if err != nil {
		return fmt.Errorf("reach Cassandra: %w", err)
	}
	defer session.Close()
	query := session.Query(statement).WithContext(ctx)
	if len(targets) == 0 {
		return query.Exec()
	}
	return query.Scan(targets...)
}

// SQL runs a statement directly on ClickHouse, and scans the first row into any targets.
func (s Stores) SQL(ctx context.Context, statement string, targets ...any) error {
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{strings.TrimPrefix(s.ClickHouse, "clickhouse://")}})
	if err != nil {
		return fmt.Errorf("reach ClickHouse: %w", err)
	}
	defer func() { _ = conn.Close() }()
	if len(targets) == 0 {
		return conn.Exec(ctx, statement)
	}
	return conn.QueryRow(ctx, statement).Scan(targets...)
}

// Drop deletes the keyspace and the database.
func (s Stores) Drop() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if s.Cassandra != "" {
		err = s.CQL(ctx, "DROP KEYSPACE IF EXISTS "+s.Name)
	}
	if s.ClickHouse != "" {
		err = errors.Join(err, s.SQL(ctx, "DROP DATABASE IF EXISTS "+s.Name+" SYNC"))
	}
	if err != nil {
		return fmt.Errorf("drop the stores %s: %w", s.Name, err)
	}
	return nil
}
