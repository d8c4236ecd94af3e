package scanner

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/views/feed"
	pb "waypost/proto"
)

const (
	// saveEvery is how much work a crash repeats.
	saveEvery = 5 * time.Second
	// refreshEvery keeps an idle scanner's progress from expiring in the bucket.
	refreshEvery = 24 * time.Hour
)

// jobName is also the key of the progress.
func (s *Scanner) jobName() string { return "scan." + s.service.name() }

// load goes on from the saved progress. Without any, the front begins at the logs' end, and lanes go through all before it.
// An origin that has moved here gets such a lane too, since nothing tells how far its last host had come.
func (r *run) load(ctx context.Context) error {
	stored := new(pb.ScanProgress)
	if err := r.Bucket.Load(ctx, r.jobName(), stored); err != nil {
		return err
	}
	var front feed.Cursor
	var err error
	if stored.GetFront() == nil {
		front, err = r.Reader.End(ctx)
	} else {
		front, err = r.Reader.Check(ctx, feed.CursorOf(stored.GetFront()), feed.Filter{Types: changeTypes})
	}
	if err != nil {
		return err
	}
	r.front, r.retries = readingFrom(front), stored.GetRetries()
	for _, l := range stored.GetLanes() {
		// An owner's lane that had ended but for its last jobs runs on now, and covers a later one.
		if r.hosts(l.GetOrigin()) && !r.hasLane(l.GetOrigin(), l.GetOwner()) {
			loaded := &lane{reading: readingFrom(feed.CursorOf(l.GetCursor())), origin: l.GetOrigin(), owner: l.GetOwner(), until: feed.CursorOf(l.GetUntil())}
			loaded.reached = timeOf(l.GetReached())
			r.lanes = append(r.lanes, loaded)
		}
	}
	for _, origin := range r.Reader.Mesh.Origins {
		if !origin.Hosted {
			continue
		}
		r.origins = append(r.origins, origin.ID)
		if !slices.Contains(stored.GetOrigins(), origin.ID) {
			r.lanes = append(r.lanes, &lane{reading: readingFrom(feed.Cursor{}), origin: origin.ID, until: front})
		}
	}
	return nil
}

func (r *run) saveIfDue(ctx context.Context) error {
	if time.Since(r.savedAt) < saveEvery {
		return nil
	}
	return r.save(ctx)
}

// save writes all of the progress as one value. So if two notifiers overlap, either's skips nothing.
func (r *run) save(ctx context.Context) error {
	progress := &pb.ScanProgress{Front: r.front.cursor().Proto(), Retries: r.retries, Origins: r.origins}
	for _, l := range r.lanes {
		if l.isDone() {
			continue
		}
		progress.Lanes = append(progress.Lanes, &pb.ScanLane{
			Origin: l.origin, Owner: l.owner, Cursor: l.cursor().Proto(), Until: l.until.Proto(), Reached: timestampOf(l.reached),
		})
	}
	if proto.Equal(progress, r.saved) && time.Since(r.savedAt) < refreshEvery {
		return nil
	}
	if err := r.Bucket.Save(ctx, r.jobName(), progress); err != nil {
		return err
	}
	r.saved, r.savedAt = proto.CloneOf(progress), time.Now()
	return nil
}

// timestampOf and timeOf map the zero time to an absent one.
func timestampOf(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
