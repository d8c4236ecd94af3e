package decide

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxWebhooks         = 1000
	maxWebhookNameBytes = 64
	maxWebhookURLBytes  = 2048
	// secretOverlap is how long a receiver has to take up a new secret.
	secretOverlap = 24 * time.Hour
)

var errNoWebhook = problem.NotFound("there is no such webhook")

// webhookState is the part of Accounts that decisions about webhooks read.
type webhookState interface {
	Webhook(id string) (control.Webhook, bool)
	Webhooks(owner string) []control.Webhook
	WhyNeedsResuming(control.Webhook) string
}

func (c Context) webhookEvent(state Accounts, event *pb.ControlEvent) (*pb.ControlEvent, error) {
	if note := c.Command.GetNoteWebhook(); note != nil {
		if _, found := state.Webhook(note.GetId()); !found {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_WebhookNoted{WebhookNoted: note}
		return event, nil
	}
	if end := c.Command.GetDeleteWebhook(); end != nil {
		webhook, found := state.Webhook(end.GetId())
		if !found || !access.May(c.Principal, access.DeleteWebhook, webhook.Resource()) {
			return nil, errNoWebhook
		}
		event.Change = &pb.ControlEvent_WebhookDeleted{WebhookDeleted: &pb.WebhookEnd{Id: webhook.GetId(), Owner: webhook.GetOwner()}}
		return event, nil
	}
	decide := c.changedWebhook
	if c.Command.GetSetWebhook().GetValues().GetId() == "" {
		decide = c.newWebhook
	}
	webhook, err := decide(state, c.Command.GetSetWebhook())
	if err != nil {
		return nil, err
	}
	event.Change = &pb.ControlEvent_WebhookSet{WebhookSet: webhook}
	return event, settleWebhook(webhook)
}

func (c Context) newWebhook(state Accounts, asked *pb.SetWebhook) (*pb.Webhook, error) {
	values := asked.GetValues()
	owner := cmp.Or(values.GetOwner(), c.Principal.Owner)
	if err := access.Check(c.Principal, access.KeepWebhook, access.Resource{Owner: owner, EveryOwner: values.GetEveryOwner()}); err != nil {
		return nil, err
	}
	if _, erased := state.ErasureOf(control.Target{Owner: owner}); erased || !state.HasOwner(owner) {
		return nil, problem.Invalid("owner", "there is no owner %.80q", owner)
	}
	if len(state.Webhooks(owner)) >= maxWebhooks {
		return nil, problem.Conflict("", "this owner has reached the limit of %d webhooks: delete one", maxWebhooks)
	}
	return &pb.Webhook{
		Id: strings.ToLower(c.Command.GetId()), Owner: owner, Revision: 1, Home: c.Origin, CreatedAt: timestamppb.New(c.Now),
		Name: values.GetName(), Url: values.GetUrl(), Types: values.GetTypes(), Format: values.GetFormat(), EveryOwner: values.GetEveryOwner(),
		SecretId: c.Command.GetId(), Start: values.GetStart(), StartId: c.Command.GetId(),
	}, nil
}

// changedWebhook makes a revision even if no field differs, since that gives the webhook a new keeper.
func (c Context) changedWebhook(state Accounts, asked *pb.SetWebhook) (*pb.Webhook, error) {
	values := asked.GetValues()
	current, found := state.Webhook(values.GetId())
	if !found || !access.May(c.Principal, access.KeepWebhook, current.Resource()) {
		return nil, errNoWebhook
	}
	webhook := proto.CloneOf(current.Webhook)
	webhook.Revision++
	// Only resuming resumes. Rotating the secret after a leak must not revive the intruder's URL.
	webhook.PauseReason = state.WhyNeedsResuming(current)
	webhook.Paused = webhook.GetPauseReason() != ""
	// A pause's place can lie past missed events, so it counts only once its reason has been on show.
	if note := current.Note; !current.GetPaused() && webhook.GetPaused() && webhook.GetPauseReason() == note.GetPaused() {
		webhook.Start, webhook.StartId = note.GetPlace().GetCursor(), "pause of "+current.ChangeID
	}
	for _, field := range asked.GetFields() {
		switch field {
		case "name":
			webhook.Name = values.GetName()
		case "url":
			webhook.Url = values.GetUrl()
		case "types":
			webhook.Types = values.GetTypes()
		case "format":
			webhook.Format = values.GetFormat()
		case "paused":
			webhook.Paused, webhook.PauseReason = values.GetPaused(), ""
		case "start":
			webhook.Start, webhook.StartId = values.GetStart(), c.Command.GetId()
		case "secret":
			webhook.SecretId, webhook.FormerSecretId = c.Command.GetId(), current.GetSecretId()
			webhook.FormerSecretUntil = timestamppb.New(c.Now.Add(secretOverlap))
		default:
			return nil, errUnknownCommand
		}
	}
	return webhook, nil
}

// settleWebhook checks the fields that an owner gives, and fills in their defaults.
func settleWebhook(webhook *pb.Webhook) (err error) {
	webhook.Format = cmp.Or(webhook.GetFormat(), api.StandardFormat)
	if !slices.Contains([]string{api.StandardFormat, api.SlackFormat}, webhook.GetFormat()) {
		return problem.Invalid("format", "format must be standard or slack")
	}
	if name := webhook.GetName(); len(name) > maxWebhookNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return problem.Invalid("name", "a webhook's name is up to %d bytes, with no control characters", maxWebhookNameBytes)
	}
	if webhook.GetFormat() == api.SlackFormat && len(webhook.GetTypes()) == 0 {
		webhook.Types = []string{api.LinkSpiked} // A message for each count of clicks would drown a channel.
	}
	webhook.Types, err = api.CheckFeedTypes(webhook.GetTypes())
	if err != nil {
		return err
	}
	webhook.Url = strings.TrimSpace(webhook.GetUrl())
	return checkReceiver(webhook.GetUrl())
}

func checkReceiver(address string) error {
	if len(address) > maxWebhookURLBytes {
		return problem.Invalid("url", "url is longer than the limit of %d bytes", maxWebhookURLBytes)
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || strings.ContainsFunc(address, unicode.IsSpace) {
		return problem.Invalid("url", "url must be an http or https address without spaces, such as https://hooks.example/waypost")
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return problem.Invalid("url", "url's port must be from 1 to 65535")
	}
	return nil
}
