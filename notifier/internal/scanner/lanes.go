package scanner

import (
	"context"
	"slices"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/views/feed"
	pb "waypost/proto"
)

const (
	// allowance is how many destinations an owner can have checked by a front that is behind. Then they get a lane.
	allowance = 32
	// maxOwnerLanes bounds the pages in memory. With that many, further owners wait in the front.
	maxOwnerLanes = 32
	// maxCountedOwners bounds the record of allowances.
	maxCountedOwners = 10_000
	// frontPatience is how long the front passes over changes that need no call, before the others have a turn.
	frontPatience = 5 * time.Second
)

var (
	changeTypes = []string{api.LinkCreated, api.LinkUpdated, api.LinkRestored}
	pageLimit   = feed.Limit{Events: 1024, Bytes: 256 << 10}
)

// reading goes through the feed a page at a time, and queues jobs on its way.
type reading struct {
	queue
	page feed.Page
	// next is the first event of the page that has not been looked at.
	next int
	// reached is the time of the last one that has.
	reached time.Time
}

// readingFrom has an empty page, which ends at the cursor.
func readingFrom(cursor feed.Cursor) reading {
	return reading{page: feed.Page{Next: cursor, More: true}}
}

// cursor is before the first change that is not checked.
func (r *reading) cursor() feed.Cursor {
	if len(r.jobs) > 0 {
		return r.page.After(r.jobs[0].event)
	}
	return r.page.After(r.next)
}

// waitingSince is about the time of that change, or zero if there is none.
func (r *reading) waitingSince() time.Time {
	switch {
	case len(r.jobs) > 0:
		return r.page.Events[r.jobs[0].event].At
	case r.next < len(r.page.Events):
		return r.page.Events[r.next].At
	case r.page.More:
		return r.reached
	}
	return time.Time{}
}

func (r *reading) needsPage() bool { return len(r.jobs) == 0 && r.next == len(r.page.Events) }

// lookAtPage queues jobs until there are enough for a turn. jobOf can give nil.
func (r *reading) lookAtPage(enough int, jobOf func(*feed.Event, *pb.LinkEvent) (*job, error)) error {
	for ; r.next < len(r.page.Events) && r.size() < enough; r.next++ {
		event := r.page.Events[r.next]
		j, err := jobOf(event, event.Record.(*pb.LinkEvent))
		if err != nil {
			return err
		}
		if j != nil {
			j.event = r.next
			r.add(j)
		}
		r.reached = event.At
	}
	return nil
}

// lane reads changes of one origin that the front has passed over: one owner's, or all from before scanning began.
type lane struct {
	reading
	origin uint32
	// owner is empty for the earlier links, which end at until. An owner's lane ends at the front.
	owner string
	until feed.Cursor
	// ended is true once nothing is left of it but its jobs.
	ended bool
}

// fillFront queues the newest changes. It hands an owner who has many over to a lane, and so stays near the logs' end.
func (r *run) fillFront(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < frontPatience; {
		if r.front.needsPage() {
			if err := r.readFront(ctx); err != nil {
				return err
			}
		}
		err := r.front.lookAtPage(r.turnSize, func(event *feed.Event, change *pb.LinkEvent) (*job, error) { return r.frontJob(ctx, event, change) })
		if err != nil || len(r.front.jobs) > 0 || !r.front.page.More {
			return err
		}
	}
	return nil
}

func (r *run) readFront(ctx context.Context) error {
	if !r.front.page.More || len(r.taken) >= maxCountedOwners {
		clear(r.taken)
	}
	page, inTail := r.watch.Read(r.front.page.Next, pageLimit)
	if !inTail {
		var err error
		page, err = r.Reader.Read(ctx, r.front.page.Next, feed.Filter{Types: changeTypes}, pageLimit)
		if err != nil {
			return err
		}
	}
	r.front.page, r.front.next = page, 0
	return nil
}

func (r *run) frontJob(ctx context.Context, event *feed.Event, change *pb.LinkEvent) (*job, error) {
	origin, owner := change.GetOrigin(), change.GetOwner()
	if !r.hosts(origin) || r.hasLane(origin, owner) {
		return nil, nil
	}
	j, err := r.jobOfChange(ctx, change)
	if err != nil || len(j.destinations) == 0 {
		return nil, err
	}
	r.taken[owner] += len(j.destinations)
	if r.taken[owner] > allowance && r.ownerLanes() < maxOwnerLanes {
		opened := &lane{reading: readingFrom(r.front.page.After(r.front.next)), origin: origin, owner: owner}
		opened.reached = event.At
		r.lanes = append(r.lanes, opened)
		return nil, nil
	}
	j.changedAt = event.At
	return j, nil
}

func (r *run) hasLane(origin uint32, owner string) bool {
	return slices.ContainsFunc(r.lanes, func(l *lane) bool { return l.origin == origin && l.owner == owner && !l.ended })
}

func (r *run) ownerLanes() (count int) {
	for _, l := range r.lanes {
		if l.owner != "" {
			count++
		}
	}
	return count
}

// fillLane queues a lane's next changes, and finds its end.
func (r *run) fillLane(ctx context.Context, l *lane) error {
	if l.ended {
		return nil
	}
	// Only a page that is newer than the front's last step can show that the front has left nothing more.
	isNew := l.needsPage()
	if isNew {
		page, err := r.Reader.Read(ctx, l.page.Next, feed.Filter{Owner: l.owner, Types: changeTypes}, pageLimit)
		if err != nil {
			return err
		}
		l.page, l.next = page, 0
	}
	end := l.until
	if l.owner != "" {
		end = r.front.page.After(r.front.next)
	}
	err := l.lookAtPage(r.turnSize, func(event *feed.Event, change *pb.LinkEvent) (*job, error) {
		switch {
		case l.ended || change.GetOrigin() != l.origin:
			return nil, nil
		case !end.Passed(event):
			l.ended = true
			return nil, nil
		case l.owner == "" && event.At.Before(r.Since):
			return nil, nil
		}
		j, err := r.jobOfChange(ctx, change)
		if err == nil && l.owner != "" {
			j.changedAt = event.At
		}
		return j, err
	})
	l.ended = l.ended || isNew && !l.page.More && l.next == len(l.page.Events)
	return err
}

func (l *lane) isDone() bool { return l.ended && len(l.jobs) == 0 }
