package writer

import (
	"cmp"
	"context"
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
	"waypost/writer/internal/clock"
	"waypost/writer/internal/decide"
)

// plan is how one command is decided.
type plan struct {
	// unique is what the command's stripe guards.
	unique string
	decide func(decide.Context) (verdict, error)
}

// changeLink decides a command about one link, and appends its event.
func (w *Writer) changeLink(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	hash, err := w.hashPassword(ctx, decision.Command)
	if err != nil {
		return nil, err
	}
	decision.PasswordHash = hash
	decision.Now = clock.Now()
	p, err := w.planLink(ctx, at, decision)
	if err != nil {
		return nil, err
	}
	result, err := w.appendDecided(ctx, at, eventlog.StripeOf(p.unique), decision.Command.GetBulk(), func() (verdict, error) {
		// Another writer may be deciding the same request right now.
		if first, err := w.firstAttempt(ctx, decision); first != nil || err != nil {
			return verdict{event: first, replayed: true}, err
		}
		decision.Now = clock.Now()
		decided, err := p.decide(decision)
		decided.dry = decision.Command.GetDryRun()
		return decided, err
	})
	if err != nil {
		return nil, err
	}
	_ = w.config.View.Cursors.Wait(ctx, result.GetPosition()) // The change stands even if the view is slow.
	return result, nil
}

func (w *Writer) planLink(ctx context.Context, at *home, decision decide.Context) (plan, error) {
	if decision.Command.GetCreateLink() != nil {
		return w.planCreate(ctx, at, decision)
	}
	return w.planChange(ctx, decision.Command), nil
}

// hashPassword comes before the stripe is taken, since it is slow.
func (w *Writer) hashPassword(ctx context.Context, command *pb.Command) (string, error) {
	patch := cmp.Or(command.GetCreateLink().GetPatch(), command.GetEditLink().GetPatch())
	switch {
	case patch == nil || patch.Password == nil:
		return "", nil
	case patch.GetPassword() == "" || len(patch.GetPassword()) > password.MaxBytes:
		return "", problem.Invalid("password", "password must have 1 to %d bytes; null removes it", password.MaxBytes)
	case command.GetDryRun():
		return "not hashed", nil
	}
	hash, err := w.hasher.Hash(ctx, patch.GetPassword())
	if err != nil {
		return "", problem.Unavailable("%v: try again", err)
	}
	return hash, nil
}

func (w *Writer) planChange(ctx context.Context, command *pb.Command) plan {
	key := link.KeyOf(cmp.Or(command.GetEditLink().GetKey(), command.GetDeleteLink().GetKey(), command.GetRestoreLink().GetKey(),
		command.GetUseLink(), command.GetSealLink()))
	return plan{unique: key.Folded().String(), decide: func(decision decide.Context) (verdict, error) {
		current, err := w.findLink(ctx, key, decision.Principal)
		if err != nil {
			return verdict{}, err
		}
		if err := access.Check(decision.Principal, access.ChangeLink, access.Resource{Owner: current.GetOwner()}); err != nil {
			return verdict{}, err
		}
		event, err := w.decideChange(ctx, decision, current)
		return verdict{event: cmp.Or(event, current), existed: event == nil}, err
	}}
}

// decideChange gives no event if the link is already as asked.
func (w *Writer) decideChange(ctx context.Context, decision decide.Context, current *pb.LinkEvent) (*pb.LinkEvent, error) {
	command, key := decision.Command, link.KeyOf(current.GetKey())
	switch erasing := w.config.Control.Erased(key, current.GetOwner()); {
	case current.GetOrigin() != decision.Origin:
		return nil, problem.Unavailable("this link is changed in region %s", w.config.Mesh.RegionName(current.GetOrigin()))
	case command.GetSealLink() != nil && link.Erased(current):
		return nil, nil
	case command.GetSealLink() != nil && erasing:
		return decision.Seal(current), nil
	case command.GetSealLink() != nil:
		return nil, problem.Unavailable("this writer does not know of the erasure yet")
	case erasing || link.Erased(current):
		return nil, problem.New(http.StatusGone, "", "this link was erased")
	case command.GetEditLink() != nil:
		return decision.Edit(current)
	case command.GetDeleteLink() != nil:
		return decision.Delete(current)
	case command.GetUseLink() != nil:
		last, err := w.config.View.LastUse(ctx, key)
		if err != nil {
			return nil, err
		}
		return decision.Use(current, last)
	}
	earlier, err := w.config.View.Version(ctx, current, command.GetRestoreLink().GetVersion())
	if err != nil {
		return nil, err
	}
	return decision.Restore(current, earlier)
}

// findLink is the link with exactly this key. One that the principal may not see looks like none.
func (w *Writer) findLink(ctx context.Context, key link.Key, principal access.Principal) (*pb.LinkEvent, error) {
	// Resolve catches up with the log, which Get would not: a minted link's first event is in another stripe.
	found, err := w.config.View.Resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	if !access.MaySee(principal, found.Link) || link.KeyOf(found.Link.GetKey()) != key {
		return nil, noSuchLink(key)
	}
	return found.Link, nil
}

func noSuchLink(key link.Key) error { return problem.NotFound("there is no link %q", key.Code) }
