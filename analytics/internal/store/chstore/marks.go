package chstore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/store"
	"waypost/internal/logs/eventlog"
)

// A mark records how far some work has got. Each origin has one of each kind, whose step only rises.
const (
	reserved = "reserved" // this step's group ends at this sequence
	counted  = "counted"  // the groups up to this step are stored
	rolling  = "rolling"  // no bucket holds a later step
	rolled   = "rolled"   // the buckets hold every step up to this one
	// Earlier releases and seeds fill only the links' buckets, so the owners' have marks of their own.
	summed = "summed" // the owners' buckets hold every step after the gap, up to this one
	gap    = "gap"    // they can lack clicks up to this step
	mended = "mended" // they have been computed again since the gap at this step
)

// firstSeed is the first source for seeded parts. It is above every region's id.
const firstSeed = 32

// maxLostTokens is how often the server may crash within one reservation.
const maxLostTokens = 16

// marks are by origin and kind.
type marks [firstSeed]map[string]store.Progress

// steps gives each origin's step, for SQL to read as steps[source + 1]. A seed's source is past
// the array's end and so reads as 0, which is the step of seeded rows.
func (m *marks) steps(kind string) []uint64 {
	steps := make([]uint64, len(m))
	for origin := range m {
		steps[origin] = m[origin][kind].Step
	}
	return steps
}

// rolledSteps gives the parameter of notRolled. An origin that has counted nothing gets the highest
// step, so that it does not lower the minimum by which the server skips parts.
func (m *marks) rolledSteps() []uint64 {
	steps := m.steps(rolled)
	for origin := range steps {
		if m[origin][counted].Step == 0 {
			steps[origin] = math.MaxInt64
		}
	}
	return steps
}

// ownersWhole reports whether the owners' buckets hold all that the links' do.
func (m *marks) ownersWhole() bool {
	for _, kinds := range m {
		if kinds[summed].Step < kinds[rolled].Step || kinds[mended].Step < kinds[gap].Step {
			return false
		}
	}
	return true
}

func (m *marks) progress(origin uint32) store.Progress {
	progress := m[origin][counted]
	if next := m[origin][reserved]; next.Step == progress.Step+1 {
		progress.Reserved = next.Sequence
	}
	return progress
}

// marks leaves out the ledgers, which can be large.
func (s *Store) marks(ctx context.Context) (*marks, error) { return s.readMarks(ctx, `''`) }

func (s *Store) wholeMarks(ctx context.Context) (*marks, error) { return s.readMarks(ctx, `ledger`) }

func (s *Store) readMarks(ctx context.Context, ledgerColumn string) (*marks, error) {
	var all marks
	var mark store.Progress
	var origin uint32
	var kind, ledger string
	var asOf int64
	return &all, s.each(ctx, `SELECT origin, kind, step, sequence, checksum, as_of, `+ledgerColumn+` FROM db.marks`+fewRows, nil,
		[]any{&origin, &kind, &mark.Step, &mark.Sequence, &mark.Checksum, &asOf, &ledger}, func() error {
			if origin >= firstSeed || mark.Step <= all[origin][kind].Step {
				return nil
			}
			mark.Ledger = bytesOf(ledger)
			mark.AsOf = time.Time{}
			if asOf > 0 {
				mark.AsOf = time.UnixMilli(asOf)
			}
			if all[origin] == nil {
				all[origin] = map[string]store.Progress{}
			}
			all[origin][kind] = mark
			return nil
		})
}

func bytesOf(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func (s *Store) mark(ctx context.Context, origin uint32, kind, token string, at store.Progress) error {
	return s.insert(ctx, `marks (origin, kind, step, sequence, checksum, as_of, ledger)`, token, func(batch driver.Batch) error {
		return batch.Append(origin, kind, at.Step, at.Sequence, at.Checksum, max(at.AsOf.UnixMilli(), 0), string(at.Ledger))
	})
}

// markStep sets several marks that have only a step, all or none.
func (s *Store) markStep(ctx context.Context, origin uint32, step uint64, kinds ...string) error {
	return s.insert(ctx, `marks (origin, kind, step)`, "", func(batch driver.Batch) error {
		for _, kind := range kinds {
			if err := batch.Append(origin, kind, step); err != nil {
				return err
			}
		}
		return nil
	})
}

// ClickProgress implements store.Clicks.
func (s *Store) ClickProgress(ctx context.Context, origin uint32) (store.Progress, error) {
	all, err := s.wholeMarks(ctx)
	return all.progress(origin), err
}

// Reserve implements store.Clicks. It is the fence: the server keeps only the first
// insert with a step's token, so all who append that step, however late, send the same rows.
func (s *Store) Reserve(ctx context.Context, origin uint32, step, through uint64) error {
	for lost := 0; ; lost++ {
		all, err := s.marks(ctx)
		switch progress := all.progress(origin); {
		case err != nil:
			return err
		case progress.Step != step || progress.Reserved != 0 && progress.Reserved != through:
			return store.ErrMoved
		case progress.Reserved == through:
			return nil
		case lost == maxLostTokens || lost > 0 && s.cluster != "":
			// A lone server that crashes can keep a token and lose its row, so the next token is tried.
			// A cluster stores both or neither.
			return errors.New("ClickHouse does not show the reservation that it acknowledged")
		}
		next := store.Progress{Step: step + 1, Place: eventlog.Place{Sequence: through}}
		if err := s.mark(ctx, origin, reserved, fmt.Sprintf("reserve-%d-%d-%d", origin, next.Step, lost), next); err != nil {
			return err
		}
	}
}
