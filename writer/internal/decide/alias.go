package decide

import (
	"slices"
	"strings"
	"unicode"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

// Paths that the edge answers itself, or that browsers ask for unprompted.
var reservedAliases = []string{"v1", "robots.txt", "favicon.ico", "sitemap.xml", "apple-touch-icon.png"}

const (
	joiners      = "\u200c\u200d" // Part of some scripts' spelling, and of emoji.
	emojiStyle   = '\ufe0f'
	blankBraille = '\u2800'
)

// AliasKey checks an alias and gives its key.
func AliasKey(domain, alias string) (link.Key, error) {
	key := link.NewKey(domain, alias)
	if key.Code == "" {
		return key, problem.Invalid("alias", "alias is empty: leave it out to get a generated code")
	}
	if len(key.Code) > link.MaxCodeBytes {
		return key, problem.Invalid("alias", "alias is longer than the limit of %d bytes", link.MaxCodeBytes)
	}
	var previous rune
	for _, r := range key.Code {
		if !allowedInAlias(previous, r) {
			return key, problem.Invalid("alias", "alias holds the character %+q: use letters, digits, emoji and - _ . ~", r)
		}
		previous = r
	}
	if strings.Trim(key.Code, "."+joiners) != key.Code {
		return key, problem.Invalid("alias", "alias begins or ends with a dot or a joiner, which would get lost in a pasted link")
	}
	if slices.Contains(reservedAliases, key.Folded().Code) {
		return key, problem.Invalid("alias", "alias %q is reserved", key.Code)
	}
	return key, nil
}

// allowedInAlias takes invisible characters only where spelling needs them, since elsewhere they
// would make a look-alike of another alias.
func allowedInAlias(previous, r rune) bool {
	switch {
	case r == emojiStyle:
		return unicode.IsSymbol(previous) && previous > unicode.MaxASCII
	case strings.ContainsRune(joiners, r):
		return previous > unicode.MaxASCII && !unicode.Is(unicode.Latin, previous) && !strings.ContainsRune(joiners, previous)
	case unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) || r == blankBraille:
		return false
	case unicode.IsMark(r):
		return previous != 0
	}
	return unicode.In(r, unicode.Letter, unicode.Number) || strings.ContainsRune("-_.~", r) ||
		r > unicode.MaxLatin1 && r != unicode.ReplacementChar && unicode.In(r, unicode.So, unicode.Sk)
}
