package chstore

import (
	"context"
	"slices"
)

// Where to look for the digests that have rows.
const (
	// A digest's first shape is written first and has parts of its own, so this is cheap. It misses only
	// what a process wrote after its digest had been dropped.
	inFirstRows = `shape = 0 AND _part_offset = 0`
	inAllRows   = `true`
)

// dropStaleDigests removes the digests, finished or not, whose day has changed or gone, and those that a
// newer one supersedes. It gives the usable ones, and the state of every day.
func (s *Store) dropStaleDigests(ctx context.Context, rows string) (map[uint32]digest, map[uint32]dayState, error) {
	var stored []digest
	var row digest
	err := s.scan(ctx, `SELECT DISTINCT day, id, stamp FROM db.digest_rows WHERE `+rows, nil, []any{&row.day, &row.id, &row.stamp},
		func() error {
			stored = append(stored, row)
			return nil
		})
	if err != nil {
		return nil, nil, err
	}
	finished, err := s.digestsOf(ctx, "", "")
	if err != nil {
		return nil, nil, err
	}
	// The states are read last, or a digest that began meanwhile would look stale.
	states, err := s.dayStates(ctx)
	if err != nil {
		return nil, nil, err
	}
	current := usable(finished, states)
	var stale []uint64
	for _, d := range slices.Concat(stored, finished) {
		if !states[d.day].has(d.stamp) || d.id < current[d.day].id {
			stale = append(stale, d.id)
		}
	}
	return current, states, s.dropDigests(ctx, stale)
}

// dropDigests takes them off the list before it removes their rows, so that a query which was reading them can tell.
func (s *Store) dropDigests(ctx context.Context, ids []uint64) error {
	if len(ids) == 0 {
		return nil
	}
	for _, table := range []string{"digests", "digest_rows"} {
		if err := s.exec(ctx, `ALTER TABLE db.`+table+` DELETE WHERE id IN {ids:Array(UInt64)}`, params{"ids": ids}); err != nil {
			return err
		}
	}
	return nil
}
