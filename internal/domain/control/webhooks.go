package control

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// Webhook is a webhook as it is now. Its messages must not be changed.
type Webhook struct {
	*pb.Webhook
	// ChangeID is the id of the event that changed it last, and Keeper that event's actor.
	ChangeID string
	Keeper   *pb.Actor
	// Note is its notifier's latest, or nil.
	Note *pb.WebhookNote
}

// WebhookSetBy is the webhook as an event leaves it.
func WebhookSetBy(event *pb.ControlEvent) Webhook {
	return Webhook{Webhook: event.GetWebhookSet(), ChangeID: event.GetId(), Keeper: event.GetActor()}
}

// Resource is the webhook as access.Check takes it.
func (w Webhook) Resource() access.Resource {
	return access.Resource{Owner: w.GetOwner(), EveryOwner: w.GetEveryOwner()}
}

// webhookRecords is the state's part for webhooks.
type webhookRecords struct {
	secretKey [32]byte
	byID      map[string]*webhookRecord
	of        map[string]map[*webhookRecord]struct{} // By owner.
	// live counts the records whose creation has arrived.
	live int
	// ended is true for a deleted webhook whose creation has arrived, and false if that is still on its way.
	ended map[string]bool
	// changed has a token after a change.
	changed chan struct{}
}

// webhookRecord counts only once its creation has arrived. So a late change cannot revive a webhook that was deleted and forgotten.
type webhookRecord struct {
	owner        string
	created      bool
	born         birth
	latest, note *pb.ControlEvent
}

func newWebhookRecords(root secret.Root) webhookRecords {
	return webhookRecords{
		secretKey: root.Key(secret.Webhooks), byID: map[string]*webhookRecord{}, of: map[string]map[*webhookRecord]struct{}{},
		ended: map[string]bool{}, changed: make(chan struct{}, 1),
	}
}

func (r *webhookRecord) webhook() Webhook {
	webhook := WebhookSetBy(r.latest)
	webhook.Note = r.note.GetWebhookNoted()
	return webhook
}

// webhookToChange finds or begins a record. It gives nil for a webhook that is deleted or erased.
func (s *State) webhookToChange(id, owner string) *webhookRecord {
	if _, ended := s.webhooks.ended[id]; ended || s.erased[Target{Owner: owner}] != "" {
		return nil
	}
	if s.webhooks.byID[id] == nil {
		s.webhooks.byID[id] = &webhookRecord{owner: owner}
		addToSet(s.webhooks.of, owner, s.webhooks.byID[id])
	}
	s.webhooks.announce()
	return s.webhooks.byID[id]
}

func (s *State) setWebhook(event *pb.ControlEvent, born birth) {
	set := event.GetWebhookSet()
	creates := set.GetRevision() == 1
	if arrived, ended := s.webhooks.ended[set.GetId()]; creates && ended && !arrived {
		s.retireWebhook(set.GetId(), born)
	}
	record := s.webhookToChange(set.GetId(), set.GetOwner())
	if record == nil {
		return
	}
	if creates && !record.created {
		record.created, record.born = true, born
		s.webhooks.live++
	}
	if supersedes(event, record.latest, set.GetRevision(), record.latest.GetWebhookSet().GetRevision()) {
		record.latest = event
	}
}

func (s *State) noteWebhook(event *pb.ControlEvent) {
	note := event.GetWebhookNoted()
	record := s.webhookToChange(note.GetId(), note.GetOwner())
	if record != nil && supersedes(event, record.note, 0, 0) {
		record.note = event
	}
}

// endWebhook remembers the id, since the webhook can arrive after its end from another region.
func (s *State) endWebhook(id string) {
	record := s.webhooks.byID[id]
	if record != nil {
		s.webhooks.drop(id, record)
	}
	if record != nil && record.created {
		s.retireWebhook(id, record.born)
	} else if _, ended := s.webhooks.ended[id]; !ended {
		s.webhooks.ended[id] = false
	}
}

// retireWebhook has a deleted webhook forgotten in time.
func (s *State) retireWebhook(id string, born birth) {
	s.webhooks.ended[id] = true
	s.ended.add(born, func() { delete(s.webhooks.ended, id) })
}

func (s *State) dropWebhooksOf(owner string) {
	for record := range s.webhooks.of[owner] {
		s.webhooks.drop(cmp.Or(record.latest.GetWebhookSet().GetId(), record.note.GetWebhookNoted().GetId()), record)
	}
}

func (r *webhookRecords) drop(id string, record *webhookRecord) {
	if record.created {
		r.live--
	}
	delete(r.byID, id)
	removeFromSet(r.of, record.owner, record)
	r.announce()
}

func (r *webhookRecords) announce() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// neededOfWebhook is Needed for the three kinds of a webhook's events.
func (s *State) neededOfWebhook(event *pb.ControlEvent) *pb.ControlEvent {
	set := event.GetWebhookSet()
	id := cmp.Or(set.GetId(), event.GetWebhookNoted().GetId(), event.GetWebhookDeleted().GetId())
	record := s.webhooks.byID[id]
	_, ended := s.webhooks.ended[id]
	switch {
	case ended && event.GetWebhookDeleted() != nil:
		return event
	case record != nil && (event.GetId() == record.latest.GetId() || event.GetId() == record.note.GetId()):
		return event
	case set.GetRevision() == 1 && (ended || record != nil && record.created):
		// It only has to have arrived, so its URL can go.
		bare := proto.CloneOf(event)
		bare.Change = &pb.ControlEvent_WebhookSet{WebhookSet: &pb.Webhook{Id: id, Owner: set.GetOwner(), Revision: 1}}
		return bare
	}
	return nil
}

// WebhooksChanged has a token after any webhook has changed. It is for one receiver.
func (s *State) WebhooksChanged() <-chan struct{} { return s.webhooks.changed }

// Webhook finds a webhook that is not deleted.
func (s *State) Webhook(id string) (Webhook, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if record := s.webhooks.byID[id]; record != nil && record.created {
		return record.webhook(), true
	}
	return Webhook{}, false
}

// Webhooks lists an owner's webhooks, or everyone's for "", the latest first.
func (s *State) Webhooks(owner string) (webhooks []Webhook) {
	add := func(record *webhookRecord) {
		if record.created {
			webhooks = append(webhooks, record.webhook())
		}
	}
	s.mu.RLock()
	if owner == "" {
		for _, record := range s.webhooks.byID {
			add(record)
		}
	}
	for record := range s.webhooks.of[owner] {
		add(record)
	}
	s.mu.RUnlock() // Before sorting, since visits need the lock too.
	slices.SortFunc(webhooks, func(a, b Webhook) int {
		return cmp.Or(b.GetCreatedAt().AsTime().Compare(a.GetCreatedAt().AsTime()), cmp.Compare(a.GetId(), b.GetId()))
	})
	return webhooks
}

// WhyPaused tells a webhook's owner why its events are held back, and is empty if they are not.
func (s *State) WhyPaused(webhook Webhook) string {
	why := s.WhyNeedsResuming(webhook)
	if why == "" && len(s.Blocks(Target{Owner: webhook.GetOwner()})) > 0 {
		return "its owner is suspended"
	}
	return why
}

// WhyNeedsResuming is WhyPaused without a suspension, after which a webhook goes on by itself.
func (s *State) WhyNeedsResuming(webhook Webhook) string {
	if webhook.GetPaused() {
		return cmp.Or(webhook.GetPauseReason(), "it was paused by a manager or an admin")
	}
	// Otherwise a leaked key, or someone about to leave, could keep a way in.
	keeper, err := s.PrincipalOf(webhook.Keeper)
	if keeper.Owner == webhook.GetOwner() {
		keeper.Suspension = nil
	}
	if err != nil || !access.May(keeper, access.KeepWebhook, webhook.Resource()) {
		return "it was set up by someone who may no longer manage it: check its URL, and resume it"
	}
	if webhook.Note.GetPlace().GetChangeId() == webhook.ChangeID {
		return webhook.Note.GetPaused()
	}
	return ""
}

// WebhookSecrets are those that sign a webhook's requests at a time, the present one first.
func (s *State) WebhookSecrets(webhook Webhook, now time.Time) []string {
	ids := []string{webhook.GetSecretId()}
	if now.Before(webhook.GetFormerSecretUntil().AsTime()) {
		ids = append(ids, webhook.GetFormerSecretId())
	}
	secrets := make([]string, len(ids))
	for i, id := range ids {
		key := secret.MAC(s.webhooks.secretKey, id)
		secrets[i] = "whsec_" + base64.StdEncoding.EncodeToString(key[:])
	}
	return secrets
}
