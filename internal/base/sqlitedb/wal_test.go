package sqlitedb

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// walFile is a database in a synctest bubble.
type walFile struct {
	*DB
	t    *testing.T
	path string
}

func openWALFile(t *testing.T) walFile {
	f := walFile{t: t, path: filepath.Join(t.TempDir(), "a.db")}
	var err error
	f.DB, err = Open(t.Context(), f.path, []string{"CREATE TABLE a (x)"})
	f.check(err)
	t.Cleanup(func() { f.check(f.Close()) })
	return f
}

func (f walFile) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f walFile) write(bytes int) {
	_, err := f.Write.Exec("INSERT INTO a VALUES (zeroblob(?))", bytes)
	f.check(err)
}

func (f walFile) beginRead() (end func()) {
	reading, err := f.Read.BeginTx(f.t.Context(), nil)
	f.check(err)
	f.check(reading.QueryRow("SELECT count(*) FROM a").Scan(new(int)))
	return func() { f.check(reading.Rollback()) }
}

func (f walFile) sizeAfterARound() int64 {
	time.Sleep(shrinkEvery + time.Second)
	file, err := os.Stat(f.path + "-wal")
	f.check(err)
	return file.Size()
}

func TestTheWriteAheadLogShrinksAfterABurstOnceNoReadHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openWALFile(t)
		for round := int64(1); round <= 2; round++ {
			f.write(2 * smallWAL)
			if size := f.sizeAfterARound(); size < round*2*smallWAL {
				t.Fatalf("during the burst the log has only %d bytes", size)
			}
		}

		endRead := f.beginRead()
		if size := f.sizeAfterARound(); size < 4*smallWAL {
			t.Fatalf("under a read the log has only %d bytes", size)
		}
		endRead()
		if size := f.sizeAfterARound(); size != 0 {
			t.Errorf("the log still has %d bytes", size)
		}
		var timeout int64
		f.check(f.Write.QueryRow("PRAGMA busy_timeout").Scan(&timeout))
		if timeout != busyTimeout.Milliseconds() {
			t.Errorf("writes now wait %d ms for a lock", timeout)
		}

		f.write(2 * smallWAL)
		if f.sizeAfterARound() == 0 {
			t.Error("the log was emptied during a second burst")
		}
	})
}

func TestALargeWriteAheadLogIsEmptiedWhileItGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openWALFile(t)
		endRead := f.beginRead() // It keeps SQLite from reusing the log.
		f.write(largeWAL)
		endRead()
		if size := f.sizeAfterARound(); size != 0 {
			t.Errorf("the log still has %d bytes", size)
		}
	})
}
