// Package trail reads the link and control logs of every region backwards, as one list in the order of time.
// It keeps no index: a search reads each event between its two times, in steps of a bounded size.
package trail

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// Entry is an event of either log. One of Link and Control is set.
type Entry struct {
	Link    *pb.LinkEvent
	Control *pb.ControlEvent

	sequence uint64
}

// Event is what the events of both logs have.
func (e *Entry) Event() Event {
	if e.Link != nil {
		return e.Link
	}
	return e.Control
}

func (e *Entry) at() time.Time { return e.Event().GetAt().AsTime() }

// Log is one origin's log, up to a sequence.
type Log struct {
	Origin  *mesh.Origin
	Name    eventlog.Log
	Through uint64
}

// LogsOf gives the logs as far as a view has applied them.
func LogsOf(name eventlog.Log, cursors eventlog.Cursors) []Log {
	logs := make([]Log, len(cursors))
	for i, cursor := range cursors {
		logs[i] = Log{Origin: cursor.Origin, Name: name, Through: cursor.Sequence()}
	}
	return logs
}

// Search is under way, for one goroutine.
type Search struct {
	logs []*backwards
}

// NewSearch reads nothing yet.
func NewSearch(logs []Log, filter Filter, logger *slog.Logger) *Search {
	s := new(Search)
	for _, log := range logs {
		s.logs = append(s.logs, &backwards{Log: log, filter: filter, logger: logger, window: firstWindow})
	}
	return s
}

// Run visits the next entries until visit returns false, the search is done, or it has taken about as
// long as patience. After an error, the entry that was being visited comes again.
func (s *Search) Run(ctx context.Context, patience time.Duration, visit func(*Entry) (more bool, err error)) error {
	// Every log must be read once before any entry is known to be the latest. That time does not count,
	// or a slow call would end where it began.
	for _, log := range s.logs {
		if log.reached.IsZero() && !log.done() {
			if err := log.readWindow(ctx); err != nil {
				return err
			}
		}
	}
	for began := time.Now(); time.Since(began) < patience; {
		log := s.latest()
		if log == nil {
			return nil
		}
		if len(log.found) == 0 {
			if err := log.readWindow(ctx); err != nil {
				return err
			}
			continue
		}
		more, err := visit(log.peek())
		if err != nil {
			return err
		}
		log.drop()
		if !more {
			return nil
		}
	}
	return nil
}

// latest is the log that can hold the latest entry, or nil at the end.
func (s *Search) latest() (latest *backwards) {
	for _, log := range s.logs {
		if !log.done() && (latest == nil || log.next().After(latest.next())) {
			latest = log
		}
	}
	return latest
}

// Done reports whether every entry has been visited.
func (s *Search) Done() bool {
	return !slices.ContainsFunc(s.logs, func(log *backwards) bool { return !log.done() })
}

// Reached is the time back to which a search that has run, and is not done, has visited everything.
func (s *Search) Reached() time.Time { return s.latest().next() }
