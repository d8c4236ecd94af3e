// Package link holds the rules about links that several roles share: keys,
// the order of events, and which events this build understands.
package link

import (
	"net/url"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	pb "waypost/proto"
)

// DefaultDomain is the fixed identity of the default domain, so that changing
// its host name orphans nothing.
const DefaultDomain = ""

// MaxCodeBytes is the longest code that a link can have. Only an import brings codes this long.
const MaxCodeBytes = 1024

// VisitPrefix is the API-style path under which an edge serves every code a second time.
const VisitPrefix = "/v1/r/"

// Key names a link.
type Key struct{ Domain, Code string }

// NewKey makes a key from a code in any Unicode normal form.
func NewKey(domain, code string) Key { return Key{domain, norm.NFC.String(code)} }

// KeyOf converts from the wire form.
func KeyOf(key *pb.LinkKey) Key { return Key{key.GetDomain(), key.GetCode()} }

// Proto converts to the wire form.
func (k Key) Proto() *pb.LinkKey { return &pb.LinkKey{Domain: k.Domain, Code: k.Code} }

// Folded is the key that all spellings of an alias share.
func (k Key) Folded() Key {
	if isPrintableASCII(k.Code) {
		return Key{k.Domain, strings.ToLower(k.Code)}
	}
	return NewKey(k.Domain, cases.Fold().String(k.Code))
}

// isPrintableASCII picks the codes that need none of Unicode's tables, of which a scan asks for many.
func isPrintableASCII(code string) bool {
	return !strings.ContainsFunc(code, func(r rune) bool { return r < ' ' || r > '~' })
}

// String is unambiguous, because a domain holds no slash.
func (k Key) String() string { return k.Domain + "/" + k.Code }

// Path is the path of a code's short URL. Slashes stay, so that it reads like the printed link.
func Path(code string) string {
	// A first slash stays encoded, because "//a" on its own would name the host a.
	escaped := url.PathEscape(code)
	first := min(len(escaped), 1)
	return "/" + escaped[:first] + strings.ReplaceAll(escaped[first:], "%2F", "/")
}
