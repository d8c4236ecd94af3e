// Package past finds in a link's history what its stats need: the edits within a range, and when each
// split last changed. It reads backwards and within a bound, so a huge history costs no more than a long one.
// It also finds the version to which an undo takes a link.
package past

import (
	"context"
	"errors"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// One reader reads about this much at most.
const (
	maxVersions = 2000
	maxBytes    = 8 << 20
)

// Most walks end within a few versions, so pages start small and double.
const firstPage, largestPage = 8, 256

var (
	errTooLong = errors.New("the history is too long to read")
	errGap     = errors.New("the history lacks a version")
)

// History is implemented by linkview.View.
type History interface {
	// History lists a link's events after a version, oldest first, up to current. Large events can cut the list short.
	History(ctx context.Context, current *pb.LinkEvent, afterVersion uint64, limit int) ([]*pb.LinkEvent, error)
}

// reader counts what one question has cost.
type reader struct {
	history         History
	versions, bytes int
	// unbounded is for a history that charges its caller for each read.
	unbounded bool
}

func (r *reader) read(ctx context.Context, current *pb.LinkEvent, afterVersion uint64, limit int) ([]*pb.LinkEvent, error) {
	if !r.unbounded && (r.versions >= maxVersions || r.bytes >= maxBytes) {
		return nil, errTooLong
	}
	events, err := r.history.History(ctx, current, afterVersion, limit)
	if err != nil {
		return nil, err
	}
	if len(events) == 0 {
		return nil, errGap
	}
	r.versions += len(events)
	for _, event := range events {
		r.bytes += proto.Size(event)
	}
	return events, nil
}

// before yields the events before one, the newest first. If it cannot reach the first, it ends with an error.
func (r *reader) before(ctx context.Context, newer *pb.LinkEvent) iter.Seq2[*pb.LinkEvent, error] {
	return func(yield func(*pb.LinkEvent, error) bool) {
		for size := firstPage; newer.GetVersion() > 1; size = min(2*size, largestPage) {
			page, err := r.pageBefore(ctx, newer, size)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, event := range slices.Backward(page) {
				if !yield(event, nil) {
					return
				}
			}
			newer = page[0]
		}
	}
}

// pageBefore reads up to size events that end just before newer, oldest first.
func (r *reader) pageBefore(ctx context.Context, newer *pb.LinkEvent, size int) ([]*pb.LinkEvent, error) {
	last := newer.GetVersion() - 1
	fitting := max(linkstore.RangeBytes/2/proto.Size(newer), 1)
	for size = min(size, fitting, int(last)); size > 0; size /= 2 {
		page, err := r.read(ctx, newer, last-uint64(size), size)
		if err != nil {
			return nil, err
		}
		if page[len(page)-1].GetVersion() == last {
			return page, nil
		}
	}
	return nil, errGap
}
