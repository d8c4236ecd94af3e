// Package access decides what a principal may do. Check is the only place that compares scopes and
// owners: the console asks it before it reads, and the writer before it changes anything.
package access

import (
	"slices"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// Action is something that a principal can ask for.
type Action int

// The actions.
const (
	// Read covers an owner's links, stats, keys and domains.
	Read Action = iota + 1
	// ExportHashes is an export that holds the hashes of links' passwords.
	ExportHashes
	CreateLink
	// ChangeLink edits, deletes or restores.
	ChangeLink
	CreateKey
	RevokeKey
	// Audit reads who changed what, which includes an owner's members.
	Audit
	// Undo takes back all that a key or a person did to links.
	Undo
	CreateShare
	RevokeShare
	// ReadShared reads the stats that a share shows. It is all that a share may do, and nobody else may.
	ReadShared
	// Oversee reads what concerns everyone: owners, blocks, erasures, the servers' state, all links at once.
	Oversee
	// Administer changes owners, domains, blocks and erasures.
	Administer
	// Maintain is Waypost's own work: counting a link's uses, letting people in, carrying out erasures, and noting how far webhooks have come.
	Maintain
	ReportConversion
	// HandOver gives a link to another owner. It is asked once for each of the two owners.
	HandOver
	// ManagePeople invites people and changes their roles.
	ManagePeople
	ListPeople
	RemovePerson
	// EndSession signs the principal out.
	EndSession
	// SetOwner changes an owner's own settings.
	SetOwner
	// PreviewRevocation reads what RevokeKey would end.
	PreviewRevocation
	// ListWebhooks reads webhooks and their deliveries. It needs more than Read, since a URL can be a secret.
	ListWebhooks
	// KeepWebhook creates, changes or tests a webhook. A webhook delivers only while its keeper may.
	KeepWebhook
	DeleteWebhook
)

// rule is what an action asks of any principal, whatever the resource.
type rule struct {
	scope pb.Scope
	// whileSuspended lets a suspended owner do it.
	whileSuspended bool
	// takesAway marks an action that ends someone's access.
	takesAway bool
}

var rules = map[Action]rule{
	CreateShare: {scope: pb.Scope_SCOPE_LINKS},
	RevokeShare: {scope: pb.Scope_SCOPE_LINKS, whileSuspended: true, takesAway: true},

	Read:         {scope: pb.Scope_SCOPE_READ, whileSuspended: true},
	ExportHashes: {scope: pb.Scope_SCOPE_LINKS, whileSuspended: true},
	CreateLink:   {scope: pb.Scope_SCOPE_LINKS},
	ChangeLink:   {scope: pb.Scope_SCOPE_LINKS},
	CreateKey:    {scope: pb.Scope_SCOPE_WRITE},
	RevokeKey:    {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true, takesAway: true},
	Audit:        {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true},
	Undo:         {scope: pb.Scope_SCOPE_WRITE},
	Oversee:      {scope: pb.Scope_SCOPE_ADMIN, whileSuspended: true},
	Administer:   {scope: pb.Scope_SCOPE_ADMIN},
	Maintain:     {scope: pb.Scope_SCOPE_ADMIN},

	ReportConversion: {scope: pb.Scope_SCOPE_LINKS},
	HandOver:         {scope: pb.Scope_SCOPE_WRITE},

	PreviewRevocation: {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true},
	SetOwner:          {scope: pb.Scope_SCOPE_WRITE},

	ListWebhooks:  {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true},
	KeepWebhook:   {scope: pb.Scope_SCOPE_WRITE},
	DeleteWebhook: {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true, takesAway: true},

	ManagePeople: {scope: pb.Scope_SCOPE_WRITE},
	ListPeople:   {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true},
	RemovePerson: {scope: pb.Scope_SCOPE_WRITE, whileSuspended: true, takesAway: true},
	EndSession:   {scope: pb.Scope_SCOPE_READ, whileSuspended: true},
}

// Scope is the least that a key needs for the action.
func (a Action) Scope() pb.Scope { return rules[a].scope }

// TakesAway reports whether the action ends someone's access. A leaked key can use up its owner's
// budgets, so such an action must not wait for them.
func (a Action) TakesAway() bool { return rules[a].takesAway }

// Resource is what an action is about. The zero value asks only whether the principal may do such
// things at all.
type Resource struct {
	// Owner has the link or key, or will have it.
	Owner string
	// KeyScope is that of a key to create or revoke.
	KeyScope pb.Scope
	// Domain is where a link is to be created.
	Domain *pb.Domain
	// Link is the one that a share asks to read.
	Link link.Key
	// EveryOwner marks a webhook that gets the events of all owners.
	EveryOwner bool
}

// Check returns nil if the principal may do the action, and otherwise the refusal to show them.
func Check(p Principal, action Action, on Resource) error {
	rule, known := rules[action]
	switch {
	case p.Share != nil || action == ReadShared:
		return checkShare(p, action, on)
	case !known || action == Maintain && !p.system:
		return problem.Forbidden("no key may do this")
	case !Includes(p.Scope, rule.scope):
		return refuseScope(p, action)
	case p.Suspension != nil && !rule.whileSuspended:
		return problem.Forbidden("the owner %s is suspended: %s", p.Owner, p.Suspension.Reason)
	case p.Scope == pb.Scope_SCOPE_ADMIN:
		return nil
	case len(on.Domain.GetOwners()) > 0 && !slices.Contains(on.Domain.GetOwners(), p.Owner):
		return forbiddenField("domain", "this domain is kept for other owners")
	case on.Owner != "" && on.Owner != p.Owner:
		return refuseOtherOwner(action)
	case on.EveryOwner:
		return forbiddenField("every_owner", "only an admin can have a webhook for every owner's events")
	case on.KeyScope == pb.Scope_SCOPE_ADMIN && action == RevokeKey:
		return problem.Forbidden("only an admin can revoke a key with the admin scope")
	case on.KeyScope == pb.Scope_SCOPE_ADMIN:
		return problem.Forbidden("only an admin can make a key with the admin scope")
	}
	return nil
}

// May is Check for a caller that words the refusal itself, as when another owner's link must look like none.
func May(p Principal, action Action, on Resource) bool { return Check(p, action, on) == nil }

// MaySee reports whether a link exists, as far as the principal is to know.
func MaySee(p Principal, event *pb.LinkEvent) bool {
	if event == nil {
		return false
	}
	on := Resource{Owner: event.GetOwner(), Link: link.KeyOf(event.GetKey())}
	if p.Share != nil {
		return May(p, ReadShared, on)
	}
	return May(p, Read, on)
}

// MaySeeAllOn reports whether every link that can be made on a domain is one that the principal may see.
func MaySeeAllOn(p Principal, domain *pb.Domain) bool {
	return May(p, Oversee, Resource{}) || slices.Equal(domain.GetOwners(), []string{p.Owner})
}

func refuseScope(p Principal, action Action) error {
	needed := action.Scope()
	switch {
	case p.PersonID != "" && needed == pb.Scope_SCOPE_ADMIN:
		return problem.Forbidden("this needs a key with the admin scope")
	case p.PersonID != "":
		return problem.Forbidden("this needs the role %s, and yours in %s is %s", RoleName(needed), p.Owner, RoleName(p.Scope))
	case action == ExportHashes:
		return problem.Forbidden("JSON Lines holds password hashes, so it needs a key with the links or write scope; format=csv does not")
	case needed == pb.Scope_SCOPE_LINKS:
		return problem.Forbidden("this needs a key with the links or write scope, and this key has %s", ScopeName(p.Scope))
	}
	return problem.Forbidden("this needs a key with the %s scope, and this key has %s", ScopeName(needed), ScopeName(p.Scope))
}

func refuseOtherOwner(action Action) error {
	switch action {
	case CreateLink:
		return problem.Forbidden("only an admin can create a link for another owner")
	case CreateKey:
		return problem.Forbidden("only an admin can make a key for another owner")
	case RevokeKey:
		return problem.NotFound("there is no such key")
	case HandOver:
		return forbiddenField("owner", "only an admin, or a person who is a manager in both owners, can hand links over")
	}
	return forbiddenField("owner", "only an admin key can name another owner")
}

func forbiddenField(field, message string) error {
	refusal := problem.Forbidden("%s", message)
	refusal.Field = field
	return refusal
}
