package link

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"waypost/internal/domain/problem"
)

// maxAliasBytes is the longest alias that an owner can choose.
const maxAliasBytes = 128

// Paths that the edge answers itself, or that browsers and other programs ask for unprompted.
var (
	reservedCodes    = []string{"robots.txt", "favicon.ico", "sitemap.xml", "apple-touch-icon.png"}
	reservedPrefixes = []string{VisitPrefix, "/.well-known/"}
)

// The paths of YOURLS's and Shlink's APIs, which they serve on the short domain. Their clients send keys there.
var (
	apiCodes    = []string{"yourls-api.php", "rest/health"}
	apiPrefixes = []string{"yourls-api.php/", "rest/v1/", "rest/v2/", "rest/v3/"}
)

// IsAPICall reports whether a client of YOURLS or Shlink would ask for this code. No new link can have it.
func IsAPICall(code []byte) bool {
	code = bytes.TrimLeft(code, "/") // A client adds its path to an address that can end in a slash.
	isUnder := func(prefix string) bool { return len(code) >= len(prefix) && string(code[:len(prefix)]) == prefix }
	is := func(path string) bool { return string(code) == path }
	return slices.ContainsFunc(apiCodes, is) || slices.ContainsFunc(apiPrefixes, isUnder)
}

// apiSegment is kept for the API. An import may still use it, since a printed link cannot change.
const apiSegment = "v1"

// ImportedKey checks a code from another shortener, and gives its key. It takes whatever a URL's path can carry.
func ImportedKey(domain, code string) (Key, error) {
	key := NewKey(domain, code)
	segments := strings.Split(key.Code, "/")
	switch {
	case key.Code == "":
		return key, problem.Invalid("alias", "alias is empty: leave it out to get a generated code")
	case len(key.Code) > MaxCodeBytes:
		return key, problem.Invalid("alias", "alias is longer than the limit of %d bytes", MaxCodeBytes)
	case !utf8.ValidString(key.Code) || strings.ContainsFunc(key.Code, unicode.IsControl):
		return key, problem.Invalid("alias", "alias is not valid UTF-8, or holds a control character such as a line break")
	case strings.Trim(key.Code, "/") == "":
		return key, problem.Invalid("alias", "alias holds nothing but '/'")
	case slices.Contains(segments, ".") || slices.Contains(segments, ".."):
		return key, problem.Invalid("alias", "alias has a segment of only one or two dots, which browsers remove from a path")
	case isReserved(key.Folded().Code):
		return key, errReserved(key)
	}
	return key, nil
}

func isReserved(folded string) bool {
	isUnder := func(prefix string) bool { return strings.HasPrefix("/"+folded, prefix) }
	return slices.Contains(reservedCodes, folded) || slices.ContainsFunc(reservedPrefixes, isUnder) || IsAPICall([]byte(folded))
}

func errReserved(key Key) error {
	return problem.Invalid("alias", "alias %q is reserved", key.Code)
}

// AliasKey checks an alias that an owner chose, and gives its key. It is stricter than ImportedKey, so that
// a new link survives being pasted and cannot pass for another.
func AliasKey(domain, alias string) (Key, error) {
	key := NewKey(domain, alias)
	if len(key.Code) > maxAliasBytes {
		return key, problem.Invalid("alias", "alias is longer than the limit of %d bytes", maxAliasBytes)
	}
	if _, err := ImportedKey(domain, alias); err != nil {
		return key, err
	}
	segments := strings.Split(key.Code, "/")
	for _, segment := range segments {
		if err := checkSegment(segment); err != nil {
			return key, err
		}
	}
	if strings.Trim(key.Code, "."+Joiners) != key.Code {
		return key, problem.Invalid("alias", "alias begins or ends with a dot or a joiner, which would get lost in a pasted link")
	}
	if strings.EqualFold(segments[0], apiSegment) {
		return key, errReserved(key)
	}
	return key, nil
}

func checkSegment(segment string) error {
	if segment == "" {
		return problem.Invalid("alias", "alias begins or ends with '/', or has two in a row")
	}
	var previous rune
	for i, r := range segment {
		inKeycap := StartsKeycap(segment[i:]) || IsSelector(r) && i > 0 && StartsKeycap(segment[i-1:])
		if !inKeycap && !allowedInAlias(previous, r) {
			return problem.Invalid("alias", "alias holds the character %+q: use letters, digits, emoji and - _ . ~ /", r)
		}
		previous = r
	}
	return nil
}

// allowedInAlias takes invisible characters only where spelling needs them, since elsewhere they
// would make a look-alike of another alias.
func allowedInAlias(previous, r rune) bool {
	switch {
	case IsSelector(r):
		return IsPictograph(previous)
	case IsFlagTag(r):
		return previous == '🏴' || IsFlagTag(previous)
	case strings.ContainsRune(Joiners, r):
		return previous > unicode.MaxASCII && !unicode.Is(unicode.Latin, previous) && !strings.ContainsRune(Joiners, previous)
	case IsInvisible(r):
		return false
	case unicode.IsMark(r):
		return previous != 0
	}
	return unicode.In(r, unicode.Letter, unicode.Number) || strings.ContainsRune("-_.~", r) || IsPictograph(r)
}
