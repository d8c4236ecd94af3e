package writer

import (
	"context"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/base/retry"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

const (
	// linkUseWrites is the most use events a second for one link.
	linkUseWrites = 100
	// slowUseCost is what a use event counts as when it must be slowed, which leaves a link 4 a second.
	slowUseCost = 25
	// A use event counts once more for each bytesPerUse of its link, which is read every time.
	bytesPerUse = 16 << 10
	// maxUsePause is the longest that pacing keeps a visitor waiting for one command.
	maxUsePause = 300 * time.Millisecond
	// A batch of crowdUses or more gives way to other owners for up to crowdWait.
	crowdUses = 10
	crowdWait = 50 * time.Millisecond

	sealsPerSecond = 2500
)

// changeLinkInTurn makes an owner's change to a link, once the owner can afford it.
func (w *Writer) changeLinkInTurn(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	bill := newBill(ctx, decision)
	leave, err := w.enqueue(ctx, decision)
	if err != nil {
		return nil, err
	}
	defer leave()
	finish, err := w.limits.admit(ctx, decision, bill)
	if err != nil && !w.config.View.Cursors.Of(at.ID).Reachable() {
		// The owner's other changes hold their slots only because they wait for the log.
		return nil, problem.Unavailable("region %s's log is out of reach: try again", at.Name)
	}
	if err != nil {
		return nil, err
	}
	var result *pb.CommandResult
	defer func() { finish(result.GetLink()) }()
	if err := w.authorizeAgain(ctx, decision); err != nil {
		return nil, err
	}
	result, err = w.changeLinkOnce(linkview.Metered(ctx, &bill.read), at, decision, bill)
	return result, err
}

// changeControlInTurn is changeControl within the owner's budget. An admin has none, and neither has
// a revocation or a removal that will work: a flood from a leaked key must not keep its owner from revoking it.
func (w *Writer) changeControlInTurn(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	if decision.HasAdminLimits() || decision.Command.GetConfirmErasure() != nil || w.endsAccess(decision) {
		return w.changeControl(ctx, at, decision)
	}
	bill := newBill(ctx, decision)
	leave, err := w.enqueue(ctx, decision)
	if err != nil {
		return nil, err
	}
	defer leave()
	// A viewer's sign-outs must not use up what managers need, nor a leaked key's flood keep anyone signed in.
	allowance := w.limits.keys
	if decision.Command.GetEndSession() != nil {
		allowance = w.limits.signOuts
	}
	if err := allowance.Spend(ctx, bill.payer, 1, bill.patience()); err != nil {
		return nil, err
	}
	if err := w.authorizeAgain(ctx, decision); err != nil {
		return nil, err
	}
	return w.changeControl(ctx, at, decision)
}

func (w *Writer) endsAccess(decision decide.Context) bool {
	command := decision.Command
	if command.GetRevokeKey() == nil && command.GetRemoveMember() == nil && command.GetRevokeShare() == nil && command.GetDeleteWebhook() == nil {
		return false
	}
	event, _ := decision.Control(w.config.Control) // A refusal has no event.
	return event != nil
}

// enqueue counts a command among its owner's unanswered ones, or refuses it at once.
func (w *Writer) enqueue(ctx context.Context, decision decide.Context) (leave func(), err error) {
	return w.limits.queued.Enter(ctx, decision.Principal.Owner, max(sizeOf(decision.Command), leastQueuedBytes))
}

// authorizeAgain refuses a command whose key was revoked, or whose owner suspended, while it waited.
func (w *Writer) authorizeAgain(ctx context.Context, decision decide.Context) error {
	principal, err := w.principalOf(ctx, decision.Command.GetActor())
	if err != nil {
		return err
	}
	decision.Principal = principal
	return decision.Authorize()
}

// useLink grants uses at a pace, and refuses none for it. An edge asks for all the visitors who came
// during its last command, so a pause makes for fewer events and not for fewer uses.
func (w *Writer) useLink(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	bill, limits := newBill(ctx, decision), w.limits
	defer limits.backlog.release(bill)
	if decision.Command.GetUsesWanted() == 0 { // An older edge, which asks for each visitor by itself.
		return w.changeLink(ctx, at, decision, bill)
	}
	key := link.KeyOf(decision.Command.GetUseLink()).String()
	if err := limits.linkUses.Spend(ctx, key, 1, maxUsePause); err != nil {
		// Many edges share this link. Nothing is charged, or the debt would outlast the crowd.
		retry.Pause(ctx, maxUsePause)
		return w.changeLink(ctx, at, decision, bill)
	}
	result, err := w.changeLink(linkview.Metered(ctx, &bill.read), at, decision, bill)
	cost := int(bill.read.Load()) / bytesPerUse
	ownerCanPay := limits.ownerUses.Try(bill.linkOwner, 1+cost)
	if !ownerCanPay {
		limits.budgets.Note(bill.linkOwner, limits.budgets.Get(budget.UseWriteRate), budget.Delayed)
	}
	if !ownerCanPay || !limits.backlog.hasRoom(bill.payer) {
		cost = slowUseCost
	}
	limits.linkUses.Charge(key, cost)
	if result.GetUsesGranted() >= crowdUses {
		giveway.Before(giveway.For(ctx, bill.linkOwner), crowdWait) // The answer sets all those visitors going at once.
	}
	return result, err
}

// sealLink appends a tombstone, at a pace that leaves room for owners' changes.
func (w *Writer) sealLink(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	bill := newBill(ctx, decision)
	defer w.limits.backlog.release(bill)
	if err := w.limits.seals.Spend(ctx, bill.payer, 1, bill.patience()); err != nil {
		return nil, problem.Unavailable("too many links are waiting to be erased")
	}
	if err := w.limits.backlog.await(ctx, bill); err != nil {
		return nil, err
	}
	return w.changeLink(ctx, at, decision, bill)
}
