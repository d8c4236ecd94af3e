package webhooks

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// testingOwners is how many owners can have all their tests under way. The other queries always find a free worker.
	testingOwners = 32
	queriesAtOnce = 256
)

// listen takes consoles' questions about the webhooks of each region that is hosted here.
func (d *Dispatcher) listen() error {
	for _, origin := range d.Reader.Mesh.Origins {
		if !origin.Hosted {
			continue
		}
		server, err := rpc.Listen(origin.Conn, rpc.Webhooks, queriesAtOnce, d.Logger, d.answer)
		if err != nil {
			return err
		}
		d.servers = append(d.servers, server)
	}
	return nil
}

// answer trusts the console to have checked who may.
func (d *Dispatcher) answer(ctx context.Context, query *pb.WebhookQuery) (*pb.WebhookAnswer, error) {
	switch {
	case query.GetTest() != "":
		delivery, err := d.test(ctx, query.GetTest())
		return &pb.WebhookAnswer{Test: delivery}, err
	case query.GetDeliveriesOf() != "":
		progress, err := d.progressOf(ctx, query.GetDeliveriesOf())
		return &pb.WebhookAnswer{Deliveries: progress.GetDeliveries()}, err
	}
	if err := d.Allow.CheckURL(query.GetCheckUrl()); err != nil {
		return nil, problem.Invalid("url", "url cannot be called: %v", err)
	}
	answer := &pb.WebhookAnswer{Progress: map[string]*pb.WebhookProgress{}}
	for _, id := range query.GetProgressOf() {
		progress, err := d.progressOf(ctx, id)
		if err != nil {
			return nil, err
		}
		progress.Place = &pb.WebhookPlace{ChangeId: progress.GetPlace().GetChangeId()}
		progress.Deliveries = progress.Deliveries[max(len(progress.Deliveries)-1, 0):]
		answer.Progress[id] = progress
	}
	return answer, nil
}

// progressOf has the latest if this notifier runs the webhook, and otherwise what was last saved.
func (d *Dispatcher) progressOf(ctx context.Context, id string) (*pb.WebhookProgress, error) {
	if s := d.senderOf(id); s != nil {
		if progress, _ := s.progress.stored(); progress != nil {
			return progress, nil
		}
	}
	saved := new(pb.WebhookProgress)
	return saved, d.Bucket.Load(ctx, keyOf(id), saved)
}

func (d *Dispatcher) senderOf(id string) *sender {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.senders[id]
}

func (d *Dispatcher) test(ctx context.Context, id string) (*pb.Delivery, error) {
	leave, err := d.tests.Enter(ctx, rpc.Caller(ctx), 1)
	if err != nil {
		return nil, err
	}
	defer leave()
	d.control.Cursors.SyncWithin(ctx, time.Second) // A test often follows a change at once.
	webhook, found := d.control.Webhook(id)
	if !found {
		return nil, problem.NotFound("there is no such webhook")
	}
	if err := d.pay(ctx, webhook, 0); err != nil {
		return nil, err
	}
	tried, err := d.send(ctx, webhook, api.FeedEvent{
		ID: "test_" + strings.ToLower(rand.Text()), Type: api.WebhookTested, Timestamp: time.Now().UTC(),
		Data: api.WebhookTest{WebhookID: id, Owner: webhook.GetOwner()},
	})
	if err != nil {
		return nil, err
	}
	return tried.Delivery, nil
}
