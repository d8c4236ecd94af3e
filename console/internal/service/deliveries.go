package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// progressTimeout is short, since a list does without a region that is slow to answer.
	progressTimeout = 1500 * time.Millisecond
	// testTimeout outlasts a receiver that hangs.
	testTimeout = 15 * time.Second
)

// Deliveries lists a webhook's latest attempts.
func (s *Service) Deliveries(ctx context.Context, who access.Principal, name api.WebhookParams) (api.DeliveryList, error) {
	webhook, err := s.findWebhook(ctx, who, access.ListWebhooks, name)
	if err != nil {
		return api.DeliveryList{}, err
	}
	answer, err := s.askNotifier(ctx, who, webhook.GetHome(), progressTimeout, &pb.WebhookQuery{DeliveriesOf: name.ID})
	if err != nil {
		return api.DeliveryList{}, s.explainSilence(webhook, err)
	}
	list := api.DeliveryList{Deliveries: []api.Delivery{}}
	for _, delivery := range slices.Backward(answer.GetDeliveries()) {
		list.Deliveries = append(list.Deliveries, s.deliveryOf(delivery))
	}
	return list, nil
}

// TestWebhook sends one test event, also to a webhook that is paused, and says how that went.
func (s *Service) TestWebhook(ctx context.Context, who access.Principal, name api.WebhookParams) (api.Delivery, error) {
	webhook, err := s.findWebhook(ctx, who, access.KeepWebhook, name)
	if err != nil {
		return api.Delivery{}, err
	}
	answer, err := s.askNotifier(ctx, who, webhook.GetHome(), testTimeout, &pb.WebhookQuery{Test: name.ID})
	if err != nil {
		return api.Delivery{}, s.explainSilence(webhook, err)
	}
	return s.deliveryOf(answer.GetTest()), nil
}

func (s *Service) askNotifier(ctx context.Context, who access.Principal, home uint32, timeout time.Duration, query *pb.WebhookQuery) (*pb.WebhookAnswer, error) {
	origin := s.mesh.Origin(home)
	if origin == nil || !origin.Hosted && !s.control.Cursors.Of(home).Reachable() {
		return nil, rpc.ErrNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer := new(pb.WebhookAnswer)
	return answer, rpc.Ask(ctx, origin.Conn, rpc.Webhooks, who.Owner, query, answer)
}

func (s *Service) explainSilence(webhook control.Webhook, err error) error {
	if errors.Is(err, rpc.ErrNoAnswer) {
		return problem.Unavailable("%s; try again", s.silenceOf(webhook))
	}
	return err
}

func (s *Service) silenceOf(webhook control.Webhook) string {
	return fmt.Sprintf("no notifier answered in region %s", s.deliveringRegion(webhook))
}

// deliveringRegion is the webhook's home, or the region that has taken over from it.
func (s *Service) deliveringRegion(webhook control.Webhook) string {
	if home := s.mesh.Origin(webhook.GetHome()); home != nil {
		return s.mesh.RegionName(home.Host)
	}
	return s.mesh.RegionName(webhook.GetHome())
}

// webhooksOf describes webhooks, with what their regions' notifiers know.
func (s *Service) webhooksOf(ctx context.Context, who access.Principal, webhooks []control.Webhook) []api.Webhook {
	byHome := map[uint32][]string{}
	for _, webhook := range webhooks {
		byHome[webhook.GetHome()] = append(byHome[webhook.GetHome()], webhook.GetId())
	}
	answers := map[uint32]*pb.WebhookAnswer{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for home, ids := range byHome {
		asking.Go(func() {
			answer, err := s.askNotifier(ctx, who, home, progressTimeout, &pb.WebhookQuery{ProgressOf: ids})
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[home] = answer
			}
		})
	}
	asking.Wait()
	shown := make([]api.Webhook, len(webhooks))
	for i, webhook := range webhooks {
		shown[i] = s.webhookOf(webhook, answers[webhook.GetHome()])
	}
	return shown
}

// webhookOf takes a nil answer for a region that gave none.
func (s *Service) webhookOf(webhook control.Webhook, answer *pb.WebhookAnswer) api.Webhook {
	shown := api.Webhook{
		ID: webhook.GetId(), Name: webhook.GetName(), Owner: webhook.GetOwner(), EveryOwner: webhook.GetEveryOwner(),
		URL: webhook.GetUrl(), Types: append([]string{}, webhook.GetTypes()...), Format: webhook.GetFormat(),
		Region: s.deliveringRegion(webhook), CreatedAt: webhook.GetCreatedAt().AsTime(),
		KeeperID: access.ActorID(webhook.Keeper), KeeperName: s.control.NameOf(webhook.Keeper),
		State: api.WebhookActive, Reason: s.control.WhyPaused(webhook),
	}
	if until := webhook.GetFormerSecretUntil().AsTime(); until.After(time.Now()) {
		shown.FormerSecretUntil = &until
	}
	progress := answer.GetProgress()[webhook.GetId()]
	if last := progress.GetDeliveries(); len(last) > 0 {
		shown.LastDelivery = new(s.deliveryOf(last[0]))
	}
	switch {
	case shown.Reason != "":
		shown.State, shown.Paused = api.WebhookPaused, true
	case answer == nil:
		shown.State, shown.Reason = api.WebhookUnknown, s.silenceOf(webhook)
	case progress.GetFailingSince() != nil && progress.GetPlace().GetChangeId() == webhook.ChangeID:
		shown.State, shown.Reason = api.WebhookFailing, progress.GetFailure()
		shown.FailingSince, shown.NextAttemptAt = api.TimeOf(progress.GetFailingSince()), api.TimeOf(progress.GetNextAttemptAt())
	}
	return shown
}

func (s *Service) deliveryOf(delivery *pb.Delivery) api.Delivery {
	shown := api.Delivery{
		EventID: delivery.GetEventId(), Type: delivery.GetType(), Timestamp: delivery.GetEventAt().AsTime(),
		At: delivery.GetAt().AsTime(), TookMS: int(delivery.GetTookMs()),
		Delivered: delivery.GetError() == "", Status: int(delivery.GetStatus()), Error: delivery.GetError(),
	}
	if delivery.GetKey() != nil {
		shown.Link = new(s.CodeOf(link.KeyOf(delivery.GetKey())))
	}
	return shown
}
