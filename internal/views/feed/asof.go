package feed

import (
	"context"
	"sync"
	"time"

	"waypost/internal/logs/eventlog"
)

const (
	// appendDelay is the longest time from an event's timestamp to its place in a log: a command's deadline.
	appendDelay = 5 * time.Second
	// homeTimeout bounds a question to the region where a log is written.
	homeTimeout = time.Second
)

// Ends says where the logs ended at a time, by the regions where they are written. A mirror that is
// cut off cannot tell, since it looks like a region where nothing happens.
type Ends struct {
	asked     time.Time
	sequences map[logID]uint64
}

// AskEnds leaves out the regions that do not answer.
func (r *Reader) AskEnds(ctx context.Context) Ends {
	ends := Ends{asked: time.Now(), sequences: map[logID]uint64{}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, source := range r.sources() {
		asking.Go(func() {
			head, answered := r.homeHead(ctx, source)
			mu.Lock()
			defer mu.Unlock()
			if answered {
				ends.sequences[source.id()] = head.Sequence
			}
		})
	}
	asking.Wait()
	return ends
}

// Complete notes in a cursor which of the ends it has reached, for AsOf.
func (e Ends) Complete(cursor Cursor) Cursor {
	cursor = cursor.clone()
	for id, end := range e.sequences {
		if p := cursor.at(id); p.begun && p.after() >= end {
			cursor.places[id] = p.completeUntil(e.asked.Add(-appendDelay))
		}
	}
	return cursor
}

// AsOf gives, by region, the time before which all of its events lie before the cursor.
func (r *Reader) AsOf(cursor Cursor) map[string]time.Time {
	asOf := map[string]time.Time{}
	for _, source := range r.sources() {
		complete := cursor.at(source.id()).completeTime()
		if other, known := asOf[source.origin.Name]; !known || complete.Before(other) {
			asOf[source.origin.Name] = complete
		}
	}
	return asOf
}

// homeHead asks the region where a log is written, unless that is known to be out of reach.
func (r *Reader) homeHead(ctx context.Context, source source) (head eventlog.HeadInfo, answered bool) {
	if !source.origin.Hosted && !r.Control.Cursors.Of(source.origin.ID).Reachable() {
		return head, false
	}
	ctx, cancel := context.WithTimeout(ctx, homeTimeout)
	defer cancel()
	head, err := eventlog.Head(ctx, source.origin, source.log)
	return head, err == nil
}
