package webhooks

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/control"
	"waypost/internal/views/feed"
	pb "waypost/proto"
)

const (
	keptDeliveries = 25

	shortestBackOff = 100 * time.Millisecond
	longestBackOff  = time.Hour
	giveUpAfter     = 24 * time.Hour
)

// backOff is the pause before the next attempt. It follows from how long the event has been failing, so that it
// outlasts a restart. Each is about half as long again as the one before, and a receiver can ask for more.
func backOff(failingFor, retryAfter time.Duration) time.Duration {
	pause := min(max(failingFor/2, shortestBackOff), longestBackOff)
	pause -= rand.N(pause / 5) // Many webhooks of one receiver should not return together.
	return max(pause, min(retryAfter, giveUpAfter))
}

// progress is how far a sender has come. It is safe for concurrent use.
type progress struct {
	mu sync.Mutex
	// loaded is false until the sender knows where it starts.
	loaded            bool
	startID, changeID string
	at                feed.Cursor
	movedAt           time.Time

	failingSince, nextAttemptAt time.Time
	failure                     string
	deliveries                  []*pb.Delivery
	// changes counts them, and saved is that count at the last save.
	changes, saved uint64
}

// resume starts from the latest that is known of a webhook: what a notifier has saved, its note in the control log, or its start.
func (p *progress) resume(webhook control.Webhook, saved *pb.WebhookProgress) {
	latest := &pb.WebhookPlace{Cursor: webhook.GetStart()}
	places := []*pb.WebhookPlace{saved.GetPlace()}
	if webhook.Note.GetPaused() == "" { // Resuming makes a pause's place the start.
		places = append(places, webhook.Note.GetPlace())
	}
	for _, known := range places {
		if known.GetStartId() == webhook.GetStartId() && known.GetAt().AsTime().After(latest.GetAt().AsTime()) {
			latest = known
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loaded, p.startID, p.changeID = true, webhook.GetStartId(), webhook.ChangeID
	p.at, p.movedAt = feed.CursorOf(latest.GetCursor()), latest.GetAt().AsTime()
	p.deliveries = saved.GetDeliveries()
	// A change of the webhook gives its receiver a fresh start.
	if saved.GetFailingSince() != nil && saved.GetPlace().GetChangeId() == webhook.ChangeID {
		p.failingSince, p.nextAttemptAt, p.failure = saved.GetFailingSince().AsTime(), saved.GetNextAttemptAt().AsTime(), saved.GetFailure()
	}
}

func (p *progress) cursor() feed.Cursor {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}

func (p *progress) nextAttempt() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.nextAttemptAt
}

func (p *progress) moveTo(cursor feed.Cursor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !cursor.Equal(p.at) {
		p.movedAt = time.Now()
		p.changes++
	}
	p.at = cursor // An equal one can have been checked since.
}

// recover notes that no event which has failed is left.
func (p *progress) recover() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.failingSince.IsZero() {
		p.failingSince, p.nextAttemptAt, p.failure = time.Time{}, time.Time{}, ""
		p.changes++
	}
}

// fail plans the next attempt, and says for how long the oldest event has been failing.
func (p *progress) fail(failed *attempt, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failingSince.IsZero() {
		p.failingSince = now
	}
	failingFor := now.Sub(p.failingSince)
	p.nextAttemptAt, p.failure = now.Add(backOff(failingFor, failed.retryAfter)), failed.GetError()
	p.changes++
	return failingFor
}

func (p *progress) record(delivery *pb.Delivery) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deliveries = append(p.deliveries[max(len(p.deliveries)+1-keptDeliveries, 0):], delivery)
	p.changes++
}

// stored gives the progress in its stored form, or nil before it is loaded. It also gives the count for markSaved.
func (p *progress) stored() (*pb.WebhookProgress, uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.loaded {
		return nil, 0
	}
	stored := &pb.WebhookProgress{
		Place:      &pb.WebhookPlace{Cursor: p.at.Proto(), StartId: p.startID, ChangeId: p.changeID, At: timestamppb.New(p.movedAt)},
		Deliveries: slices.Clone(p.deliveries),
	}
	if !p.failingSince.IsZero() {
		stored.FailingSince, stored.NextAttemptAt, stored.Failure = timestamppb.New(p.failingSince), timestamppb.New(p.nextAttemptAt), p.failure
	}
	return stored, p.changes
}

func (p *progress) isSaved() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.saved == p.changes
}

func (p *progress) markSaved(changes uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.saved = changes
}

func (p *progress) isFailing() bool { return !p.nextAttempt().IsZero() }
