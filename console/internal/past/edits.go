package past

import (
	"context"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// maxEdits is more marks than a chart has room for.
const maxEdits = 100

// Edits lists a link's latest changes in [from, to), oldest first. whole is false if there may be more,
// also when the history cannot be read.
func Edits(ctx context.Context, history History, current *pb.LinkEvent, from, to time.Time) (edits []api.EditMark, whole bool) {
	if link.Erased(current) {
		return nil, true
	}
	r := &reader{history: history}
	newer, err := r.lastBefore(ctx, current, to)
	if err != nil {
		return nil, false
	}
	whole = true
	for older, err := range r.before(ctx, newer) {
		at := newer.GetAt().AsTime()
		if at.Before(from) {
			break
		}
		if err != nil || len(edits) == maxEdits {
			whole = false
			break
		}
		edits = append(edits, api.EditMark{
			At: at.In(from.Location()), Version: newer.GetVersion(), Change: api.ChangeName(newer), Fields: ChangedFields(older, newer),
		})
		newer = older
	}
	slices.Reverse(edits)
	return edits, whole
}

// lastBefore finds the newest event before a time by bisection. It is nil if there is none.
func (r *reader) lastBefore(ctx context.Context, current *pb.LinkEvent, to time.Time) (*pb.LinkEvent, error) {
	if current.GetAt().AsTime().Before(to) {
		return current, nil
	}
	var found *pb.LinkEvent
	for low, high := uint64(1), current.GetVersion(); low < high; {
		middle := (low + high) / 2
		events, err := r.read(ctx, current, middle-1, 1)
		if err != nil {
			return nil, err
		}
		if events[0].GetAt().AsTime().Before(to) {
			found = events[0]
			low = middle + 1
		} else {
			high = middle
		}
	}
	return found, nil
}

// ChangedFields cuts each change's path down to its field: rules[0].long_url is a change of rules.
func ChangedFields(older, newer *pb.LinkEvent) []string {
	fields := []string{}
	for _, change := range api.Changes(older, newer) {
		field, _, _ := strings.Cut(change.Field, ".")
		field, _, _ = strings.Cut(field, "[")
		fields = append(fields, field)
	}
	return slices.Compact(fields)
}
