package store

import (
	"context"
	"errors"

	"waypost/analytics/internal/clicks"
)

var (
	// ErrSeeding means that the store's clicks are incomplete.
	ErrSeeding = errors.New("a rebuild into the analytics store has not finished: wait for it, or run it again")
	// ErrOccupied means that a seed would add to clicks that are counted already.
	ErrOccupied = errors.New("the new analytics store already holds stats: switch to it as it is, " +
		"or rebuild into a file or database that does not exist yet")
)

// Seeds moves all clicks from one store to another.
type Seeds interface {
	// Export passes visit every part, and about how many there are, as of one
	// point in the click logs. It gives that point, by origin. Every tier has its own tallies and shares,
	// but a click's detail comes only once: see DetailWidth. Appends can go on meanwhile.
	Export(ctx context.Context, minutesFrom clicks.Minute, visit func(part Part, total uint64) error) (map[uint32]Progress, error)
	// BeginSeed discards what an unfinished seed left. It fails with ErrOccupied
	// if the store has other clicks.
	BeginSeed(ctx context.Context) error
	// Seed adds parts. After an error, begin again.
	Seed(ctx context.Context, parts []Part) error
	// EndSeed makes the store usable, at the point that Export gave.
	EndSeed(ctx context.Context, reached map[uint32]Progress) error
	// Complete fails with ErrSeeding between BeginSeed and EndSeed.
	Complete(ctx context.Context) error
}

// DetailWidth is the width of the parts in which Export passes the detail of a given time.
// Before minutesFrom, a store may have dropped its minutes.
func DetailWidth(at, minutesFrom clicks.Minute) clicks.Minute {
	if at < minutesFrom {
		return clicks.Quarter
	}
	return 1
}
