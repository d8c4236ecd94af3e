package service

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// Import takes links that have a past in another system. It is safe for concurrent use.
type Import struct {
	service *Service
	who     access.Principal
	options ImportOptions

	addingOwner sync.Mutex
	addedOwners []string
}

// ImportOptions hold for every link of an import.
type ImportOptions struct {
	// Owner, if set, gets every link.
	Owner string
	// DryRun changes nothing. Update changes the links whose codes exist.
	DryRun, Update bool
}

// Incoming is one link to import. Its domains are identities, not the other system's hosts.
type Incoming struct {
	Link  api.Portable
	Extra []api.PortableCode
	// Ours means that it comes from a Waypost's export.
	Ours bool
	// First makes it count as an ordinary create, so that small imports are no way around that limit.
	First bool
}

// Imported is what became of an Incoming.
type Imported struct {
	// Outcome is one of api.RowCreated, api.RowUpdated and api.RowUnchanged.
	Outcome  string
	ShortURL string
}

// NewImport begins an import.
func (s *Service) NewImport(who access.Principal, options ImportOptions) (*Import, error) {
	if _, err := s.ownerFilter(who, options.Owner); err != nil {
		return nil, err
	}
	return &Import{service: s, who: who, options: options}, nil
}

// CheckDomain refuses a domain on which the import can make no links.
func (im *Import) CheckDomain(domain string) error {
	domains := im.service.control.Domains()
	if !domains.Serves(domain) || !access.May(im.who, access.CreateLink, access.Resource{Domain: domains[domain]}) {
		return problem.Forbidden("the domain %s is removed, or kept for other owners", im.service.HostOf(domain))
	}
	return nil
}

// AddedOwners lists the owners that the import had to create.
func (im *Import) AddedOwners() []string {
	im.addingOwner.Lock()
	defer im.addingOwner.Unlock()
	return im.addedOwners
}

// Put imports a link. It can be repeated, since the link's code, or else its content, finds it again.
// If a later step fails, the result still tells what became of the link itself.
func (im *Import) Put(ctx context.Context, incoming Incoming) (Imported, error) {
	s, portable := im.service, incoming.Link
	owner, err := im.ownerFor(ctx, portable.Owner)
	if err != nil {
		return Imported{}, err
	}
	if portable.BlockReason != nil && !access.May(im.who, access.Administer, access.Resource{}) {
		return Imported{}, problem.Forbidden("it was blocked, so only an admin can import it")
	}
	event, outcome, err := im.createOrMatch(ctx, createOf(portable, owner), incoming.Ours, !incoming.First)
	if err != nil {
		return Imported{}, err
	}
	key := link.KeyOf(event.GetKey())
	result := Imported{Outcome: outcome, ShortURL: s.CodeOf(key).ShortURL}
	_, stopped := s.control.Stopped(key, event.GetOwner())
	if portable.BlockReason != nil && !stopped && !im.options.DryRun {
		if _, err := s.send(ctx, s.mesh.Local, im.who, blockCommand(&pb.Block{Key: key.Proto(), Reason: *portable.BlockReason})); err != nil {
			return result, err
		}
	}
	for _, extra := range incoming.Extra {
		create := &pb.CreateLink{Domain: extra.Domain, Alias: &extra.Code, Owner: event.GetOwner(), SameAs: key.Proto(), Imported: &pb.Imported{}}
		_, outcome, err := im.createOrMatch(ctx, create, incoming.Ours, true)
		if refusal := problem.As(err); refusal != nil {
			partial := problem.New(refusal.Status, "", "the link is there, but not its extra code %q: %v", Shortened(extra.Code), err)
			partial.RetryAfter = refusal.RetryAfter
			return result, partial
		}
		if err != nil {
			return result, err
		}
		if outcome == api.RowCreated && result.Outcome == api.RowUnchanged {
			result.Outcome = api.RowUpdated
		}
	}
	return result, nil
}

// Shortened cuts a file's text to a length that suits a report.
func Shortened(text string) string { return strings.ToValidUTF8(text[:min(len(text), 300)], "") }

func createOf(portable api.Portable, owner string) *pb.CreateLink {
	create := &pb.CreateLink{
		Domain: portable.Domain,
		Owner:  owner,
		Reuse:  portable.Code == "",
		Patch:  parse.PortablePatch(portable),
		Imported: &pb.Imported{
			CreatedAt: api.Timestamp(portable.CreatedAt), Clicks: portable.Clicks, Uses: portable.Uses,
			Deleted: portable.Deleted, Erased: portable.Erased, Exact: portable.CaseExact,
		},
	}
	if portable.Code != "" {
		create.Alias = &portable.Code
	}
	if portable.SameAs != nil {
		create.SameAs = link.NewKey(portable.SameAs.Domain, portable.SameAs.Code).Proto()
	}
	return create
}

// ownerFor picks a link's owner. An admin's import keeps the owners that an export names, and adds the missing ones.
func (im *Import) ownerFor(ctx context.Context, named string) (string, error) {
	if named == "" || im.options.Owner != "" || !access.May(im.who, access.Administer, access.Resource{}) {
		return cmp.Or(im.options.Owner, im.who.Owner), nil
	}
	im.addingOwner.Lock()
	defer im.addingOwner.Unlock()
	if im.service.control.HasOwner(named) {
		return named, nil
	}
	if im.options.DryRun {
		return im.who.Owner, nil
	}
	_, err := im.service.CreateOwner(ctx, im.who, api.NewOwner{Name: named})
	if problem.Status(err) == http.StatusConflict {
		return named, nil
	}
	if err == nil {
		im.addedOwners = append(im.addedOwners, named)
	}
	return named, err
}

// createOrMatch creates a link or an extra code. If the code is taken, it compares with what has it.
func (im *Import) createOrMatch(ctx context.Context, create *pb.CreateLink, ours, bulk bool) (*pb.LinkEvent, string, error) {
	s := im.service
	command := &pb.Command{Bulk: bulk, DryRun: im.options.DryRun, Action: &pb.Command_CreateLink{CreateLink: create}}
	result, conflict := s.send(ctx, s.homeOf(create.GetDomain()), im.who, command)
	switch {
	case result.GetExisted():
		return result.GetLink(), api.RowUnchanged, nil
	case problem.Status(conflict) != http.StatusConflict || create.Alias == nil:
		return result.GetLink(), api.RowCreated, conflict
	}
	key := link.NewKey(create.GetDomain(), create.GetAlias())
	found, err := s.findKey(ctx, im.who, key)
	switch {
	case problem.Status(err) == http.StatusServiceUnavailable || problem.Status(err) == http.StatusTooManyRequests:
		return nil, "", err
	case err != nil || link.KeyOf(found.GetKey()) != key || found.GetOwner() != create.GetOwner():
		return nil, "", conflict
	case create.GetImported().GetErased() && link.Erased(found),
		create.GetSameAs() != nil && link.KeyOf(found.GetSameAs()) == link.KeyOf(create.GetSameAs()):
		return found, api.RowUnchanged, nil
	case create.GetImported().GetErased() || create.GetSameAs() != nil || found.GetSettings() == nil:
		return nil, "", conflict
	}
	if ours {
		create.Imported.Clicks = nil // They can be the very clicks that were counted here.
	}
	return im.update(ctx, found, create)
}

// update changes an existing link if the import is to. Otherwise a dry run tells whether the link differs.
func (im *Import) update(ctx context.Context, found *pb.LinkEvent, create *pb.CreateLink) (*pb.LinkEvent, string, error) {
	edit := &pb.EditLink{Key: found.GetKey(), Patch: create.GetPatch(), Imported: create.GetImported()}
	command := &pb.Command{DryRun: im.options.DryRun || !im.options.Update, Action: &pb.Command_EditLink{EditLink: edit}}
	result, err := im.service.send(ctx, im.service.mesh.Origin(found.GetOrigin()), im.who, command)
	destination := found.GetSettings().GetLongUrl()
	switch {
	case err != nil || im.options.Update && !result.GetExisted():
		return result.GetLink(), api.RowUpdated, err
	case link.SameToVisitors(result.GetLink(), found):
		return found, api.RowUnchanged, nil
	case result.GetLink().GetSettings().GetLongUrl() == destination:
		return nil, "", problem.Conflict("", "the code exists with other settings: --update would change it")
	}
	return nil, "", problem.Conflict("", "the code exists and leads to %s: --update would change it", Shortened(destination))
}
