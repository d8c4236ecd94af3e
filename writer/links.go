package writer

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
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
	// unique is what must not be changed or created twice at once. Its hash picks the stripe.
	unique string
	decide func(decide.Context) (verdict, error)
}

// changeLink decides a command about one link, and appends its event.
func (w *Writer) changeLink(ctx context.Context, at *home, decision decide.Context, bill *bill) (*pb.CommandResult, error) {
	hash, err := w.hashPassword(ctx, decision.Command, bill)
	if err != nil {
		return nil, err
	}
	decision.PasswordHash = hash
	decision.Now = clock.Now()
	p, err := w.planLink(ctx, at, decision, bill)
	if err != nil {
		return nil, err
	}
	decideNow := func() (verdict, error) {
		// Another writer may be deciding the same request right now.
		if first, err := w.firstAttempt(ctx, decision); first != nil || err != nil {
			return verdict{event: first, replayed: true}, err
		}
		decision.Now = clock.Now()
		decided, err := p.decide(decision)
		decided.dry = decision.Command.GetDryRun()
		return decided, err
	}
	stripe := eventlog.StripeOf(p.unique)
	result, err := w.appendDecided(ctx, at, stripe, bill, decideNow)
	if errors.Is(err, errCreateUnpaid) {
		if err := bill.awaitCreate(ctx); err != nil {
			return nil, err
		}
		result, err = w.appendDecided(ctx, at, stripe, bill, decideNow)
	}
	if err != nil {
		return nil, err
	}
	_ = w.config.View.Cursors.Wait(ctx, result.GetPosition()) // The change stands even if the view is slow.
	return result, nil
}

func (w *Writer) planLink(ctx context.Context, at *home, decision decide.Context, bill *bill) (plan, error) {
	if decision.Command.GetCreateLink() != nil {
		return w.planCreate(ctx, at, decision)
	}
	if handover := decision.Command.GetHandOverLink(); handover != nil {
		return w.planHandover(ctx, handover), nil
	}
	return w.planChange(ctx, decision.Command, bill), nil
}

func patchOf(command *pb.Command) *pb.SettingsPatch {
	return cmp.Or(command.GetCreateLink().GetPatch(), command.GetEditLink().GetPatch())
}

// timeAfterHash is kept for the last hash itself, and the append.
const timeAfterHash = 600 * time.Millisecond

// hashPassword is slow, so it runs before the stripe is locked.
func (w *Writer) hashPassword(ctx context.Context, command *pb.Command, bill *bill) (string, error) {
	patch := patchOf(command)
	switch {
	case patch == nil || patch.Password == nil:
		return "", nil
	case patch.GetPassword() == "" || len(patch.GetPassword()) > password.MaxBytes:
		return "", problem.Invalid("password", "password must have 1 to %d bytes; null removes it", password.MaxBytes)
	case command.GetDryRun():
		return "not hashed", nil
	}
	// Hashes are slow, so they may wait longer than for other budgets.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-timeAfterHash))
	defer cancel()
	hash, err := w.hasher.Hash(ctx, bill.payer, patch.GetPassword())
	if problem.Status(err) == http.StatusServiceUnavailable {
		// The head of a long line gets its turn just before its deadline, and can then lose to another
		// owner's hash. A 429 lets a bulk call try that item again.
		return "", w.config.Budgets.Refuse(bill.payer, w.config.Budgets.Get(budget.PasswordHashes), time.Second)
	}
	return hash, err
}

// planChange plans a command about a link that exists.
func (w *Writer) planChange(ctx context.Context, command *pb.Command, bill *bill) plan {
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
		bill.linkOwner = current.GetOwner()
		return w.decideChange(ctx, decision, current)
	}}
}

func (w *Writer) decideChange(ctx context.Context, decision decide.Context, current *pb.LinkEvent) (verdict, error) {
	command, key := decision.Command, link.KeyOf(current.GetKey())
	sealing := command.GetSealLink() != nil
	erasureAsked := w.config.Control.Erased(key, current.GetOwner())
	var decided verdict
	var err error
	switch {
	case current.GetOrigin() != decision.Origin:
		err = problem.Unavailable("this link is changed in region %s", w.config.Mesh.RegionName(current.GetOrigin()))
	case sealing && link.Erased(current): // It has its tombstone.
	case sealing && erasureAsked:
		decided.event = decision.Seal(current)
	case sealing:
		err = problem.Unavailable("this writer does not know of the erasure yet")
	case erasureAsked || link.Erased(current):
		err = problem.New(http.StatusGone, "", "this link was erased")
	case command.GetEditLink() != nil:
		decided.event, err = decision.Edit(current)
	case command.GetDeleteLink() != nil:
		decided.event, err = decision.Delete(current)
	case command.GetHandOverLink() != nil:
		decided.event, err = decision.HandOver(current)
	case command.GetUseLink() != nil:
		decided, err = w.decideUse(ctx, decision, current)
	default:
		decided.event, err = w.decideRestore(ctx, decision, current)
	}
	if decided.event == nil { // The link is already as asked.
		decided.event = current
		decided.existed = true
	}
	return decided, err
}

func (w *Writer) decideUse(ctx context.Context, decision decide.Context, current *pb.LinkEvent) (verdict, error) {
	last, err := w.config.View.LastUse(ctx, link.KeyOf(current.GetKey()))
	if err != nil {
		return verdict{}, err
	}
	event, granted, err := decision.Use(current, last)
	return verdict{event: event, usesGranted: granted}, err
}

func (w *Writer) decideRestore(ctx context.Context, decision decide.Context, current *pb.LinkEvent) (*pb.LinkEvent, error) {
	earlier, err := w.config.View.Version(ctx, current, decision.Command.GetRestoreLink().GetVersion())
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
