package service

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

// Import takes links that have a past in another system. It is safe for concurrent use.
type Import struct {
	service *Service
	who     access.Principal
	options ImportOptions

	mu    sync.Mutex // Held while an owner is added or suspended.
	notes []string
	// suspended is the owners that this import has suspended, or would.
	suspended map[string]bool
}

// ImportOptions hold for every link of an import.
type ImportOptions struct {
	// Owner, if set, gets every link.
	Owner string
	// DryRun changes nothing. Update changes the links whose codes exist.
	DryRun, Update bool
	// Passwords compares a row's password with that of a link that exists.
	Passwords *password.Hasher
}

// Incoming is one link or extra code to import. It has a code, and its domains are identities, not the other system's hosts.
type Incoming struct {
	Link api.Portable
	// Ours means that it comes from a Waypost's export.
	Ours bool
	// First makes it count as an ordinary create, so that small imports are no way around that limit.
	First bool
}

// Imported is what became of an Incoming.
type Imported struct {
	// Outcome is one of api.RowCreated, api.RowUpdated and api.RowUnchanged.
	Outcome string
	// State of an extra code leaves out the state of its link.
	State LinkState
}

// NewImport begins an import.
func (s *Service) NewImport(who access.Principal, options ImportOptions) (*Import, error) {
	if _, err := s.ownerFilter(who, options.Owner); err != nil {
		return nil, err
	}
	return &Import{service: s, who: who, options: options, suspended: map[string]bool{}}, nil
}

// CheckDomain refuses a domain on which the import can make no links.
func (im *Import) CheckDomain(domain string) error {
	domains := im.service.control.Domains()
	if !domains.Serves(domain) || !access.May(im.who, access.CreateLink, access.Resource{Domain: domains[domain]}) {
		return problem.Forbidden("the domain %s is removed, or kept for other owners", im.service.HostOf(domain))
	}
	return nil
}

// Put imports a link. It can be repeated, since the code finds the link again.
func (im *Import) Put(ctx context.Context, incoming Incoming) (Imported, error) {
	owner := im.OwnerOf(incoming.Link)
	stop, err := im.stopFor(incoming.Link, owner)
	if err != nil {
		return Imported{}, err
	}
	var event *pb.LinkEvent
	var outcome string
	if stop.Block != nil || stop.Suspension != nil || !im.service.control.HasOwner(owner) {
		event, outcome, err = im.putPrepared(ctx, incoming, stop)
	} else {
		event, outcome, err = im.createOrMatch(ctx, incoming, im.options.DryRun)
	}
	if err != nil {
		return Imported{}, err
	}
	state, err := im.stateOf(ctx, event, stop)
	return Imported{Outcome: outcome, State: state}, err
}

// Derive gives the link that reuse would make of a row without a code, or the one that it has made. It changes nothing.
func (im *Import) Derive(ctx context.Context, portable api.Portable) (event *pb.LinkEvent, exists bool, err error) {
	create := im.createOf(portable)
	create.Reuse = true
	result, err := im.create(ctx, &pb.Command{Bulk: true, DryRun: true}, create)
	return result.GetLink(), result.GetExisted(), err
}

// StateAt gives the state of an owner's link with exactly this key. It refuses an extra code.
func (im *Import) StateAt(ctx context.Context, key link.Key, owner string) (LinkState, error) {
	found, err := im.service.findKey(ctx, im.who, key)
	switch {
	case err != nil:
		return 0, err
	case link.KeyOf(found.GetKey()) != key || found.GetOwner() != owner:
		return 0, problem.NotFound("there is no link %.128q", key.Code)
	case found.GetSameAs() != nil:
		return 0, problem.Conflict("", "%q is itself an extra code", key.Code)
	}
	return im.stateOf(ctx, found, api.PortableStop{})
}

// CheckRoom refuses an extra code of a link that would be at its limit, had a dry run made the planned ones.
func (im *Import) CheckRoom(ctx context.Context, of link.Key, planned int) error {
	stored, err := im.service.view.ExtraCodes(ctx, of)
	if len(stored)+planned >= linkview.MaxExtraCodes {
		return problem.Conflict("alias", "this link has reached the limit of %d extra codes, counting deleted ones", linkview.MaxExtraCodes)
	}
	return err
}

// Shortened cuts a file's text to a length that suits a report.
func Shortened(text string) string { return strings.ToValidUTF8(text[:min(len(text), 300)], "") }

func (im *Import) createOf(portable api.Portable) *pb.CreateLink {
	create := &pb.CreateLink{
		Domain: portable.Domain,
		Owner:  im.OwnerOf(portable),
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

// create sends a create. In a dry run, the importing admin stands in for an owner who is yet to be added.
func (im *Import) create(ctx context.Context, command *pb.Command, create *pb.CreateLink) (*pb.CommandResult, error) {
	s := im.service
	if command.GetDryRun() && !s.control.HasOwner(create.GetOwner()) {
		create = proto.CloneOf(create)
		create.Owner = im.who.Owner
	}
	command.Action = &pb.Command_CreateLink{CreateLink: create}
	return s.send(ctx, s.homeOf(create.GetDomain()), im.who, command)
}

// createOrMatch creates a link or an extra code. If the code is taken, it compares with what has it.
func (im *Import) createOrMatch(ctx context.Context, incoming Incoming, dryRun bool) (*pb.LinkEvent, string, error) {
	create := im.createOf(incoming.Link)
	result, conflict := im.create(ctx, &pb.Command{Bulk: !incoming.First, DryRun: dryRun}, create)
	if problem.Status(conflict) != http.StatusConflict {
		return result.GetLink(), api.RowCreated, conflict
	}
	key := link.NewKey(create.GetDomain(), create.GetAlias())
	found, err := im.service.findKey(ctx, im.who, key)
	switch {
	case problem.Status(err) == http.StatusServiceUnavailable || problem.Status(err) == http.StatusTooManyRequests:
		return nil, "", err
	case err != nil || link.KeyOf(found.GetKey()) != key || found.GetOwner() != create.GetOwner():
		return nil, "", conflict
	case link.Erased(found) && incoming.Link.Erased:
		return found, api.RowUnchanged, nil
	case link.Erased(found):
		return nil, "", link.CheckLive(found)
	case create.GetSameAs() != nil && link.KeyOf(found.GetSameAs()) == link.KeyOf(create.GetSameAs()):
		return im.updateExtraCode(ctx, found, incoming.Link.Deleted, dryRun)
	case incoming.Link.Erased || create.GetSameAs() != nil || found.GetSameAs() != nil:
		return nil, "", conflict
	}
	edit, err := im.editOf(ctx, found, create, incoming.Ours)
	if err != nil {
		return nil, "", err
	}
	if incoming.Link.Pulled != nil && !im.options.Update {
		return im.updateCounts(ctx, found, edit, dryRun)
	}
	return im.update(ctx, found, edit, dryRun)
}

// updateCounts brings the clicks and uses that a pulled link has gained, since they are new and not a change.
// It knows a link that has been edited by its time of creation, and still reports that it differs.
func (im *Import) updateCounts(ctx context.Context, found *pb.LinkEvent, edit *pb.EditLink, dryRun bool) (*pb.LinkEvent, string, error) {
	counts := edit.GetImported()
	edit.Imported = new(pb.Imported)
	same, outcome, difference := im.update(ctx, found, edit, dryRun)
	wasEdited := problem.Status(difference) == http.StatusConflict && proto.Equal(found.GetCreatedAt(), counts.GetCreatedAt())
	gained := counts.GetClicks() > found.GetImportedClicks()+found.GetPulled().GetCount() || counts.GetUses() > found.GetImportedUses()
	if !gained || difference != nil && !wasEdited {
		return same, outcome, difference
	}
	command := &pb.Command{Bulk: true, DryRun: dryRun, Action: &pb.Command_EditLink{EditLink: &pb.EditLink{Key: found.GetKey(), Imported: counts}}}
	result, err := im.service.send(ctx, im.service.mesh.Origin(found.GetOrigin()), im.who, command)
	return result.GetLink(), api.RowUpdated, cmp.Or(err, difference)
}

// editOf turns a create into an edit of the link that exists, without what would only look like a change.
func (im *Import) editOf(ctx context.Context, found *pb.LinkEvent, create *pb.CreateLink, ours bool) (*pb.EditLink, error) {
	patch, past := create.GetPatch(), create.GetImported()
	if ours { // An export can hold the very clicks and uses that were counted here.
		past.Clicks = nil
		uses, err := im.service.view.Uses(ctx, found)
		if err != nil {
			return nil, err
		}
		usedHere := uses - min(uses, found.GetImportedUses())
		past.Uses -= min(past.GetUses(), usedHere)
	}
	if given := patch.GetValues().GetUtm(); given != nil && !ours { // Empty cells change nothing.
		patch.Values.Utm = &pb.Utm{}
		proto.Merge(patch.Values.Utm, found.GetSettings().GetUtm())
		proto.Merge(patch.Values.Utm, given)
	}
	if hash := found.GetSettings().GetPasswordHash(); hash != "" && patch.Password != nil {
		same, err := im.options.Passwords.Matches(ctx, im.who.Owner, hash, patch.GetPassword())
		if err != nil {
			return nil, err
		}
		if same { // Hashing it again would give another salt.
			patch.Password = nil
			patch.Values.PasswordHash = hash
		}
	}
	return &pb.EditLink{Key: found.GetKey(), Patch: patch, Imported: past}, nil
}

var errOtherSettings = problem.Conflict("", "the code exists with other settings: change it with update=true")

// update changes an existing link if the import is to. Otherwise a dry run tells whether the link differs.
func (im *Import) update(ctx context.Context, found *pb.LinkEvent, edit *pb.EditLink, dryRun bool) (*pb.LinkEvent, string, error) {
	command := &pb.Command{DryRun: dryRun || !im.options.Update, Action: &pb.Command_EditLink{EditLink: edit}}
	result, err := im.service.send(ctx, im.service.mesh.Origin(found.GetOrigin()), im.who, command)
	edited := result.GetLink()
	destination := found.GetSettings().GetLongUrl()
	newPassword := edit.GetPatch().Password != nil
	switch {
	case err != nil:
		return nil, "", err
	case result.GetExisted():
		return edited, api.RowUnchanged, nil
	case im.options.Update:
		return edited, api.RowUpdated, nil
	case edited.GetSettings().GetLongUrl() != destination:
		return nil, "", problem.Conflict("", "the code exists and leads to %s: change it with update=true", Shortened(destination))
	case newPassword || !link.SameToVisitors(edited, found):
		return nil, "", errOtherSettings
	}
	before, err := im.stateOf(ctx, found, api.PortableStop{})
	if err != nil {
		return nil, "", err
	}
	after, err := im.stateOf(ctx, edited, api.PortableStop{})
	if err == nil && after != before { // The row has used up its clicks, and the link has not.
		err = errOtherSettings
	}
	return found, api.RowUnchanged, err
}

// updateExtraCode deletes or restores an extra code, if the row says which it should be.
func (im *Import) updateExtraCode(ctx context.Context, found *pb.LinkEvent, deleted *bool, dryRun bool) (*pb.LinkEvent, string, error) {
	if deleted == nil || *deleted == found.GetDeleted() {
		return found, api.RowUnchanged, nil
	}
	if !im.options.Update {
		return nil, "", errOtherSettings
	}
	command := restoreFirstVersion(found)
	if *deleted {
		command.Action = &pb.Command_DeleteLink{DeleteLink: &pb.DeleteLink{Key: found.GetKey()}}
	}
	command.DryRun = dryRun
	result, err := im.service.send(ctx, im.service.mesh.Origin(found.GetOrigin()), im.who, command)
	return result.GetLink(), api.RowUpdated, err
}

func restoreFirstVersion(event *pb.LinkEvent) *pb.Command {
	return &pb.Command{Action: &pb.Command_RestoreLink{RestoreLink: &pb.RestoreLink{Key: event.GetKey(), Version: 1}}}
}
