package store

import (
	"context"
	"errors"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/link"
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
	// point in the click logs. It gives that point, by origin. Detail from before
	// minutesFrom comes by the quarter of an hour. Appends can go on meanwhile.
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

// AllTime is the width of the bucket that holds a link's totals. It starts at 0.
const AllTime clicks.Minute = 0

// Part is some of one bucket. Every tier has its own tallies and shares, but a
// click's detail comes only once, in a bucket of a minute or a quarter of an hour.
type Part struct {
	Key   link.Key
	Width clicks.Minute
	clicks.Tally
	Shares  []byte // see package blob
	Details []clicks.Detail
}
