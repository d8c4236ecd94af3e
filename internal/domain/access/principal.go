package access

import (
	"cmp"
	"time"

	pb "waypost/proto"
)

// Principal is whoever asks for something: an API key, a person in an owner, a share, or Waypost itself.
type Principal struct {
	Owner          string
	KeyID, KeyName string
	// PersonID is set instead of a key.
	PersonID string
	// MemberID is the person's membership in the owner, or the one to which the key is tied.
	MemberID string
	Scope    pb.Scope
	// Session is zero for a request that came with a key.
	Session Session
	// Suspension is set while the owner is suspended.
	Suspension *Suspension
	// Share is set instead of a key or a person. Such a principal has no scope.
	Share *Share
	// system marks Waypost's own roles, which have no key.
	system bool
}

// Session is a browser's sign-in.
type Session struct {
	// Until also tells it from the principal's other sessions.
	Until time.Time
	// Stamp changes with a person's password.
	Stamp string
}

// Suspension stops an owner's changes.
type Suspension struct{ Reason string }

// System is the principal of the commands that no person sends.
func System() Principal {
	return Principal{KeyName: "waypost", Scope: pb.Scope_SCOPE_ADMIN, system: true}
}

// ID is the key's or the person's id.
func (p Principal) ID() string { return cmp.Or(p.KeyID, p.PersonID) }

// Actor names the principal in commands and events.
func (p Principal) Actor() *pb.Actor {
	return &pb.Actor{
		Owner: p.Owner, KeyId: p.KeyID, KeyName: p.KeyName, PersonId: p.PersonID, MemberId: p.MemberID,
		Admin: p.Scope == pb.Scope_SCOPE_ADMIN,
	}
}

// ActorID is the id of the key or the person behind an event. It is empty for Waypost itself.
func ActorID(actor *pb.Actor) string { return cmp.Or(actor.GetKeyId(), actor.GetPersonId()) }
