//go:build servers

// Package chtest gives tests databases of their own on the server that WAYPOST_CLICKHOUSE names.
package chtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// DSN names a database that does not exist yet, and is dropped when the test ends.
func DSN(t testing.TB) string {
	t.Helper()
	database := "test_" + rand.Text()
	dsn := Named(t, database)
	t.Cleanup(func() { Exec(t, dsn, "DROP DATABASE IF EXISTS "+database+" SYNC") })
	return dsn
}

// Named is the DSN of a database that the test leaves as it is.
func Named(t testing.TB, database string) string {
	t.Helper()
	server := os.Getenv("WAYPOST_CLICKHOUSE")
	address, err := url.Parse(server)
	if server == "" || err != nil {
		t.Fatal("set WAYPOST_CLICKHOUSE to the DSN of a ClickHouse, such as the one that deploy/local starts")
	}
	address.Path = database
	return address.String()
}

// Exec runs a statement on a connection of its own, outside any database.
func Exec(t testing.TB, dsn, statement string) {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		t.Fatal(err)
	}
	options.Auth.Database = ""
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec(context.WithoutCancel(t.Context()), statement); err != nil {
		t.Fatal(err)
	}
}
