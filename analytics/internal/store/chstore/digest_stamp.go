package chstore

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

func dayOf(m clicks.Minute) uint32 { return uint32(m / clicks.Day) }

// dayState is the state of one day's partition of details. Its stamps come from the server's
// own records, so they change whichever build changes the day.
type dayState struct {
	rows                  uint64
	firstBlock, lastBlock uint64
	// A part's version is its last mutation, or if it has had none its first block. They are numbered together.
	lastMutation, lowestVersion uint64
}

// closedStamp changes with the day's rows: an insert raises the last block, and all else lowers the count.
func (d dayState) closedStamp() string {
	return fmt.Sprintf("%d rows to block %d, %d dimensions", d.rows, d.lastBlock, dimension.Count)
}

// openStamp outlasts inserts, but no deletion, even of another day's rows. One that empties
// the partition leaves no part to show it, and raises the first block instead.
func (d dayState) openStamp() string {
	return fmt.Sprintf("mutation %d from block %d, %d dimensions", d.lastMutation, d.firstBlock, dimension.Count)
}

func (d dayState) mutating() bool { return d.lowestVersion < d.lastMutation }

// has is false for an empty day, whose open stamp is also a new replicated partition's.
func (d dayState) has(stamp string) bool {
	return d.rows > 0 && (stamp == d.closedStamp() || stamp == d.openStamp())
}

// dayStates reads only the table's index.
func (s *Store) dayStates(ctx context.Context) (map[uint32]dayState, error) {
	states := map[uint32]dayState{}
	var name string
	var rows uint64
	return states, s.each(ctx, `SELECT part_name, sum(rows_in_granule) FROM mergeTreeIndex('`+s.database+`', 'details') GROUP BY part_name`,
		nil, []any{&name, &rows}, func() error { return addPart(states, name, rows) })
}

// addPart takes a part's name, which is partition_firstBlock_lastBlock_level, and then _mutation if it has had one.
func addPart(states map[uint32]dayState, name string, rows uint64) error {
	var numbers [5]uint64
	for i, field := range strings.SplitN(name, "_", len(numbers)) {
		number, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return fmt.Errorf("the name of a part of details: %w", err)
		}
		numbers[i] = number
	}
	day, first, last, mutation := uint32(numbers[0]), numbers[1], numbers[2], numbers[4]
	state, known := states[day]
	if !known {
		state = dayState{firstBlock: math.MaxUint64, lowestVersion: math.MaxUint64}
	}
	states[day] = dayState{
		rows: state.rows + rows, firstBlock: min(state.firstBlock, first), lastBlock: max(state.lastBlock, last),
		lastMutation: max(state.lastMutation, mutation), lowestVersion: min(state.lowestVersion, max(first, mutation)),
	}
	return nil
}
