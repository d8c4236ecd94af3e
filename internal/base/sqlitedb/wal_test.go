package sqlitedb

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheWriteAheadLogShrinksAfterABurstOnceNoReadHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(t.TempDir(), "a.db")
		db, err := Open(t.Context(), path, []string{"CREATE TABLE a (x)"})
		check(err)
		defer func() { check(db.Close()) }()
		sizeAfterARound := func() int64 {
			time.Sleep(shrinkEvery + time.Second)
			file, err := os.Stat(path + "-wal")
			check(err)
			return file.Size()
		}

		for round := int64(1); round <= 2; round++ {
			_, err = db.Write.Exec("INSERT INTO a VALUES (zeroblob(?))", 2*smallWAL)
			check(err)
			if size := sizeAfterARound(); size < round*2*smallWAL {
				t.Fatalf("during the burst the log has only %d bytes", size)
			}
		}

		reading, err := db.Read.BeginTx(t.Context(), nil)
		check(err)
		var rows int
		check(reading.QueryRow("SELECT count(*) FROM a").Scan(&rows))
		if size := sizeAfterARound(); size == 0 {
			t.Fatal("the log was emptied under a read")
		}

		check(reading.Rollback())
		if size := sizeAfterARound(); size != 0 {
			t.Errorf("the log still has %d bytes", size)
		}
		var timeout int64
		check(db.Write.QueryRow("PRAGMA busy_timeout").Scan(&timeout))
		if timeout != busyTimeout.Milliseconds() {
			t.Errorf("writes now wait %d ms for a lock", timeout)
		}
	})
}
