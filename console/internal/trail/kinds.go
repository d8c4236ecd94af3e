package trail

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	pb "waypost/proto"
)

// Description is a control event as the audit trail shows it. It names what may be shown, so that no
// hash can slip in with a new field.
type Description struct {
	Type string
	// Owner is whose thing was changed. Without it, that is the owner of Link, or else only admins see the event.
	Owner   string
	Link    *pb.LinkKey
	Details map[string]string
	// Erasure marks the request to erase, which is all that stays in the trail of what it covers.
	Erasure bool
}

// KeyCreated is the type of both kinds of event that make a key.
const KeyCreated = "key.created"

type details = map[string]string

// kinds has a row for each field of ControlEvent's change. A nil row keeps that kind out of the trail.
var kinds = map[protoreflect.Name]func(*pb.ControlEvent, *control.State) Description{
	"owner_created": func(e *pb.ControlEvent, _ *control.State) Description {
		return Description{Type: "owner.created", Owner: e.GetOwnerCreated().GetName()}
	},
	"owner_set": func(e *pb.ControlEvent, _ *control.State) Description {
		settings := e.GetOwnerSet()
		return Description{Type: "owner.updated", Owner: settings.GetOwner(), Details: details{"default_domain": settings.GetDefaultDomain()}}
	},
	"key_created":         keyCreated,
	"limited_key_created": keyCreated,
	"key_revoked":         keyRevoked,
	"link_blocked": func(e *pb.ControlEvent, _ *control.State) Description {
		d := about(e.GetLinkBlocked(), "link.blocked", "owner.suspended")
		d.Details = details{"reason": e.GetLinkBlocked().GetReason()}
		return d
	},
	"link_unblocked": func(e *pb.ControlEvent, _ *control.State) Description {
		return about(e.GetLinkUnblocked(), "link.unblocked", "owner.reinstated")
	},
	"domain_set": domainSet,
	"erasure_asked": func(e *pb.ControlEvent, _ *control.State) Description {
		d := about(e.GetErasureAsked(), "link.erased", "owner.erased")
		d.Erasure = true
		return d
	},
	"erasure_confirmed": nil,

	"share_created": func(e *pb.ControlEvent, _ *control.State) Description {
		share := e.GetShareCreated()
		return Description{Type: "share.created", Owner: share.GetOwner(), Link: share.GetKey(), Details: details{
			"id": share.GetId(), "name": share.GetName(), "tag": share.GetTag(),
		}}
	},
	"share_revoked": func(e *pb.ControlEvent, _ *control.State) Description {
		revocation := e.GetShareRevoked()
		return Description{Type: "share.revoked", Owner: revocation.GetOwner(), Details: details{"id": cmp.Or(revocation.GetShareIds()...)}}
	},

	"webhook_set": webhookSet,
	"webhook_deleted": func(e *pb.ControlEvent, _ *control.State) Description {
		end := e.GetWebhookDeleted()
		return Description{Type: "webhook.deleted", Owner: end.GetOwner(), Details: details{"id": end.GetId()}}
	},
	"webhook_noted": nil,

	"member_invited": func(e *pb.ControlEvent, state *control.State) Description {
		invitation := e.GetMemberInvited()
		return aboutMember(state, "member.invited", invitation.GetOwner(), invitation.GetMemberId(), "", invitation.GetRole())
	},
	"member_joined": func(e *pb.ControlEvent, state *control.State) Description {
		joining := e.GetMemberJoined()
		return aboutMember(state, "member.joined", joining.GetOwner(), joining.GetMemberId(), joining.GetPersonId(), joining.GetGroupRole())
	},
	"role_changed": func(e *pb.ControlEvent, state *control.State) Description {
		change := e.GetRoleChanged()
		return aboutMember(state, "member.updated", change.GetOwner(), change.GetMemberId(), change.GetPersonId(), change.GetRole())
	},
	"member_removed": func(e *pb.ControlEvent, state *control.State) Description {
		removal := e.GetMemberRemoved()
		return aboutMember(state, "member.removed", removal.GetOwner(), cmp.Or(removal.GetMemberIds()...), removal.GetPersonId(), 0)
	},
	"person_changed": personChanged,
	"person_erased": func(e *pb.ControlEvent, _ *control.State) Description {
		return Description{Type: "person.erased", Details: details{"person_id": e.GetPersonErased().GetId()}, Erasure: true}
	},
	"session_ended": nil,
}

var changeField = new(pb.ControlEvent).ProtoReflect().Descriptor().Oneofs().ByName("change")

// Describe returns false for an event that the trail does not show, or whose kind only a later release knows.
func Describe(event *pb.ControlEvent, state *control.State) (Description, bool) {
	kind := event.ProtoReflect().WhichOneof(changeField)
	if kind == nil || kinds[kind.Name()] == nil {
		return Description{}, false
	}
	return kinds[kind.Name()](event, state), true
}

// about describes a record that is about either a link or an owner.
func about(record control.Record, linkType, ownerType string) Description {
	if record.GetKey() != nil {
		return Description{Type: linkType, Link: record.GetKey()}
	}
	return Description{Type: ownerType, Owner: record.GetOwner()}
}

func keyCreated(e *pb.ControlEvent, _ *control.State) Description {
	key := control.KeyCreated(e)
	d := Description{Type: KeyCreated, Owner: key.GetOwner(), Details: details{
		"id": key.GetId(), "name": key.GetName(), "scope": access.ScopeName(key.GetScope()),
	}}
	if key.GetExpiresAt() != nil {
		d.Details["expires_at"] = key.GetExpiresAt().AsTime().Format(time.RFC3339)
	}
	return d
}

func keyRevoked(e *pb.ControlEvent, state *control.State) Description {
	id := e.GetKeyRevoked().GetKeyId()
	key, known := state.Key(id)
	if !known && !e.GetActor().GetAdmin() {
		key.Owner = e.GetActor().GetOwner() // It has been forgotten, and only an admin can revoke another owner's.
	}
	d := Description{Type: "key.revoked", Owner: key.Owner, Details: details{"id": id, "name": key.Name}}
	if e.GetKeyRevoked().GetDescendants() {
		d.Details["descendants"] = "true"
	}
	return d
}

func domainSet(e *pb.ControlEvent, _ *control.State) Description {
	domain := e.GetDomainSet()
	d := Description{Type: "domain.set", Details: details{
		"host": domain.GetHost(), "owners": strings.Join(domain.GetOwners(), ", "),
		"root_url": domain.GetRootUrl(), "not_found_url": domain.GetNotFoundUrl(), "code_style": domain.GetCodeStyle(),
	}}
	for name, content := range map[string]string{"apple_app_site_association": domain.GetAppleAppSiteAssociation(), "assetlinks": domain.GetAssetlinks()} {
		if content != "" {
			d.Details[name] = content
		}
	}
	if domain.GetRemoved() {
		d.Type = "domain.removed"
	}
	if len(domain.GetOwners()) == 1 { // A domain that several owners share would tell each of the others.
		d.Owner = domain.GetOwners()[0]
	}
	return d
}

// webhookSet shows only the URL's host, since the rest can be a secret.
func webhookSet(e *pb.ControlEvent, _ *control.State) Description {
	webhook := e.GetWebhookSet()
	d := Description{Type: "webhook.updated", Owner: webhook.GetOwner(), Details: details{"id": webhook.GetId(), "name": webhook.GetName()}}
	if address, err := url.Parse(webhook.GetUrl()); err == nil {
		d.Details["receiver"] = address.Host
	}
	switch {
	case webhook.GetRevision() == 1:
		d.Type = "webhook.created"
	case webhook.GetSecretId() == e.GetId():
		d.Type = "webhook.rotated"
	case webhook.GetStartId() == e.GetId():
		d.Type = "webhook.replayed"
	case webhook.GetPaused() && webhook.GetPauseReason() == "":
		d.Type = "webhook.paused"
	}
	return d
}

// aboutMember takes the address from the state and not from the event, which stays in the log for a while after an erasure.
func aboutMember(state *control.State, eventType, owner, memberID, personID string, role pb.Scope) Description {
	member, inForce := state.Member(memberID)
	if !inForce {
		member, _ = state.EndedMember(memberID)
	}
	name := member.Invitation.GetEmail()
	if personID != "" {
		name = control.PersonName(state.Person(personID))
	}
	return Description{Type: eventType, Owner: owner, Details: details{
		"member_id": memberID, "person_id": personID, "name": name, "role": access.RoleName(role),
	}}
}

// personChanged has no owner, since a person can belong to several.
func personChanged(e *pb.ControlEvent, state *control.State) Description {
	id := e.GetPersonChanged().GetId()
	d := Description{Type: "person.updated", Details: details{"person_id": id, "name": control.PersonName(state.Person(id))}}
	if len(e.GetPersonChanged().GetResetHash()) > 0 {
		d.Type = "person.reset"
	}
	return d
}
