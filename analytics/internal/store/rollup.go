package store

import (
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

const (
	// AllTime is the width of the bucket that holds a link's totals. It starts at 0, and has only counts.
	AllTime clicks.Minute = 0
	// WidestDetail is the last tier that keeps detail. Few rows would fold in wider ones.
	WidestDetail = clicks.Quarter
)

// Part is a bucket, or some of its clicks.
type Part struct {
	Key   link.Key
	Width clicks.Minute
	clicks.Tally
	Shares  []byte // see package blob
	Details []clicks.Detail
	// Leaders names the most clicked links of an owner's part. A link's part has none.
	Leaders []byte
	// Step is the last appended group that the part includes. It is zero in a store that
	// has transactions, and so never rolls a group up twice.
	Step uint64
}

// Bucket names a bucket.
type Bucket struct {
	Key          link.Key
	Width, Start clicks.Minute
}

// Empty is the bucket with no clicks.
func (b Bucket) Empty() Part {
	return Part{Key: b.Key, Width: b.Width, Tally: clicks.Tally{Start: b.Start}}
}

// In names the bucket of the given width that the part falls in.
func (p *Part) In(width clicks.Minute) Bucket {
	if width == AllTime {
		return Bucket{Key: p.Key}
	}
	return Bucket{p.Key, width, p.Start.Floor(width)}
}

// Part gives the row as a part of its minute.
func (r *Row) Part() Part {
	return Part{Key: r.Key, Width: 1, Tally: r.Tally, Shares: blob.SharesOf(r.Details), Details: r.Details}
}

// Plus adds other parts to a bucket, and bounds the result.
func (p *Part) Plus(others ...*Part) (Part, error) {
	sum, err := p.sumWith(others)
	if err != nil {
		return Part{}, err
	}
	return sum.Bounded(), nil
}

func (p *Part) sumWith(others []*Part) (*Sum, error) {
	sum := NewSum(p.In(p.Width))
	for _, part := range append([]*Part{p}, others...) {
		if err := sum.Add(part); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

// RollUp sorts new rows into the buckets that they fall in, and adds them to what a store holds there.
type RollUp struct {
	// Buckets are those that the rows fall in, in the order of the rows.
	Buckets []Bucket
	minutes map[Bucket][]*minute
}

// minute is a link's new rows of one minute.
type minute struct {
	rows []*Part
	sum  *Part // Of all rows, once it is needed, so that each tier need not decode them again.
}

// NewRollUp plans to add rows to a bucket of each width. The rows are a minute wide, and a link's come by rising step.
func NewRollUp(rows []Part, widths ...clicks.Minute) *RollUp {
	r := &RollUp{minutes: map[Bucket][]*minute{}}
	seen := map[Bucket]*minute{}
	for i := range rows {
		row := &rows[i]
		m := seen[row.In(1)]
		if m == nil {
			m = new(minute)
			seen[row.In(1)] = m
			for _, width := range widths {
				bucket := row.In(width)
				if r.minutes[bucket] == nil {
					r.Buckets = append(r.Buckets, bucket)
				}
				r.minutes[bucket] = append(r.minutes[bucket], m)
			}
		}
		m.rows = append(m.rows, row)
	}
	return r
}

// AddTo gives a stored bucket plus its rows, leaving out those whose step it already includes.
func (r *RollUp) AddTo(stored *Part) (Part, error) {
	var added []*Part
	for _, m := range r.minutes[stored.In(stored.Width)] {
		rows := m.rows
		for len(rows) > 0 && stored.Step > 0 && rows[0].Step <= stored.Step {
			rows = rows[1:]
		}
		if len(rows) == 1 || len(rows) < len(m.rows) {
			added = append(added, rows...)
			continue
		}
		if m.sum == nil {
			// Unbounded, since a value that is rare in this minute can be common in a wider bucket.
			sum, err := rows[0].sumWith(rows[1:])
			if err != nil {
				return Part{}, err
			}
			m.sum = new(sum.whole())
		}
		added = append(added, m.sum)
	}
	return stored.Plus(added...)
}
