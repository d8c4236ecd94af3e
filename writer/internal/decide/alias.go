package decide

import (
	"slices"
	"strings"
	"unicode"

	"waypost/internal/link"
	"waypost/internal/problem"
)

// Paths that the edge answers itself, or that browsers ask for unprompted.
var reservedAliases = []string{"v1", "robots.txt", "favicon.ico", "sitemap.xml", "apple-touch-icon.png"}

const joiners = "\u200c\u200d" // Part of some scripts' spelling, and of emoji.

// AliasKey checks an alias and gives its key.
func AliasKey(domain, alias string) (link.Key, error) {
	key := link.NewKey(domain, alias)
	if key.Code == "" {
		return key, problem.Invalid("alias", "alias is empty: leave it out to get a generated code")
	}
	if len(key.Code) > link.MaxCodeBytes {
		return key, problem.Invalid("alias", "alias is longer than the limit of %d bytes", link.MaxCodeBytes)
	}
	for _, r := range key.Code {
		if !allowedInAlias(r) {
			return key, problem.Invalid("alias", "alias holds the character %q: use letters, digits, emoji and - _ . ~", r)
		}
	}
	if strings.Trim(key.Code, "."+joiners) != key.Code {
		return key, problem.Invalid("alias", "alias begins or ends with a dot or a joiner, which would get lost in a pasted link")
	}
	if slices.Contains(reservedAliases, key.Folded().Code) {
		return key, problem.Invalid("alias", "alias %q is reserved", key.Code)
	}
	return key, nil
}

func allowedInAlias(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || strings.ContainsRune("-_.~"+joiners, r) ||
		r > unicode.MaxLatin1 && r != unicode.ReplacementChar && unicode.In(r, unicode.So, unicode.Sk)
}
