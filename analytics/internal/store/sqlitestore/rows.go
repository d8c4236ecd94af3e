package sqlitestore

import (
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

// period is the widest tier. Rows are rolled up once a link or an owner has enough of them in one period.
var period = clicks.Tiers[len(clicks.Tiers)-1]

// linkRowTables hold a link's clicks that are in none of its buckets.
var linkRowTables = []string{"loose", "pending"}

// leastBulk is the bulk of the smallest row, which costs as much to read as this many bytes of a large one.
const leastBulk = 256

// minuteRow is some of a link's clicks in one minute, as the file holds them.
type minuteRow struct {
	link int64
	key  link.Key
	clicks.Tally
	shares  []byte // nil if they follow from the detail
	details []byte
}

func (r *minuteRow) size() int { return len(r.Visitors) + len(r.shares) + len(r.details) }

// bulk stands for the work of reading the row.
func (r *minuteRow) bulk() int { return max(r.size(), leastBulk) }

func inOnePeriod(a, b *minuteRow) bool {
	return a.link == b.link && a.Start.Floor(period) == b.Start.Floor(period)
}

// byPeriod splits rows that are in the order of their links and times.
func byPeriod(rows []minuteRow) (groups [][]minuteRow) {
	first := 0
	for next := 1; next <= len(rows); next++ {
		if next == len(rows) || !inOnePeriod(&rows[first], &rows[next]) {
			groups = append(groups, rows[first:next:next])
			first = next
		}
	}
	return groups
}

// partsOf decodes rows of one link that have no shares of their own. Of each run of rows
// in one minute, the last part has all the detail, whose shares are so summed only once.
func partsOf(rows []minuteRow) ([]store.Part, error) {
	parts := make([]store.Part, len(rows))
	var ofMinute [][]clicks.Detail
	for i := range rows {
		details, err := blob.Unpack(rows[i].details)
		if err != nil {
			return nil, err
		}
		ofMinute = append(ofMinute, details)
		row := store.Row{Key: rows[i].key, Tally: rows[i].Tally}
		if i == len(rows)-1 || rows[i+1].Start != row.Start {
			row.Details = slices.Concat(ofMinute...)
			ofMinute = ofMinute[:0]
		}
		parts[i] = row.Part()
	}
	return parts, nil
}

// rowsOf reads a link's rows within a time from one of linkRowTables.
func (t *txn) rowsOf(table string, linkID int64, key link.Key, from, to clicks.Minute) (rows []minuteRow, err error) {
	row := minuteRow{link: linkID, key: key}
	err = t.each(`SELECT start, clicks, bots, visitors, details FROM `+table+` WHERE link = ? AND start >= ? AND start < ?`,
		[]any{linkID, int64(from), int64(to)}, []any{&row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.details}, func() error {
			rows = append(rows, row)
			return nil
		})
	return rows, err
}

func blobOrNull(encoded []byte) any {
	if len(encoded) == 0 {
		return nil
	}
	return encoded
}

// sharesColumn is what a bucket stores as its shares. Expiry looks for buckets whose shares are
// not NULL, so one that has only detail gets empty shares.
func sharesColumn(shares, details []byte) any {
	if len(shares) == 0 && len(details) > 0 {
		return []byte{}
	}
	return blobOrNull(blob.PackShares(shares))
}
