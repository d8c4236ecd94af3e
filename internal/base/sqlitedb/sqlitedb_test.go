package sqlitedb

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMigrationsRunOnceAndANewerFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?#%.db")
	steps := []string{"CREATE TABLE a (x); INSERT INTO a VALUES (1)", "INSERT INTO a VALUES (2)"}
	for _, count := range []int{1, 2, 2} {
		db, err := Open(t.Context(), path, steps[:count])
		if err != nil {
			t.Fatal(err)
		}
		var rows int
		if err := db.Read.QueryRow("SELECT count(*) FROM a").Scan(&rows); err != nil || rows != count {
			t.Fatalf("%d rows after %d migrations, %v", rows, count, err)
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := Open(t.Context(), path, steps[:1]); err == nil || !strings.Contains(err.Error(), "newer Waypost") {
		t.Fatalf("got %v", err)
	}
}

func TestAPathIsNeverTakenForAHost(t *testing.T) {
	for path, want := range map[string]string{"C:/my data/a.db": "file:///C:/my%20data/a.db", "/data?/a.db": "file:///data%3F/a.db"} {
		if got := fileURI(path); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}
