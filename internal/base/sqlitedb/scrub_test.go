package sqlitedb

import (
	"bytes"
	"context"
	"database/sql"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAScrubLeavesNoCopyOfADeletedRow(t *testing.T) {
	const table = "CREATE TABLE a (id INTEGER PRIMARY KEY, text TEXT)"
	t.Run("table", func(t *testing.T) { scrubs(t, table, (*DB).Scrub) })
	t.Run("indexes", func(t *testing.T) {
		scrubs(t, table+" WITHOUT ROWID; CREATE INDEX texts ON a (text)", (*DB).ScrubWithIndexes)
	})
}

func scrubs(t *testing.T, schema string, scrub func(*DB, context.Context) error) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "a.db")
	db, err := Open(t.Context(), path, []string{schema})
	check(err)
	defer db.Close()
	// Rows of many sizes, written in no order, make SQLite move them between pages.
	const rows = 4000
	random := rand.New(rand.NewPCG(1, 2))
	write := func(text func(id int) string) {
		check(db.Update(t.Context(), func(tx *sql.Tx) error {
			for _, id := range random.Perm(rows) {
				_, err := tx.Exec(`REPLACE INTO a VALUES (?, ?)`, id, strings.Repeat(text(id), 1+random.IntN(100)))
				check(err)
			}
			return nil
		}))
	}
	write(func(id int) string { return []string{"kept", "erased"}[id%2] })
	write(func(id int) string { return []string{"kept", "erased"}[id%2] })
	_, err = db.Write.Exec(`DELETE FROM a WHERE id % 2 = 1`)
	check(err)
	holdsErased := func() bool {
		file, err := os.ReadFile(path)
		check(err)
		return bytes.Contains(file, []byte("erased"))
	}
	check(db.emptyWAL(t.Context()))
	if !holdsErased() {
		t.Fatal("secure_delete left nothing behind, so this tests nothing")
	}

	check(scrub(db, t.Context()))
	if holdsErased() {
		t.Error("the file still holds deleted text")
	}
	var integrity string
	var kept int
	check(db.Read.QueryRow(`PRAGMA integrity_check`).Scan(&integrity))
	check(db.Read.QueryRow(`SELECT count(*) FROM a WHERE text != '' AND replace(text, 'kept', '') = ''`).Scan(&kept))
	if integrity != "ok" || kept != rows/2 {
		t.Errorf("integrity: %s; %d rows are whole", integrity, kept)
	}
}
