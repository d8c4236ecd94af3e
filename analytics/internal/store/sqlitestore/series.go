package sqlitestore

import "waypost/analytics/internal/clicks"

// seriesKey names an owner's clicks in one domain.
type seriesKey struct{ domain, owner string }

// backlog is a series' rows in one period.
type backlog struct {
	series int64
	start  clicks.Minute
}

// ownerWriter adds one transaction's rows to their series.
type ownerWriter struct {
	*txn
	ids   map[seriesKey]int64
	added map[backlog]int // bulk
}

func newOwnerWriter(t *txn) *ownerWriter {
	return &ownerWriter{t, map[seriesKey]int64{}, map[backlog]int{}}
}

// seriesOf creates the series if it is new.
func (w *ownerWriter) seriesOf(domain, owner string) (id int64, err error) {
	if id, known := w.ids[seriesKey{domain, owner}]; known {
		return id, nil
	}
	found, err := w.get(`SELECT id FROM series WHERE owner = ? AND domain = ?`, []any{owner, domain}, &id)
	if err == nil && !found {
		id, err = w.insert(`INSERT INTO series (owner, domain) VALUES (?, ?)`, owner, domain)
	}
	w.ids[seriesKey{domain, owner}] = id
	return id, err
}

func (w *ownerWriter) add(series int64, row *minuteRow) error {
	w.added[backlog{series, row.Start.Floor(period)}] += row.bulk()
	return w.exec(`INSERT INTO owner_rows (series, link, start, clicks, bots, visitors, shares, details) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		series, row.link, int64(row.Start), row.Clicks, row.Bots, row.Visitors, blobOrNull(row.shares), blobOrNull(row.details))
}

// finish comes after the last add.
func (w *ownerWriter) finish() error {
	for b, bulk := range w.added {
		err := w.exec(`INSERT INTO backlogs (series, start, bulk) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bulk = bulk + excluded.bulk`,
			b.series, int64(b.start), bulk)
		if err != nil {
			return err
		}
	}
	return nil
}

// noteOtherSeries lets an erasure find every series that a link's clicks have gone to.
func (t *txn) noteOtherSeries(linkID, first, series int64) error {
	if series == first {
		return nil
	}
	return t.exec(`INSERT OR IGNORE INTO other_series (link, series) VALUES (?, ?)`, linkID, series)
}

// importedChanges is what some events add to the imported clicks of each series.
type importedChanges map[seriesKey]int64

func (t *txn) addImported(changes importedChanges) error {
	for key, change := range changes {
		if change == 0 {
			continue
		}
		err := t.exec(`INSERT INTO series (owner, domain, imported) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET imported = imported + excluded.imported`, key.owner, key.domain, change)
		if err != nil {
			return err
		}
	}
	return nil
}
