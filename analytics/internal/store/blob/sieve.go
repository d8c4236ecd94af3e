package blob

import (
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// heldValues bounds the values of one dimension that a Sieve sums before it passes them on.
const heldValues = 10_000

// Sieve sums the detail that matches a filter over many blobs, by code and without decoding their rows.
type Sieve struct {
	Filter clicks.Filter
	// AddShare is given the weight of each value among the matches, at the latest by Flush.
	// If it is nil, those are not summed.
	AddShare func(dimension.ID, string, clicks.Weight)

	table      table
	rows       []int    // The last blob's matches, ascending.
	kept       []uint64 // Of each of rows.
	sampled    bool     // If not, a weight follows from its kept clicks, which are quicker to sum.
	byCode     []clicks.Weight
	keptByCode []uint64
	counts     []int
	sums       [dimension.Count]map[string]*clicks.Weight
}

// Add sifts detail that is packed or plain. It gives the weight of all its rows, and of those that match.
func (s *Sieve) Add(stored []byte) (all, matched clicks.Weight, err error) {
	s.rows = s.rows[:0]
	if len(stored) == 0 {
		return all, matched, nil
	}
	if !IsPacked(stored) {
		details, err := DecodeDetails(nil, stored)
		if err != nil {
			return all, matched, err
		}
		stored = Pack(details)
	}
	if err := s.table.load(stored); err != nil {
		return all, matched, err
	}
	all, err = s.total()
	if err != nil {
		return all, matched, err
	}
	s.match()
	matched = s.weigh()
	if len(s.rows) == 0 || s.AddShare == nil {
		return all, matched, nil
	}
	for id := range dimension.Count {
		if err := s.sumColumn(id, matched); err != nil {
			return all, matched, err
		}
	}
	return all, matched, nil
}

// total also checks the weights' codes.
func (s *Sieve) total() (all clicks.Weight, err error) {
	t := &s.table
	counts := zeroed(s.counts, len(t.weights))
	s.counts = counts
	for row := range t.rows {
		place := t.weightOf.at(row)
		if place >= len(counts) {
			return all, errDamaged
		}
		counts[place]++
	}
	for place, count := range counts {
		w := t.weights[place]
		all = all.Plus(clicks.Weight{Kept: w.Kept * uint64(count), Sum: w.Sum * float64(count), Variance: w.Variance * float64(count)})
	}
	return all, nil
}

// match sets s.rows.
func (s *Sieve) match() {
	rows := slices.Grow(s.rows, s.table.rows)[:s.table.rows]
	for row := range rows {
		rows[row] = row
	}
	for id, wanted := range s.Filter {
		if wanted == "" {
			continue
		}
		code := slices.Index(s.table.values[id], wanted)
		if code < 0 {
			rows = rows[:0]
		}
		rows = s.table.columns[id].having(code, rows)
	}
	s.rows = rows
}

// weigh sets s.kept, and gives the weight of the matches.
func (s *Sieve) weigh() (matched clicks.Weight) {
	t := &s.table
	s.sampled = slices.ContainsFunc(t.weights, func(w clicks.Weight) bool { return w != unsampled(w.Kept) })
	kept, weights, weightOf := slices.Grow(s.kept[:0], len(s.rows))[:len(s.rows)], t.weights, t.weightOf
	for i, row := range s.rows {
		weight := weights[weightOf.at(row)]
		kept[i] = weight.Kept
		matched = matched.Plus(weight)
	}
	s.kept = kept
	return matched
}

func unsampled(kept uint64) clicks.Weight { return clicks.Weight{Kept: kept, Sum: float64(kept)} }

func (s *Sieve) weightAt(row int) clicks.Weight { return s.table.weights[s.table.weightOf.at(row)] }

func (s *Sieve) sumColumn(id dimension.ID, matched clicks.Weight) error {
	values, column := s.table.values[id], s.table.columns[id]
	if len(values) == 1 {
		s.sum(id, values[0], matched)
		return nil
	}
	if s.Filter[id] != "" {
		s.sum(id, s.Filter[id], matched)
		return nil
	}
	if s.sampled {
		return s.sumSampled(id)
	}
	s.keptByCode = zeroed(s.keptByCode, len(values))
	if !column.addUp(s.keptByCode, s.rows, s.kept) {
		return errDamaged
	}
	for code, kept := range s.keptByCode {
		if kept > 0 {
			s.sum(id, values[code], unsampled(kept))
		}
	}
	return nil
}

func (s *Sieve) sumSampled(id dimension.ID) error {
	values, column := s.table.values[id], s.table.columns[id]
	byCode := zeroed(s.byCode, len(values))
	s.byCode = byCode
	for _, row := range s.rows {
		code := column.at(row)
		if code >= len(byCode) {
			return errDamaged
		}
		byCode[code] = byCode[code].Plus(s.weightAt(row))
	}
	for code, weight := range byCode {
		if weight.Kept > 0 {
			s.sum(id, values[code], weight)
		}
	}
	return nil
}

func (s *Sieve) sum(id dimension.ID, value string, weight clicks.Weight) {
	if held := s.sums[id][value]; held != nil {
		*held = held.Plus(weight)
		return
	}
	if len(s.sums[id]) >= heldValues {
		s.Flush()
	}
	if s.sums[id] == nil {
		s.sums[id] = map[string]*clicks.Weight{}
	}
	s.sums[id][strings.Clone(value)] = new(weight) // The value would keep its blob's lists alive.
}

// EachMatch visits the rows that matched in the last blob, in order.
func (s *Sieve) EachMatch(visit func(row int, weight clicks.Weight)) {
	for _, row := range s.rows {
		visit(row, s.weightAt(row))
	}
}

// Flush passes what is held to AddShare.
func (s *Sieve) Flush() {
	for id, sums := range s.sums {
		for value, weight := range sums {
			s.AddShare(dimension.ID(id), value, *weight)
		}
		clear(sums)
	}
}
