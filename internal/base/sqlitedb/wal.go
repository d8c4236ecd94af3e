package sqlitedb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"waypost/internal/base/retry"
)

const (
	// shrinkEvery is how often the write-ahead log's size is checked.
	shrinkEvery = 10 * time.Second
	// A log of up to smallWAL bytes is left alone. Growing by more than that between two checks counts as a burst.
	smallWAL = 4 << 20
	// A log of over largeWAL bytes is emptied even in a burst, since constant reads can keep SQLite from reusing it.
	largeWAL = 64 << 20
	// readerPatience is how long emptying it waits for readers. Every write waits meanwhile.
	readerPatience = 50 * time.Millisecond
)

var errLongRead = errors.New("a long read holds the write-ahead log")

// keepWALSmall runs until ctx ends. SQLite itself shrinks the log only during a later write, if at all.
func (db *DB) keepWALSmall(ctx context.Context, path string) {
	var lastSize int64
	for retry.Pause(ctx, shrinkEvery) {
		file, err := os.Stat(path)
		if err != nil {
			continue
		}
		size := file.Size()
		inBurst := size-lastSize > smallWAL
		lastSize = size
		// A burst changes the same pages again and again, so it is cheaper to copy them later.
		canWait := size <= smallWAL || inBurst && size <= largeWAL
		if canWait {
			continue
		}
		if err := db.emptyWAL(ctx); err == nil { // Otherwise the next round tries again.
			lastSize = 0
		}
	}
}

func (db *DB) emptyWAL(ctx context.Context) error {
	conn, err := db.Write.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	setTimeout := func(timeout time.Duration) error {
		_, err := conn.ExecContext(context.WithoutCancel(ctx), fmt.Sprintf("PRAGMA busy_timeout = %d", timeout.Milliseconds()))
		return err
	}
	if err := setTimeout(readerPatience); err != nil {
		return err
	}
	var busy, frames, moved int
	err = conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved)
	if err == nil && busy != 0 {
		err = errLongRead
	}
	return errors.Join(err, setTimeout(busyTimeout))
}
