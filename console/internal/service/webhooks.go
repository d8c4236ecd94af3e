package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// CreateWebhook has this region deliver the events from now on.
func (s *Service) CreateWebhook(ctx context.Context, who access.Principal, in api.NewWebhook) (api.WebhookWithSecret, error) {
	if err := s.checkReceiver(ctx, who, s.mesh.Local.ID, in.URL); err != nil {
		return api.WebhookWithSecret{}, err
	}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	start, err := s.feed.End(reading)
	if err != nil {
		return api.WebhookWithSecret{}, err
	}
	values := &pb.Webhook{
		Owner: in.Owner, EveryOwner: in.EveryOwner, Name: in.Name, Url: in.URL, Types: in.Types, Format: in.Format, Start: start.Proto(),
	}
	return s.setWebhook(ctx, who, values)
}

// EditWebhook changes the named fields.
func (s *Service) EditWebhook(ctx context.Context, who access.Principal, name api.WebhookParams, edit api.WebhookEdit, fields []string) (api.Webhook, error) {
	current, err := s.findWebhook(ctx, who, access.KeepWebhook, name)
	if err != nil {
		return api.Webhook{}, err
	}
	if edit.Paused == nil && slices.Contains(fields, "paused") { // Clearing it would resume.
		return api.Webhook{}, problem.Invalid("paused", "paused must be true or false, or left out")
	}
	if edit.URL != nil {
		if err := s.checkReceiver(ctx, who, current.GetHome(), *edit.URL); err != nil {
			return api.Webhook{}, err
		}
	}
	values := &pb.Webhook{
		Id: name.ID, Url: parse.Value(edit.URL), Types: edit.Types, Name: parse.Value(edit.Name), Format: parse.Value(edit.Format), Paused: parse.Value(edit.Paused),
	}
	changed, err := s.setWebhook(ctx, who, values, fields...)
	return changed.Webhook, err
}

// RotateWebhookSecret gives a webhook a new secret. The one before it also signs for a day.
func (s *Service) RotateWebhookSecret(ctx context.Context, who access.Principal, name api.WebhookParams) (api.WebhookWithSecret, error) {
	if _, err := s.findWebhook(ctx, who, access.KeepWebhook, name); err != nil {
		return api.WebhookWithSecret{}, err
	}
	return s.setWebhook(ctx, who, &pb.Webhook{Id: name.ID}, "secret")
}

// ReplayWebhook has a webhook go on from a time.
func (s *Service) ReplayWebhook(ctx context.Context, who access.Principal, name api.WebhookParams, in api.Replay) (api.Webhook, error) {
	if _, err := s.findWebhook(ctx, who, access.KeepWebhook, name); err != nil {
		return api.Webhook{}, err
	}
	if err := checkSince(in.Since); err != nil {
		return api.Webhook{}, err
	}
	values := &pb.Webhook{Id: name.ID}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := s.reads.turns.Do(reading, who.Owner, func() error {
		start, err := s.feed.Seek(reading, in.Since)
		values.Start = start.Proto()
		return err
	})
	if err != nil {
		return api.Webhook{}, err
	}
	changed, err := s.setWebhook(ctx, who, values, "start")
	return changed.Webhook, err
}

// DeleteWebhook ends a webhook.
func (s *Service) DeleteWebhook(ctx context.Context, who access.Principal, name api.WebhookParams) error {
	if _, err := s.findWebhook(ctx, who, access.DeleteWebhook, name); err != nil {
		return err
	}
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_DeleteWebhook{DeleteWebhook: &pb.WebhookEnd{Id: name.ID}}})
}

// Webhook describes one webhook.
func (s *Service) Webhook(ctx context.Context, who access.Principal, name api.WebhookParams) (api.Webhook, error) {
	webhook, err := s.findWebhook(ctx, who, access.ListWebhooks, name)
	if err != nil {
		return api.Webhook{}, err
	}
	return s.webhooksOf(ctx, who, []control.Webhook{webhook})[0], nil
}

// Webhooks lists the webhooks of an owner, or for an admin everyone's.
func (s *Service) Webhooks(ctx context.Context, who access.Principal, in api.WebhookListParams) (api.WebhookList, error) {
	if err := access.Check(who, access.ListWebhooks, access.Resource{Owner: in.Owner}); err != nil {
		return api.WebhookList{}, err
	}
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.WebhookList{}, err
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return api.WebhookList{}, err
	}
	defer cancel()
	webhooks := slices.DeleteFunc(s.control.Webhooks(owner), func(webhook control.Webhook) bool {
		return !access.May(who, access.ListWebhooks, webhook.Resource())
	})
	return api.WebhookList{Webhooks: s.webhooksOf(ctx, who, within(webhooks, in.RangeParams)), Total: len(webhooks)}, nil
}

func (s *Service) setWebhook(ctx context.Context, who access.Principal, values *pb.Webhook, fields ...string) (api.WebhookWithSecret, error) {
	command := &pb.Command{Action: &pb.Command_SetWebhook{SetWebhook: &pb.SetWebhook{Values: values, Fields: fields}}}
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, command)
	if err != nil {
		return api.WebhookWithSecret{}, err
	}
	webhook := control.WebhookSetBy(result.GetControl())
	return api.WebhookWithSecret{
		Webhook: s.webhooksOf(ctx, who, []control.Webhook{webhook})[0], Secret: s.control.WebhookSecrets(webhook, time.Now())[0],
	}, nil
}

// findWebhook reports another owner's webhook as missing.
func (s *Service) findWebhook(ctx context.Context, who access.Principal, action access.Action, name api.WebhookParams) (control.Webhook, error) {
	if err := access.Check(who, action, access.Resource{}); err != nil {
		return control.Webhook{}, err
	}
	webhook, found, err := s.control.AwaitWebhook(ctx, name.ID)
	if err == nil && (!found || !access.May(who, action, webhook.Resource())) {
		return control.Webhook{}, problem.NotFound("there is no such webhook")
	}
	return webhook, err
}

// checkReceiver refuses a URL that the region's notifiers would never call. If none answers it lets the URL pass,
// since they check each address as they dial it.
func (s *Service) checkReceiver(ctx context.Context, who access.Principal, home uint32, url string) error {
	_, err := s.askNotifier(ctx, who, home, progressTimeout, &pb.WebhookQuery{CheckUrl: url})
	if errors.Is(err, rpc.ErrNoAnswer) {
		return nil
	}
	return err
}
