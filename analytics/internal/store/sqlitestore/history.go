package sqlitestore

import (
	"math"
	"strconv"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/link"
)

const endOfTime clicks.Minute = math.MaxInt64

// history is all of a link's clicks within a time, as rows.
type history struct {
	// tiered comes from its buckets, in order. A quarter whose minutes have expired is a row at its first minute.
	tiered []minuteRow
	others []minuteRow
	until  clicks.Minute
}

// historyOf ends early, at a quarter's start, once it has read the given bulk. Its bounds are quarters too.
func (t *txn) historyOf(linkID int64, key link.Key, from, to clicks.Minute, bulk int) (h history, err error) {
	h.until = to
	err = t.eachBucket(linkID, key, clicks.Span{Width: clicks.Quarter, From: from, To: to}, func(quarter minuteRow) error {
		if bulk <= 0 {
			h.until = quarter.Start
			return errEnough
		}
		rows, err := t.rowsOfQuarter(quarter)
		for i := range rows {
			bulk -= rows[i].bulk()
		}
		h.tiered = append(h.tiered, rows...)
		return err
	})
	if err != nil {
		return h, err
	}
	for _, table := range linkRowTables {
		rows, err := t.rowsOf(table, linkID, key, from, h.until)
		if err != nil {
			return h, err
		}
		h.others = append(h.others, rows...)
	}
	return h, nil
}

// rowsOfQuarter gives the quarter's minutes if they hold all of it, and otherwise the quarter itself.
func (t *txn) rowsOfQuarter(quarter minuteRow) ([]minuteRow, error) {
	var minutes []minuteRow
	var people, bots uint64
	hasDetail := false
	span := clicks.Span{Width: 1, From: quarter.Start, To: quarter.Start + clicks.Quarter}
	err := t.eachBucket(quarter.link, quarter.key, span, func(minute minuteRow) error {
		minutes = append(minutes, minute)
		people += minute.Clicks
		bots += minute.Bots
		hasDetail = hasDetail || len(minute.details) > 0
		return nil
	})
	// A seed has no detail for minutes that are about to expire.
	if people != quarter.Clicks || bots != quarter.Bots || !hasDetail && len(quarter.details) > 0 {
		return []minuteRow{quarter}, err
	}
	return minutes, err
}

func (t *txn) eachBucket(linkID int64, key link.Key, span clicks.Span, visit func(minuteRow) error) error {
	row := minuteRow{link: linkID, key: key}
	// The width is in the text so that one tier's statement can run inside another's.
	return t.each(`SELECT start, clicks, bots, visitors, shares, details FROM buckets
		WHERE link = ? AND width = `+strconv.Itoa(int(span.Width))+` AND start >= ? AND start < ? ORDER BY start`,
		[]any{linkID, int64(span.From), int64(span.To)},
		[]any{&row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.shares, &row.details}, func() error { return visit(row) })
}
