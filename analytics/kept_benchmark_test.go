//go:build servers

package analytics_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"waypost/analytics"
	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/internal/domain/secret"
)

var keep = flag.String("keep", "", "`folder` in which the benchmarks of stats keep their stores, to use them again on the same day")

// keptPath is where a benchmark's files begin. It has the date, since the oldest clicks leave the queries' window after a day.
func keptPath(t testing.TB) string {
	return filepath.Join(*keep, strings.ReplaceAll(t.Name(), "/", "_")+time.Now().UTC().Format("_20060102"))
}

// sameSecret makes every run the same system, since a store refuses any but the first that has used it.
func sameSecret(t testing.TB) secret.Root {
	root, err := secret.Parse(strings.Repeat("0", len(secret.Generate().Hex())))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// keptStores outlive their benchmark. Each is emptied unless a fill has finished in it.
var keptStores = map[string]storeMaker{
	"SQLite": func(t testing.TB) analytics.Store {
		if !isFilled(t) {
			if err := os.RemoveAll(keptPath(t)); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.MkdirAll(keptPath(t), 0o700); err != nil {
			t.Fatal(err)
		}
		return analytics.Store{File: filepath.Join(keptPath(t), "analytics.db")}
	},
	"ClickHouse": func(t testing.TB) analytics.Store {
		database := filepath.Base(keptPath(t))
		dsn := chtest.Named(t, database)
		if !isFilled(t) {
			chtest.Exec(t, dsn, "DROP DATABASE IF EXISTS "+database+" SYNC")
		}
		return analytics.Store{ClickHouse: dsn}
	},
}

// historyStores are those for the benchmarks that only read what they have filled.
func historyStores() map[string]storeMaker {
	if *keep == "" {
		return stores
	}
	return keptStores
}

func isFilled(t testing.TB) bool {
	_, err := os.Stat(keptPath(t) + ".filled")
	return *keep != "" && err == nil
}

func (s *system) markFilled() {
	if *keep != "" {
		s.must(os.MkdirAll(*keep, 0o700))
		s.must(os.WriteFile(keptPath(s)+".filled", nil, 0o600))
	}
}
