package sqlitestore

import (
	"database/sql"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

const (
	// heldMatches bounds the links whose matching weight one query holds.
	heldMatches = 200_000
	// matchCandidates is above store.TopLinks because the order of lower bounds can be a little off.
	matchCandidates = store.TopLinks * 3 / 2
	// recountBulk bounds how much of the candidates' own detail one query reads: that of about 10 million clicks.
	recountBulk = 128 << 20
	// leastRecounted is what a small bucket counts as, since finding it takes as long as sifting this many bytes.
	leastRecounted = 2 << 10
)

// linkMatches is the weight that matches a filter, by link. A weight that is not exact is a lower bound.
type linkMatches struct {
	weights  map[int64]float64
	unlinked bool           // Whether a match had no link.
	lasting  map[int64]bool // The links that every trim has kept, or nil before the first.
	runs     []run
}

func (m *linkMatches) add(linkID int64, weight float64) {
	if weight == 0 {
		return
	}
	if linkID == noLink {
		m.unlinked = true
		return
	}
	if len(m.weights) >= heldMatches {
		m.trim()
	}
	m.weights[linkID] += weight
}

func (m *linkMatches) trim() {
	kept, lasting := make(map[int64]float64, heldMatches), map[int64]bool{}
	for _, id := range heaviestFirst(m.weights)[:heldMatches/10] {
		kept[id] = m.weights[id]
		if m.lasting == nil || m.lasting[id] {
			lasting[id] = true
		}
	}
	m.weights, m.lasting = kept, lasting
}

func (m *linkMatches) allExact() bool { return !m.unlinked && m.lasting == nil }

func (m *linkMatches) exact(linkID int64) bool {
	return m.allExact() || !m.unlinked && m.lasting[linkID]
}

// addRuns adds the matches in the owner's bucket that the sieve has just had.
func (m *linkMatches) addRuns(encoded []byte, sieve *blob.Sieve) (err error) {
	m.runs, err = appendRuns(m.runs[:0], encoded)
	if err != nil || len(m.runs) == 0 {
		return err
	}
	runs, sum := m.runs, 0.0
	sieve.EachMatch(func(row int, weight clicks.Weight) {
		for len(runs) > 1 && row >= runs[0].end {
			m.add(runs[0].link, sum)
			runs, sum = runs[1:], 0
		}
		sum += weight.Sum
	})
	m.add(runs[0].link, sum)
	return nil
}

// creditTop gives the summary the links that can be among the top.
func (o *ownersReading) creditTop() error {
	if o.query.Filter.Empty() {
		return o.creditLeaders()
	}
	ids := heaviestFirst(o.matches.weights)
	ids = ids[:min(len(ids), matchCandidates)]
	if !o.matches.allExact() {
		leaders, err := o.leaderIDs()
		if err != nil {
			return err
		}
		for _, id := range leaders {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		if err := o.recount(ids); err != nil {
			return err
		}
	}
	return o.credit(ids, o.matches.weights)
}

func (o *ownersReading) leaderIDs() (ids []int64, err error) {
	for _, key := range o.leaders.Best() {
		id, err := o.linkID(key)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// creditLeaders reads the leaders' exact clicks.
func (o *ownersReading) creditLeaders() error {
	ids, err := o.leaderIDs()
	if err != nil {
		return err
	}
	links, exact := o.chooseLinks(ids), map[int64]float64{}
	links.busy = true
	var people float64
	add := func() error {
		exact[links.ids[links.current]] += people
		return nil
	}
	if err := links.buckets(o.query.Range(), `clicks`, []any{&people}, add); err != nil {
		return err
	}
	for _, table := range linkRowTables {
		if err := links.rows(table, o.query.Tallies, `clicks`, []any{&people}, add); err != nil {
			return err
		}
	}
	return o.credit(ids, exact)
}

// recount replaces links' lower bounds by what matches in their own detail, for as many as recountBulk allows.
func (o *ownersReading) recount(ids []int64) error {
	sieve := blob.Sieve{Filter: o.query.Filter}
	var details sql.RawBytes
	var sum float64
	bulk := 0
	add := func() error {
		_, matched, err := sieve.Add(details)
		sum += matched.Sum
		bulk += max(len(details), leastRecounted)
		return err
	}
	for _, id := range ids {
		if bulk >= recountBulk || o.matches.exact(id) {
			continue
		}
		sum = 0
		one := o.chooseLinks([]int64{id})
		if err := one.buckets(withDetail(o.query.Detail), `details`, []any{&details}, add); err != nil {
			return err
		}
		for _, table := range linkRowTables {
			if err := one.rows(table, o.query.Detail, `details`, []any{&details}, add); err != nil {
				return err
			}
		}
		o.matches.weights[id] = sum
	}
	return nil
}

// credit leaves out a link whose code has gone to another owner, since its clicks are that owner's to see.
func (o *ownersReading) credit(ids []int64, amounts map[int64]float64) error {
	if len(ids) == 0 {
		return nil
	}
	var id int64
	var key link.Key
	return o.each(`SELECT links.id, domain, code FROM json_each(?1) AS chosen CROSS JOIN links ON links.id = chosen.value
		WHERE ?2 = '' OR coalesce(owner, ?2) = ?2`, []any{asJSON(ids), o.query.Among.Owner}, []any{&id, &key.Domain, &key.Code}, func() error {
		o.summary.Credit(key, amounts[id])
		return nil
	})
}
