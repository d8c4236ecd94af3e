package access

import (
	"strings"

	pb "waypost/proto"
)

// Principal is whoever asks for something: an API key, or Waypost itself.
type Principal struct {
	Owner          string
	KeyID, KeyName string
	Scope          pb.Scope
	// Suspension is set while the owner is suspended. The writer fills it in, since it decides changes.
	Suspension *Suspension
	// system marks Waypost's own roles, which have no key.
	system bool
}

// Suspension stops an owner's changes.
type Suspension struct{ Reason string }

// System is the principal of the commands that no person sends.
func System() Principal {
	return Principal{KeyName: "waypost", Scope: pb.Scope_SCOPE_ADMIN, system: true}
}

// Actor names the principal in commands and events.
func (p Principal) Actor() *pb.Actor {
	return &pb.Actor{Owner: p.Owner, KeyId: p.KeyID, KeyName: p.KeyName, Admin: p.Scope == pb.Scope_SCOPE_ADMIN}
}

// ScopeName is a scope as the API spells it.
func ScopeName(scope pb.Scope) string {
	return strings.ToLower(strings.TrimPrefix(scope.String(), "SCOPE_"))
}
