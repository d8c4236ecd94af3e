package access

import (
	"slices"

	pb "waypost/proto"
)

// level is a scope, with its names for a key and for a member.
type level struct {
	scope      pb.Scope
	name, role string
}

// Each level includes those before it.
var levels = []level{
	{pb.Scope_SCOPE_UNSPECIFIED, "", ""},
	{pb.Scope_SCOPE_READ, "read", "viewer"},
	{pb.Scope_SCOPE_LINKS, "links", "editor"},
	{pb.Scope_SCOPE_WRITE, "write", "manager"},
	{pb.Scope_SCOPE_ADMIN, "admin", "admin"},
}

// rank is the place of the first level that matches, or that of the unspecified scope.
func rank(matches func(level) bool) int { return max(0, slices.IndexFunc(levels, matches)) }

func rankOf(scope pb.Scope) int { return rank(func(l level) bool { return l.scope == scope }) }

// Includes reports whether the first scope allows all that the second does.
func Includes(scope, other pb.Scope) bool { return rankOf(scope) >= rankOf(other) }

// Lesser is the scope that allows less.
func Lesser(a, b pb.Scope) pb.Scope { return levels[min(rankOf(a), rankOf(b))].scope }

// ScopeName is a scope as the API spells it for a key. It is empty for an unknown one.
func ScopeName(scope pb.Scope) string { return levels[rankOf(scope)].name }

// RoleName is a scope as the API spells it for a member. It is empty for an unknown one.
func RoleName(scope pb.Scope) string { return levels[rankOf(scope)].role }

// ScopeNamed reads a ScopeName. Any other text gives the unspecified scope, which allows nothing.
func ScopeNamed(name string) pb.Scope {
	return levels[rank(func(l level) bool { return l.name == name })].scope
}

// RoleNamed is ScopeNamed for a RoleName.
func RoleNamed(role string) pb.Scope {
	return levels[rank(func(l level) bool { return l.role == role })].scope
}
