package writer

import (
	"cmp"
	"context"
	"fmt"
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
	// mintCheckTimeout bounds the check that no alias has a freshly minted code.
	mintCheckTimeout = 100 * time.Millisecond
	// maxRehashes bounds the codes that reuse tries. It skips those of links that have changed or ended.
	maxRehashes = 200
)

// claim is the free key that a create takes, or the existing link that it reuses.
type claim struct {
	key      link.Key
	kind     pb.CodeKind
	existing *pb.LinkEvent
}

// claimer is one way to get a code. find runs while the stripe of unique is locked.
type claimer struct {
	unique string
	find   func() (claim, error)
}

// planCreate checks what needs no stripe, and picks the way to get a code.
func (w *Writer) planCreate(ctx context.Context, at *home, decision decide.Context) (plan, error) {
	create := decision.Command.GetCreateLink()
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
	return plan{claims.unique, func(decision decide.Context) (verdict, error) {
		claimed, err := claims.find()
		if err != nil || claimed.existing != nil {
			return verdict{event: claimed.existing, existed: true}, err
		}
		event, err := decision.Create(claimed.key, claimed.kind, owner)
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
	// An import brings the extra codes of deleted links too.
	if err := link.CheckLive(of); err != nil && create.GetImported() == nil {
		return err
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
	content, err := contentToReuse(decision, owner)
	if err != nil {
		return claimer{}, err
	}
	reusable := func(found *pb.LinkEvent) bool { return w.reusable(ctx, create, owner, content, found) }
	switch {
	case create.Alias != nil:
		check := link.AliasKey
		if create.GetImported() != nil {
			check = link.ImportedKey
		}
		key, err := check(create.GetDomain(), create.GetAlias())
		return claimer{key.Folded().String(), func() (claim, error) { return w.claimAlias(ctx, key, decision, reusable) }}, err
	case create.GetReuse():
		return claimer{content, func() (claim, error) { return w.claimHashed(ctx, create.GetDomain(), content, reusable) }}, nil
	}
	unique := cmp.Or(string(decision.Idempotency.GetKeyHash()), decision.Command.GetId())
	return claimer{unique, func() (claim, error) { return w.mint(ctx, create) }}, nil
}

// contentToReuse is the text that a create with reuse hashes into its code. It is empty without reuse.
func contentToReuse(decision decide.Context, owner string) (string, error) {
	create := decision.Command.GetCreateLink()
	if !create.GetReuse() {
		return "", nil
	}
	settings, err := decision.NewSettings()
	if err != nil {
		return "", err
	}
	hasPassword := settings.GetPasswordHash() != ""
	if hasPassword && create.GetImported() == nil {
		return "", problem.Invalid("reuse", "reuse cannot be combined with a password")
	}
	patch := create.GetPatch()
	content := contentOf(owner, settings, patch)
	// Imported rows that differ only in a password, or in being deleted, are different links.
	if deleted := create.GetImported().GetDeleted(); hasPassword || deleted {
		content += fmt.Sprintf("\n%q %q %t", patch.GetPassword(), patch.GetValues().GetPasswordHash(), deleted)
	}
	return content, nil
}

// contentOf is equal for two links if reuse treats them as the same. With ttl_days it holds the number
// of days rather than the expiry, which differs for each request.
func contentOf(owner string, settings *pb.LinkSettings, patch *pb.SettingsPatch) string {
	settings = proto.CloneOf(cmp.Or(settings, &pb.LinkSettings{}))
	settings.PasswordHash = ""
	if patch.GetTtlDays() != 0 && settings.GetExpiresAt() != nil {
		settings.ExpiresAt.Reset()
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(settings) // Cannot fail: it was decoded from protobuf.
	return fmt.Sprintf("%s\n%d\n%s", owner, patch.GetTtlDays(), encoded)
}

// reusable reports whether a link that holds the wanted code can answer the create.
func (w *Writer) reusable(ctx context.Context, create *pb.CreateLink, owner, content string, found *pb.LinkEvent) bool {
	if !create.GetReuse() || found.GetOwner() != owner {
		return false
	}
	if create.GetImported() != nil {
		return true // Whatever became of the link, so that running an import again adds nothing.
	}
	settings := found.GetSettings()
	if settings.GetPasswordHash() != "" || contentOf(owner, settings, create.GetPatch()) != content {
		return false
	}
	uses, _ := w.config.View.Uses(ctx, found)
	usedUp := settings.GetMaxClicks() > 0 && uses >= settings.GetMaxClicks()
	// A blocked link is reused too, or asking again would get round the block.
	return !found.GetDeleted() && !link.Expired(found, clock.Now()) && !usedUp
}

// claimAlias takes an alias if it is free. Resolve also asks the region that could have minted the same code.
func (w *Writer) claimAlias(ctx context.Context, key link.Key, decision decide.Context, reusable func(*pb.LinkEvent) bool) (claim, error) {
	answer, err := w.config.View.Resolve(ctx, key)
	if err != nil {
		return claim{}, err
	}
	found, imported := answer.Link, decision.Command.GetCreateLink().GetImported()
	if found == nil && imported != nil {
		if err := w.checkTakesNoVisits(ctx, key, decision.Principal); err != nil {
			return claim{}, err
		}
	}
	// Other shorteners tell aB1 from Ab1, so an import may bring both, but no look-alike of another owner's alias.
	mayLookAlike := imported != nil && access.May(decision.Principal, access.ChangeLink, access.Resource{Owner: found.GetOwner()})
	switch {
	case found == nil && !imported.GetExact():
		return claim{key: key, kind: pb.CodeKind_CODE_KIND_ALIAS}, w.checkNotBeneath(ctx, key, decision.Principal)
	case found == nil, mayLookAlike && link.KeyOf(found.GetKey()) != key:
		return claim{key: key, kind: pb.CodeKind_CODE_KIND_EXACT}, w.checkNotBeneath(ctx, key, decision.Principal)
	case reusable(found):
		return claim{existing: found}, nil
	}
	return claim{}, errAliasTaken(key)
}

// checkTakesNoVisits refuses an imported code such as "menu." or "menu+" if "menu" is another owner's.
// An exact code wins at the edge, so it would get that link's pasted visits or its preview.
func (w *Writer) checkTakesNoVisits(ctx context.Context, key link.Key, principal access.Principal) error {
	_, notAnAlias := link.AliasKey(key.Domain, key.Code)
	others := link.Spellings(key)[1:]
	if notAnAlias == nil || len(others) == 0 {
		return nil
	}
	answer, err := w.config.View.Resolve(ctx, others...)
	if answer.Link == nil || access.May(principal, access.ChangeLink, access.Resource{Owner: answer.Link.GetOwner()}) {
		return err
	}
	return problem.Conflict("alias", "the alias %q is taken: that path leads to another owner's link", key.Code)
}

// claimHashed takes the first code derived from the content that is free, or whose link can be reused.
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

// mint draws codes of the create's style until one is free.
func (w *Writer) mint(ctx context.Context, create *pb.CreateLink) (claim, error) {
	key := link.Key{Domain: create.GetDomain()}
	switch create.GetCodeStyle() {
	case "random":
		key.Code = codes.Random()
		return claim{key: key, kind: pb.CodeKind_CODE_KIND_EXACT}, nil
	case "short":
		return w.mintShort(ctx, key.Domain)
	}
	for {
		id, err := w.generator.Next()
		if err != nil {
			return claim{}, problem.Unavailable("cannot mint a code: %v", err)
		}
		key.Code = w.codec.Encode(id)
		// The error is ignored so that links can be created while the store is down. The chance that a given
		// alias has this code is 1 in 2^63, and the alias would keep it in every view.
		checking, cancel := context.WithTimeout(ctx, mintCheckTimeout)
		taken, _ := w.config.View.Get(checking, key)
		cancel()
		if taken == nil {
			return claim{key: key, kind: pb.CodeKind_CODE_KIND_MINTED}, nil
		}
	}
}

func (w *Writer) mintShort(ctx context.Context, domain string) (claim, error) {
	for {
		code, err := w.short.Next(ctx)
		if err != nil {
			return claim{}, err
		}
		key := link.Key{Domain: domain, Code: code}
		taken, err := w.config.View.Resolve(ctx, key)
		if taken.Link == nil {
			return claim{key: key, kind: pb.CodeKind_CODE_KIND_EXACT}, err
		}
	}
}
