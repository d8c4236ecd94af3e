// Package webhooks pushes the feed to receivers. Each webhook has a sender with a cursor of its own, so
// the logs are its only queue, and a receiver that is slow or dead holds up no other.
package webhooks

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/control"
	"waypost/internal/logs/rpc"
	"waypost/internal/views/controlview"
	"waypost/internal/views/feed"
	"waypost/notifier/internal/bucket"
	"waypost/notifier/internal/outbound"
	"waypost/notifier/internal/peers"
)

const (
	// reviewEvery finds what nothing announces: keepers and owners who lose or regain their rights.
	reviewEvery = 500 * time.Millisecond
	// readingOwners is how many owners' webhooks can read the logs at once, when they are behind the tail.
	readingOwners = 4
	// largeOwners is how many owners can have all their large events under way at once.
	largeOwners = 4
)

// Config describes a dispatcher.
type Config struct {
	Reader  *feed.Reader
	Tail    *feed.Tail
	Jobs    *peers.Peers
	Bucket  *bucket.Bucket
	Allow   outbound.Guard
	Version string
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Budgets *budget.Budgets
}

// Dispatcher runs a sender for each webhook that is this notifier's.
type Dispatcher struct {
	Config
	control *controlview.View
	client  *outbound.Client
	metrics *metrics
	servers []*rpc.Server

	reads               *budget.Reads
	rate                *budget.Rate
	lanes, large, tests *budget.Queue

	// watches has one for each of the region's webhooks that is not paused, so that the tail is ready for a takeover.
	watches map[string]*watch

	mu      sync.Mutex
	senders map[string]*sender
}

// watch is the tail's for one state of a webhook.
type watch struct {
	*feed.Watch
	changeID string
}

// New makes a dispatcher. Consoles' questions wait until Run.
func New(config Config) (*Dispatcher, error) {
	b := config.Budgets
	d := &Dispatcher{
		Config: config, control: config.Reader.Control, client: outbound.New(config.Allow, config.Version),
		reads: b.Reads(b.Rate(budget.ReadTime, 5*time.Second), readingOwners),
		rate:  b.Rate(budget.DeliveryRate, time.Second),
		lanes: b.Queue(budget.Deliveries, budget.EveryOwner, 0),
		large: b.Queue(budget.LargeDeliveries, largeOwners, budget.WaitingReads),
		tests: b.Queue(budget.WebhookTests, testingOwners, 0),

		watches: map[string]*watch{}, senders: map[string]*sender{},
	}
	d.metrics = newMetrics(config.Metrics, d.running)
	return d, d.listen()
}

// Run delivers until ctx ends, and then saves how far each webhook has come.
func (d *Dispatcher) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, server := range d.servers {
		group.Go(func() error { return server.Run(ctx) })
	}
	group.Go(func() error { return d.keepSaving(ctx) })
	ticker := time.NewTicker(reviewEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		d.review(ctx)
		select {
		case <-d.control.WebhooksChanged():
		case <-d.Jobs.Changed:
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	d.stop(ctx, d.running())
	return group.Wait()
}

func filterOf(webhook control.Webhook) feed.Filter {
	if webhook.GetEveryOwner() {
		return feed.Filter{Types: webhook.GetTypes()}
	}
	return feed.Filter{Owner: webhook.GetOwner(), Types: webhook.GetTypes()}
}

// review brings the senders in line with the control state. A webhook that has changed gets a new one.
func (d *Dispatcher) review(ctx context.Context) {
	active := map[string]control.Webhook{}
	for _, webhook := range d.control.Webhooks("") {
		home := d.Reader.Mesh.Origin(webhook.GetHome())
		if home != nil && home.Hosted && d.control.Ready() == nil && d.control.WhyPaused(webhook) == "" {
			active[webhook.GetId()] = webhook
		}
	}
	d.stop(ctx, slices.DeleteFunc(d.running(), func(s *sender) bool {
		return active[s.id()].ChangeID == s.webhook.ChangeID && d.Jobs.Has(s.id())
	}))
	d.renewWatches(active)
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, webhook := range active {
		if d.senders[id] == nil && d.Jobs.Has(id) {
			d.senders[id] = d.start(ctx, webhook, d.watches[id].Watch)
		}
	}
}

// renewWatches opens before it closes, so that the tail keeps an owner's events through a change.
func (d *Dispatcher) renewWatches(active map[string]control.Webhook) {
	var outdated []*watch
	for id, w := range d.watches {
		if active[id].ChangeID != w.changeID {
			outdated = append(outdated, w)
			delete(d.watches, id)
		}
	}
	for id, webhook := range active {
		if d.watches[id] == nil {
			d.watches[id] = &watch{d.Tail.Watch(filterOf(webhook)), webhook.ChangeID}
		}
	}
	for _, w := range outdated {
		w.Close()
	}
}

// stop ends senders and saves their progress, from which their successors start.
func (d *Dispatcher) stop(ctx context.Context, senders []*sender) {
	for _, s := range senders {
		s.cancel()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	var saving errgroup.Group
	saving.SetLimit(16)
	for _, s := range senders {
		saving.Go(func() error {
			<-s.done
			return s.saveLast(ctx)
		})
	}
	if err := saving.Wait(); err != nil {
		d.Logger.Warn("could not save a webhook's progress, so some events will be delivered again", "error", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range senders {
		delete(d.senders, s.id())
	}
}

func (d *Dispatcher) running() []*sender {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.senders))
}
