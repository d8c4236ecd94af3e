package webhooks

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/base/retry"
	"waypost/internal/logs/rpc"
	"waypost/internal/views/feed"
	pb "waypost/proto"
)

const (
	// Each save is a sync beside those of the link log. With many busy webhooks each is saved less often,
	// and a crash repeats more of their events.
	saveEvery       = time.Second
	savesPerSecond  = 25
	lastSaveTimeout = 5 * time.Second
	// noteEvery bounds what is delivered again when the bucket is lost: after a restore, or in another region.
	noteEvery = 12 * time.Hour
)

func keyOf(webhookID string) string { return "webhook." + webhookID }

// load finds where the sender starts.
func (s *sender) load(ctx context.Context) error {
	saved := new(pb.WebhookProgress)
	if err := s.Bucket.Load(ctx, keyOf(s.id()), saved); err != nil {
		return err
	}
	s.progress.resume(s.webhook, saved)
	return s.inTurn(ctx, func(ctx context.Context) error {
		checked, err := s.Reader.Check(ctx, s.progress.cursor(), filterOf(s.webhook))
		if err == nil {
			s.progress.moveTo(checked)
		}
		return err
	})
}

func (d *Dispatcher) keepSaving(ctx context.Context) error {
	pace := rate.NewLimiter(savesPerSecond, 1)
	failures := rate.Sometimes{Interval: 30 * time.Second}
	for retry.Tick(ctx, saveEvery) {
		for _, s := range d.running() {
			if s.progress.isSaved() || pace.Wait(ctx) != nil {
				continue
			}
			err := s.save(ctx)
			if err == nil {
				err = s.noteIfDue(ctx)
			}
			if err != nil && ctx.Err() == nil {
				failures.Do(func() { d.Logger.Warn("could not save a webhook's progress, and will try again", "error", err) })
			}
		}
	}
	return nil
}

func (s *sender) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.progress.isSaved() {
		return nil
	}
	stored, changes := s.progress.stored()
	err := s.Bucket.Save(ctx, keyOf(s.id()), stored)
	if err == nil {
		s.progress.markSaved(changes)
	}
	return err
}

// saveLast is for a sender that has ended. Nothing of it is saved afterwards.
func (s *sender) saveLast(ctx context.Context) (err error) {
	_, exists := s.control.Webhook(s.id())
	if exists {
		err = s.save(ctx)
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	_, changes := s.progress.stored()
	s.progress.markSaved(changes)
	if exists {
		return err
	}
	return s.Bucket.Delete(ctx, keyOf(s.id()))
}

func (s *sender) noteIfDue(ctx context.Context) error {
	current, _ := s.control.Webhook(s.id())
	last := current.GetCreatedAt()
	if current.Note != nil {
		last = current.Note.GetPlace().GetAt()
	}
	// A failing webhook stands still, and its pause must stay the latest note.
	if time.Since(last.AsTime()) < noteEvery || s.progress.isFailing() || !s.isCurrent() {
		return nil
	}
	return s.note(ctx, s.progress.cursor(), "")
}

// note keeps a cursor in the control log, with the reason if the webhook is to pause there.
func (s *sender) note(ctx context.Context, cursor feed.Cursor, paused string) error {
	note := &pb.WebhookNote{Id: s.id(), Owner: s.webhook.GetOwner(), Paused: paused, Place: &pb.WebhookPlace{
		Cursor: cursor.Proto(), StartId: s.webhook.GetStartId(), ChangeId: s.webhook.ChangeID, At: timestamppb.Now(),
	}}
	_, err := rpc.Send(ctx, s.Reader.Mesh.Local, &pb.Command{Actor: rpc.Itself(), Action: &pb.Command_NoteWebhook{NoteWebhook: note}})
	return err
}
