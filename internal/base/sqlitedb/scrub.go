package sqlitedb

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/base/retry"
)

// scrubbedPerTurn is how many pages are looked at before other writes get a turn.
const scrubbedPerTurn = 512

// A page of a table or an index begins with its kind. A table WITHOUT ROWID is stored as an index.
const (
	indexInterior byte = 0x02
	indexLeaf     byte = 0x0a
	tableLeaf     byte = 0x0d
)

const (
	leafHeaderBytes     = 8
	interiorHeaderBytes = 12
)

// Scrub overwrites the copies of deleted rows that secure_delete leaves behind: those in the write-ahead
// log, and those in the unused middle of a page, from when SQLite moved rows between pages.
func (db *DB) Scrub(ctx context.Context) error { return db.scrub(ctx, tableLeaf) }

// ScrubWithIndexes is Scrub for rows whose content is also in indexes. It rewrites many more pages.
func (db *DB) ScrubWithIndexes(ctx context.Context) error {
	return db.scrub(ctx, tableLeaf, indexLeaf, indexInterior)
}

func (db *DB) scrub(ctx context.Context, kinds ...byte) error {
	for first, more := int64(1), true; more; first += scrubbedPerTurn {
		var began time.Time
		err := db.Update(ctx, func(tx *sql.Tx) (err error) {
			began = time.Now()
			more, err = scrubPages(ctx, tx, first, kinds)
			return err
		})
		if err != nil {
			return err
		}
		giveway.After(ctx, began)
	}
	giveUpAt := time.Now().Add(busyTimeout)
	for {
		err := db.emptyWAL(ctx)
		if !errors.Is(err, errLongRead) || time.Now().After(giveUpAt) {
			return err
		}
		if !retry.Pause(ctx, 4*readerPatience) {
			return ctx.Err()
		}
	}
}

// scrubPages does one turn's pages, and reports whether the file goes on after them.
func scrubPages(ctx context.Context, tx *sql.Tx, first int64, kinds []byte) (more bool, err error) {
	var pages int64
	if err := tx.QueryRowContext(ctx, `PRAGMA page_count`).Scan(&pages); err != nil {
		return false, err
	}
	// An overflow page begins with the number of the next one, whose first byte can look like a kind in a
	// large file: from 128 GiB for an index's interior pages, and from 832 GiB for a table's leaves.
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind byte) bool { return pages >= int64(kind)<<24 })
	if len(kinds) == 0 {
		return false, nil
	}
	// Only pages of those kinds are copied out of SQLite.
	read, err := tx.PrepareContext(ctx, `SELECT iif(instr(?, substr(data, 1, 1)), data, NULL) FROM sqlite_dbpage WHERE pgno = ?`)
	if err != nil {
		return false, err
	}
	defer func() { _ = read.Close() }()
	last := min(first+scrubbedPerTurn-1, pages)
	for number := first; number <= last; number++ {
		var page []byte
		if err := read.QueryRow(kinds, number).Scan(&page); err != nil {
			return false, err
		}
		unused := unusedMiddle(page)
		if bytes.Count(unused, []byte{0}) == len(unused) {
			continue
		}
		clear(unused)
		if _, err := tx.Exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number); err != nil {
			return false, err
		}
	}
	return last < pages, nil
}

// unusedMiddle is the part of a page between its list of cells and the cells themselves.
func unusedMiddle(page []byte) []byte {
	if len(page) < interiorHeaderBytes {
		return nil
	}
	header := leafHeaderBytes
	if page[0] == indexInterior {
		header = interiorHeaderBytes
	}
	start := header + 2*int(binary.BigEndian.Uint16(page[3:]))
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
