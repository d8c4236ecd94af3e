package scanner

import (
	"context"
	"slices"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/views/feed"
	pb "waypost/proto"
)

// run is one spell of having the job. One goroutine gives turns of about a second each to the front, to the retries,
// and in rotation to one of the lanes or the clicked links. So a new link waits for a few turns, however much else does.
type run struct {
	*Scanner
	watch *feed.Watch

	front reading
	// taken counts each owner's destinations since the front was last at the logs' end.
	taken map[string]int
	lanes []*lane
	// rotation is the lane whose turn is next. The clicked links come after the last.
	rotation int
	rechecks queue
	retries  []*pb.ScanRetry
	origins  []uint32

	// probeAt is zero unless turns are paused. down is true if the service, and no destination, is known to be the cause.
	probeAt time.Time
	backoff time.Duration
	down    bool

	saved   *pb.ScanProgress
	savedAt time.Time
}

// work scans until ctx ends.
func (s *Scanner) work(ctx context.Context) {
	r := &run{Scanner: s, watch: s.Tail.Watch(feed.Filter{Types: changeTypes}), taken: map[string]int{}}
	defer r.watch.Close()
	keepTrying := func(step func(context.Context) error) bool {
		return retry.Forever(ctx, s.logger, "scan destinations", func() error {
			err := step(ctx)
			if err != nil && ctx.Err() == nil {
				s.noteError(err)
			}
			return err
		})
	}
	if !keepTrying(r.load) {
		return
	}
	for going := true; going; {
		going = keepTrying(r.step)
	}
	if err := r.save(context.WithoutCancel(ctx)); err != nil {
		s.logger.Warn("could not save the scanner's place, so some destinations will be checked again", "error", err)
	}
}

func (r *run) step(ctx context.Context) error {
	err := r.fillFront(ctx)
	r.report()
	if err != nil {
		return err
	}
	if err := r.saveIfDue(ctx); err != nil {
		return err
	}
	if !r.probeAt.IsZero() {
		if time.Now().After(r.probeAt) {
			r.probe(ctx)
		} else {
			retry.Pause(ctx, min(time.Until(r.probeAt), time.Second))
		}
		return nil
	}
	if r.isIdle() {
		r.awaitNews(ctx)
	}
	for _, next := range []func(context.Context) (*queue, error){r.frontQueue, r.dueRetries, r.nextInRotation} {
		q, err := next(ctx)
		if err == nil {
			err = r.turn(ctx, q)
		}
		if err != nil || !r.probeAt.IsZero() {
			return err
		}
	}
	return nil
}

func (r *run) isIdle() bool {
	return r.front.needsPage() && !r.front.page.More && len(r.lanes) == 0 &&
		len(r.rechecks.jobs) == 0 && r.clicked.count() == 0 && !slices.ContainsFunc(r.retries, isDue)
}

// awaitNews also returns each second, for the clicked links and the retries.
func (r *run) awaitNews(ctx context.Context) {
	timer := time.NewTimer(time.Second)
	defer timer.Stop()
	select {
	case <-r.watch.News:
	case <-timer.C:
	case <-ctx.Done():
	}
}

func (r *run) frontQueue(context.Context) (*queue, error) { return &r.front.queue, nil }

func (r *run) nextInRotation(ctx context.Context) (*queue, error) {
	r.lanes = slices.DeleteFunc(r.lanes, (*lane).isDone)
	if r.rotation < len(r.lanes) {
		l := r.lanes[r.rotation]
		r.rotation++
		return &l.queue, r.fillLane(ctx, l)
	}
	r.rotation = 0
	return &r.rechecks, r.fillRechecks(ctx)
}

// fillRechecks looks at a bounded number of clicked links, since many can be another region's.
func (r *run) fillRechecks(ctx context.Context) error {
	for range pageLimit.Events {
		key, found := r.clicked.first()
		if !found || r.rechecks.size() >= r.turnSize {
			break
		}
		j, err := r.jobOfLink(ctx, key)
		if err != nil {
			return err
		}
		r.clicked.drop()
		r.rechecks.add(j)
	}
	return nil
}
