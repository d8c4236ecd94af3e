package writer

import (
	"cmp"
	"context"
	"sync"
	"time"

	"waypost/internal/eventlog"
	"waypost/internal/link"
	"waypost/internal/problem"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

// mintCheckTimeout bounds the look for an alias that holds a freshly minted code.
const mintCheckTimeout = 100 * time.Millisecond

// plan is how one command is decided.
type plan struct {
	// unique is what the command's stripe guards.
	unique string
	decide func(decide.Context) (*pb.LinkEvent, error)
}

func (w *Writer) changeLink(ctx context.Context, at *home, decision decide.Context) (result *pb.CommandResult, err error) {
	if decision.Idempotency, err = idempotencyOf(decision.Command); err != nil {
		return nil, err
	}
	p := w.planChange(ctx, decision.Command)
	if decision.Command.GetCreateLink() != nil {
		if p, err = w.planCreate(ctx, at, decision); err != nil {
			return nil, err
		}
	}
	if decision.Idempotency != nil {
		// Different requests under one key lie in different stripes, so they queue here instead.
		turn := at.idempotency[eventlog.StripeOf(string(decision.Idempotency.GetKeyHash()))]
		if err := turn.acquire(ctx); err != nil {
			return nil, err
		}
		defer turn.release()
	}
	result, err = w.appendDecided(ctx, at, eventlog.StripeOf(p.unique), func() (verdict, error) {
		if first, err := w.firstAttempt(ctx, decision.Idempotency); first != nil || err != nil {
			return verdict{event: first, replayed: true}, err
		}
		decision.Now = time.Now()
		event, err := p.decide(decision)
		return verdict{event: event}, err
	})
	if err == nil {
		_ = w.config.View.Cursors.Wait(ctx, result.GetPosition()) // The change stands even if the view is slow.
	}
	return result, err
}

func (w *Writer) planCreate(ctx context.Context, at *home, decision decide.Context) (plan, error) {
	create, actor := decision.Command.GetCreateLink(), decision.Command.GetActor()
	owner := cmp.Or(create.GetOwner(), actor.GetOwner())
	switch {
	case create.GetDomain() != link.DefaultDomain:
		return plan{}, problem.Invalid("domain", "the domain %.80q is not registered", create.GetDomain())
	case owner != actor.GetOwner() && !actor.GetAdmin():
		return plan{}, problem.Forbidden("only an admin can create a link for another owner")
	case owner != actor.GetOwner() && !w.config.Control.HasOwner(owner):
		return plan{}, problem.Invalid("owner", "there is no owner %.80q", owner)
	}
	p, kind := plan{unique: decision.Command.GetId()}, pb.CodeKind_CODE_KIND_MINTED
	if decision.Idempotency != nil {
		p.unique = string(decision.Idempotency.GetKeyHash())
	}
	freeKey := func() (link.Key, error) { return w.mint(ctx, create.GetDomain()) }
	if create.Alias != nil {
		key, err := decide.AliasKey(create.GetDomain(), create.GetAlias())
		if err != nil {
			return plan{}, err
		}
		if home := w.config.Mesh.DefaultHome(); home.ID != at.ID {
			return plan{}, problem.Unavailable("aliases are claimed in region %s, and this is %s", home.Name, at.Name)
		}
		p.unique, kind = key.Folded().String(), pb.CodeKind_CODE_KIND_ALIAS
		freeKey = func() (link.Key, error) { return key, w.checkFree(ctx, key) }
	}
	// A command is charged once however often it is decided, and not at all if it is refused.
	charge := sync.OnceValue(func() error { return w.limits.take(actor) })
	p.decide = func(decision decide.Context) (*pb.LinkEvent, error) {
		key, err := freeKey()
		if err != nil {
			return nil, err
		}
		event, err := decision.Create(key, kind, owner)
		if err != nil {
			return nil, err
		}
		return event, charge()
	}
	return p, nil
}

// checkFree also asks the region that could have minted the same code.
func (w *Writer) checkFree(ctx context.Context, key link.Key) error {
	taken, err := w.config.View.Resolve(ctx, key)
	if taken.Link != nil {
		return problem.Conflict("alias", "the alias %q is taken (letter case does not count, and a deleted link keeps its alias)", key.Code)
	}
	return err
}

func (w *Writer) mint(ctx context.Context, domain string) (link.Key, error) {
	for {
		id, err := w.generator.Next()
		if err != nil {
			return link.Key{}, problem.Unavailable("cannot mint a code: %v", err)
		}
		key := link.Key{Domain: domain, Code: w.codec.Encode(id)}
		// An alias holds the code with a chance of 1 in 2^63 each, and would keep it in every view.
		// So a store that is away does not stop creation.
		checking, cancel := context.WithTimeout(ctx, mintCheckTimeout)
		taken, _ := w.config.View.Get(checking, key)
		cancel()
		if taken == nil {
			return key, nil
		}
	}
}

func (w *Writer) planChange(ctx context.Context, command *pb.Command) plan {
	key := link.KeyOf(cmp.Or(command.GetEditLink().GetKey(), command.GetDeleteLink().GetKey(), command.GetRestoreLink().GetKey()))
	return plan{unique: key.Folded().String(), decide: func(decision decide.Context) (*pb.LinkEvent, error) {
		current, err := w.existing(ctx, key, command.GetActor())
		switch {
		case err != nil:
			return nil, err
		case current.GetOrigin() != decision.Origin:
			return nil, problem.Unavailable("this link is changed in region %s", w.config.Mesh.RegionName(current.GetOrigin()))
		case command.GetEditLink() != nil:
			return decision.Edit(current)
		case command.GetDeleteLink() != nil:
			return decision.Delete(current)
		}
		earlier, err := w.config.View.Version(ctx, current, command.GetRestoreLink().GetVersion())
		if err != nil {
			return nil, err
		}
		return decision.Restore(current, earlier)
	}}
}

// existing resolves rather than gets, since a minted link's first event lies in another stripe.
func (w *Writer) existing(ctx context.Context, key link.Key, actor *pb.Actor) (*pb.LinkEvent, error) {
	found, err := w.config.View.Resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	if !link.VisibleTo(found.Link, actor) || link.KeyOf(found.Link.GetKey()) != key {
		return nil, problem.NotFound("there is no link %q", key.Code)
	}
	return found.Link, nil
}
