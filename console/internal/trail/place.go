package trail

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
)

// Cursor is the search's place in each log, as in LINKS0-812.CONTROL0-17. It holds in every region.
func (s *Search) Cursor() string {
	places := make([]string, len(s.logs))
	for i, log := range s.logs {
		places[i] = log.label() + "-" + strconv.FormatUint(log.unvisited(), 10)
	}
	return strings.Join(places, ".")
}

func (l Log) label() string { return fmt.Sprint(l.Name, l.Origin.ID) }

// Resume moves a new search to a Cursor. A log that the cursor does not name has begun since, and is skipped.
func (s *Search) Resume(cursor string) error {
	places := map[string]uint64{}
	for place := range strings.SplitSeq(cursor, ".") {
		label, digits, _ := strings.Cut(place, "-")
		sequence, err := strconv.ParseUint(digits, 10, 64)
		known := slices.ContainsFunc(s.logs, func(log *backwards) bool { return log.label() == label })
		if err != nil || !known {
			return problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
		}
		places[label] = sequence
	}
	for _, log := range s.logs {
		log.Through = min(log.Through, places[log.label()])
	}
	return nil
}

// Seek moves a new search past the events that are later than its filter's Until, by bisection.
func (s *Search) Seek(ctx context.Context) error {
	for _, log := range s.logs {
		if log.filter.Until.IsZero() {
			continue
		}
		if err := log.seek(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *backwards) seek(ctx context.Context) error {
	last, err := eventlog.LastBefore(ctx, b.Origin, b.Name, func(message eventlog.Message) (bool, error) {
		entry, err := b.decode(message)
		return err == nil && entry.at().After(b.filter.Until.Add(disorder)), err
	})
	if err == nil {
		b.Through = min(b.Through, last)
	}
	return err
}
