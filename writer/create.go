package writer

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
	"waypost/writer/internal/clock"
	"waypost/writer/internal/codes"
	"waypost/writer/internal/decide"
)

const (
	// mintCheckTimeout bounds the look for an alias that holds a freshly minted code.
	mintCheckTimeout = 100 * time.Millisecond
	// maxRehashes bounds the links that had a reused link's settings and were changed since.
	maxRehashes = 200
)

// claim is the key that a create takes, or the link that answers it already.
type claim struct {
	key      link.Key
	kind     pb.CodeKind
	existing *pb.LinkEvent
}

// claimer finds a claim, within the stripe of what it guards.
type claimer struct {
	unique string
	find   func() (claim, error)
}

func (w *Writer) planCreate(ctx context.Context, at *home, decision decide.Context) (plan, error) {
	command := decision.Command
	create := command.GetCreateLink()
	owner := cmp.Or(create.GetOwner(), decision.Principal.Owner)
	if err := w.checkCreator(decision, owner); err != nil {
		return plan{}, err
	}
	if err := decide.CheckCodeStyle(create.GetCodeStyle()); err != nil {
		return plan{}, err
	}
	if err := w.checkExtraCode(ctx, decision, owner); err != nil {
		return plan{}, err
	}
	if home := w.config.Control.HomeOf(create.GetDomain()); !control.MintedLocally(create) && home != at.ID {
		return plan{}, problem.Unavailable("this domain's codes are claimed in region %s, and this is %s", w.config.Mesh.RegionName(home), at.Name)
	}
	claims, err := w.claimerOf(ctx, decision, owner)
	if err != nil {
		return plan{}, err
	}
	payer := spender{owner: decision.Principal.Owner, large: decision.HasAdminLimits() || command.GetBulk()}
	// A command is charged once however often it is decided, and not at all if it is refused.
	charge := sync.OnceValue(func() error { return w.limits.take(payer) })
	return plan{claims.unique, func(decision decide.Context) (verdict, error) {
		claimed, err := claims.find()
		if err != nil || claimed.existing != nil {
			return verdict{event: claimed.existing, existed: true}, err
		}
		event, err := decision.Create(claimed.key, claimed.kind, owner)
		if err == nil && !command.GetDryRun() {
			err = charge()
		}
		return verdict{event: event}, err
	}}, nil
}

func (w *Writer) checkCreator(decision decide.Context, owner string) error {
	domain := decision.Command.GetCreateLink().GetDomain()
	if !decision.Domains.Serves(domain) {
		return problem.Invalid("domain", "the domain %.80q is not registered", domain)
	}
	if err := access.Check(decision.Principal, access.CreateLink, access.Resource{Owner: owner, Domain: decision.Domains[domain]}); err != nil {
		return err
	}
	_, erased := w.config.Control.ErasureOf(control.Target{Owner: owner})
	if erased || !w.config.Control.HasOwner(owner) {
		return problem.Invalid("owner", "there is no owner %.80q", owner)
	}
	return nil
}

// checkExtraCode checks the link that a new extra code is to stand for.
func (w *Writer) checkExtraCode(ctx context.Context, decision decide.Context, owner string) error {
	create := decision.Command.GetCreateLink()
	if create.GetSameAs() == nil || decision.Command.GetDryRun() { // A dry run has not made the link.
		return nil
	}
	key := link.KeyOf(create.GetSameAs())
	of, err := w.findLink(ctx, key, decision.Principal)
	if err != nil {
		return err
	}
	if of.GetOwner() != owner {
		return noSuchLink(key)
	}
	if of.GetSameAs() != nil {
		return problem.Conflict("", "%q is itself an extra code", key.Code)
	}
	extra, err := w.config.View.ExtraCodes(ctx, key)
	if len(extra) >= linkview.MaxExtraCodes {
		return problem.Conflict("alias", "this link has reached the limit of %d extra codes, counting deleted ones", linkview.MaxExtraCodes)
	}
	return err
}

func (w *Writer) claimerOf(ctx context.Context, decision decide.Context, owner string) (claimer, error) {
	create := decision.Command.GetCreateLink()
	var content string
	if create.GetReuse() {
		settings, err := decision.NewSettings()
		if err != nil {
			return claimer{}, err
		}
		if settings.GetPasswordHash() != "" && create.GetImported() == nil {
			return claimer{}, problem.Invalid("reuse", "reuse cannot be combined with a password")
		}
		content = contentOf(owner, settings, create.GetPatch())
		if patch := create.GetPatch(); settings.GetPasswordHash() != "" || create.GetImported().GetDeleted() {
			content += fmt.Sprintf("\n%q %q %t", patch.GetPassword(), patch.GetValues().GetPasswordHash(), create.GetImported().GetDeleted())
		}
	}
	// An import finds its link again whatever became of it, so that running it again adds nothing.
	reusable := func(found *pb.LinkEvent) bool {
		return create.GetReuse() && found.GetOwner() == owner && (create.GetImported() != nil || w.usable(ctx, found) &&
			found.GetSettings().GetPasswordHash() == "" && contentOf(owner, found.GetSettings(), create.GetPatch()) == content)
	}
	switch {
	case create.Alias != nil:
		key, err := decide.AliasKey(create.GetDomain(), create.GetAlias())
		return claimer{key.Folded().String(), func() (claim, error) { return w.claimAlias(ctx, key, decision, reusable) }}, err
	case create.GetReuse():
		return claimer{content, func() (claim, error) { return w.claimHashed(ctx, create.GetDomain(), content, reusable) }}, nil
	}
	unique := cmp.Or(string(decision.Idempotency.GetKeyHash()), decision.Command.GetId())
	return claimer{unique, func() (claim, error) { return w.mint(ctx, create) }}, nil
}

// contentOf is the same for links that reuse takes for one. A lifetime counts rather than its end.
func contentOf(owner string, settings *pb.LinkSettings, patch *pb.SettingsPatch) string {
	settings = proto.CloneOf(cmp.Or(settings, &pb.LinkSettings{}))
	if settings.PasswordHash = ""; patch.GetTtlDays() != 0 && settings.GetExpiresAt() != nil {
		settings.ExpiresAt.Reset()
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(settings) // It came out of protobuf.
	return fmt.Sprintf("%s\n%d\n%s", owner, patch.GetTtlDays(), encoded)
}

func (w *Writer) usable(ctx context.Context, found *pb.LinkEvent) bool {
	limit := found.GetSettings().GetMaxClicks()
	uses, _ := w.config.View.Uses(ctx, found)
	// A blocked link counts, or asking again would get round the block.
	return !found.GetDeleted() && !link.Expired(found, clock.Now()) && (limit == 0 || uses < limit)
}

// claimAlias takes an alias if it is free. Resolve also asks the region that could have minted the same code.
func (w *Writer) claimAlias(ctx context.Context, key link.Key, decision decide.Context, reusable func(*pb.LinkEvent) bool) (claim, error) {
	answer, err := w.config.View.Resolve(ctx, key)
	if err != nil {
		return claim{}, err
	}
	found, imported := answer.Link, decision.Command.GetCreateLink().GetImported()
	// Other shorteners tell aB1 from Ab1, so an import may bring both, but no look-alike of another owner's alias.
	mayLookAlike := imported != nil && access.May(decision.Principal, access.ChangeLink, access.Resource{Owner: found.GetOwner()})
	switch {
	case found == nil && !imported.GetExact():
		return claim{key: key, kind: pb.CodeKind_CODE_KIND_ALIAS}, nil
	case found == nil, mayLookAlike && link.KeyOf(found.GetKey()) != key:
		return claim{key: key, kind: pb.CodeKind_CODE_KIND_EXACT}, nil
	case reusable(found):
		return claim{existing: found}, nil
	}
	return claim{}, problem.Conflict("alias", "the alias %q is taken (letter case does not count, and a deleted link keeps its alias)", key.Code)
}

func (w *Writer) claimHashed(ctx context.Context, domain, content string, reusable func(*pb.LinkEvent) bool) (claim, error) {
	for attempt := range maxRehashes {
		key := link.Key{Domain: domain, Code: codes.Hashed(w.reuseKey, fmt.Sprint(attempt, "\n", content))}
		taken, err := w.config.View.Resolve(ctx, key)
		if taken.Link == nil {
			return claim{key: key, kind: pb.CodeKind_CODE_KIND_EXACT}, err
		}
		if reusable(taken.Link) {
			return claim{existing: taken.Link}, nil
		}
	}
	return claim{}, problem.Conflict("reuse", "%d links with these settings have been changed or have ended: create this one without reuse", maxRehashes)
}

func (w *Writer) mint(ctx context.Context, create *pb.CreateLink) (claim, error) {
	for {
		c := claim{key: link.Key{Domain: create.GetDomain()}, kind: pb.CodeKind_CODE_KIND_EXACT}
		var taken *pb.LinkEvent
		var err error
		switch create.GetCodeStyle() {
		case "random":
			c.key.Code = codes.Random()
		case "short":
			if c.key.Code, err = w.short.Next(ctx); err == nil {
				var found linkview.Answer
				found, err = w.config.View.Resolve(ctx, c.key)
				taken = found.Link
			}
		default:
			id, err := w.generator.Next()
			if err != nil {
				return c, problem.Unavailable("cannot mint a code: %v", err)
			}
			c.key.Code, c.kind = w.codec.Encode(id), pb.CodeKind_CODE_KIND_MINTED
			// An alias holds the code with a chance of 1 in 2^63 each, and would keep it in every view.
			// So a store that is away does not stop creation.
			checking, cancel := context.WithTimeout(ctx, mintCheckTimeout)
			taken, _ = w.config.View.Get(checking, c.key)
			cancel()
		}
		if taken == nil {
			return c, err
		}
	}
}
