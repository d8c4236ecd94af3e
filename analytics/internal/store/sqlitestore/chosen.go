package sqlitestore

import (
	"encoding/json"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// Up to fewChosen links or series, a query for each span is fastest. For more, one query for each width is.
const fewChosen = 16

// chosenPerQuery bounds how long a query can search without finding a row, during which it cannot be cancelled.
const chosenPerQuery = 2000

// chosen is some links, or some series, whose clicks are read.
type chosen struct {
	*txn
	key, table string  // The column that holds their ids, and the table of their buckets.
	ids        []int64 // Ascending.
	wide       bool    // Whether to scan every link's buckets, and skip those that are not in ids.
	busy       bool    // Whether they have so many buckets that a query for each span is fastest anyway.
	limit      int     // The most rows to read, or 0 for any number.

	current int // The current row's place in ids.
	read    int // How many rows have been read.
}

func (t *txn) chooseLinks(ids []int64) *chosen {
	return &chosen{txn: t, key: "link", table: "buckets", ids: slices.Sorted(slices.Values(ids))}
}

func (t *txn) chooseSeries(ids []int64) *chosen {
	return &chosen{txn: t, key: "series", table: "owner_buckets", ids: slices.Sorted(slices.Values(ids))}
}

// idsOf runs a query for a column named id.
func (t *txn) idsOf(query string, args ...any) (ids []int64, err error) {
	var encoded []byte
	if err := t.aggregate(`SELECT json_group_array(id) FROM (`+query+`)`, args, &encoded); err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &ids)
	return ids, err
}

func asJSON[T ~int64 | string](values []T) string {
	encoded, _ := json.Marshal(values) // Numbers and strings cannot fail.
	return string(encoded)
}

// scan is each for a query whose first column is an id. It skips those not chosen.
func (c *chosen) scan(query string, args, columns []any, visit func() error) error {
	var id int64
	return c.each(query, args, append([]any{&id}, columns...), func() error {
		place, isChosen := slices.BinarySearch(c.ids, id)
		if !isChosen {
			return nil
		}
		c.current = place
		c.read++
		if c.limit > 0 && c.read > c.limit {
			return store.ErrTooMany
		}
		return visit()
	})
}

// seek scans the named columns of those rows of a table that belong to the chosen and meet a condition.
func (c *chosen) seek(table, names, condition string, args, columns []any, visit func() error) error {
	query := `SELECT ` + c.key + `, ` + names + ` FROM json_each(?) AS chosen CROSS JOIN ` + table + ` WHERE ` + c.key + ` = chosen.value AND ` + condition
	for some := range slices.Chunk(c.ids, chosenPerQuery) {
		if err := c.scan(query, append([]any{asJSON(some)}, args...), columns, visit); err != nil {
			return err
		}
	}
	return nil
}

// rows scans the named columns of a table of minutes, from the first of some spans to the last.
func (c *chosen) rows(table string, spans []clicks.Span, names string, columns []any, visit func() error) error {
	if len(spans) == 0 {
		return nil
	}
	from, to := spans[0].From, spans[0].To
	for _, span := range spans {
		from, to = min(from, span.From), max(to, span.To)
	}
	return c.seek(table, names, `start >= ? AND start < ?`, []any{int64(from), int64(to)}, columns, visit)
}

// buckets scans the named columns of the buckets within spans.
func (c *chosen) buckets(spans []clicks.Span, names string, columns []any, visit func() error) error {
	starts := map[clicks.Minute][]clicks.Minute{} // By width.
	if len(c.ids) > fewChosen && !c.busy {
		for _, span := range spans {
			for at := span.From; at < span.To; at += span.Width {
				starts[span.Width] = append(starts[span.Width], at)
			}
		}
		spans = nil
		for width, all := range starts {
			spans = append(spans, clicks.Span{Width: width, From: all[0], To: all[len(all)-1] + width})
		}
	}
	const inSpan = `width = ? AND start >= ? AND start < ?`
	for _, span := range spans {
		args := []any{int64(span.Width), int64(span.From), int64(span.To)}
		var err error
		switch wanted := starts[span.Width]; {
		case c.wide:
			err = c.scan(`SELECT link, `+names+` FROM buckets INDEXED BY buckets_by_time WHERE width = ? AND start IN (SELECT value FROM json_each(?))`,
				[]any{int64(span.Width), asJSON(wanted)}, columns, visit)
		case wanted != nil:
			// The plus keeps SQLite from seeking each start of each link.
			err = c.seek(c.table, names, inSpan+` AND +start IN (SELECT value FROM json_each(?))`, append(args, asJSON(wanted)), columns, visit)
		default:
			err = c.seek(c.table, names, inSpan, args, columns, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withDetail covers the time of spans with buckets that are narrow enough to have detail.
func withDetail(spans []clicks.Span) (narrow []clicks.Span) {
	for _, span := range spans {
		span.Width = min(span.Width, store.WidestDetail)
		if last := len(narrow) - 1; last >= 0 && narrow[last].Width == span.Width {
			narrow[last].To = span.To
		} else {
			narrow = append(narrow, span)
		}
	}
	return narrow
}
