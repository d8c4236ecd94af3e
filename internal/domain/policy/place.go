package policy

import (
	"iter"
	"net/url"
	"path"
	"strings"
)

// maxCuts bounds the lookups that one long URL can cause.
const maxCuts = 256

// place is a URL without its scheme and port, normalised so that equivalent spellings compare equal.
// The query and the fragment begin with their ? and #, or are empty.
type place struct{ host, path, query, fragment string }

// placeOf reads a URL whose host is already known.
func placeOf(host, address string) place {
	to := place{host: unmapped(host)}
	address, fragment, _ := strings.Cut(address, "#")
	if fragment != "" {
		to.fragment = "#" + unescaped(fragment)
	}
	address, query, _ := strings.Cut(address, "?")
	if query != "" {
		to.query = "?" + unescaped(query)
	}
	_, address, _ = strings.Cut(strings.ReplaceAll(address, `\`, "/"), "://")
	_, address, _ = strings.Cut(address, "/")
	to.path = path.Clean("/" + unescaped(address))
	return to
}

// adblockPath is all that follows the host. Adblock rules ignore case, and some lists rely on that.
func (p place) adblockPath() string {
	return strings.ToLower(p.path + p.query + p.fragment)
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// parents gives a host and each domain above it.
func parents(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(host) {
			_, parent, found := strings.Cut(host, ".")
			if !found {
				return
			}
			host = parent
		}
	}
}

// beginnings gives the text, and the part of it before each separator.
func beginnings(text string, isSeparator func(rune) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(text) {
			return
		}
		cuts := 0
		for i, r := range text {
			if !isSeparator(r) {
				continue
			}
			cuts++
			if cuts > maxCuts || !yield(text[:i]) {
				return
			}
		}
	}
}
