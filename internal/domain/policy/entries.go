package policy

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"waypost/internal/domain/link"
)

// outcome is what became of a line.
type outcome int

const (
	understood  outcome = iota // It gave its entries, or has none to give, like a comment.
	unsupported                // It is a rule of a known format that cannot be applied to a link.
	unreadable
)

// localNames are the entries in a hosts file for the machine itself. They block nothing.
var localNames = []string{"localhost", "localhost.localdomain", "localhost4", "localhost4.localdomain4",
	"localhost6", "localhost6.localdomain6", "local", "broadcasthost", "0.0.0.0"}

var scheme = regexp.MustCompile(`^[a-zA-Z0-9+.*-]*://`)

// listedHost returns the canonical host of a name that may begin with a wildcard, or "".
func listedHost(name string) string {
	host := link.Host(strings.TrimPrefix(strings.TrimPrefix(name, "*"), "."))
	if strings.ContainsAny(host, `,;"'=(){}!$&~`) {
		return ""
	}
	return unmapped(host)
}

// dottedHost is listedHost for a name that may be a stray word. Neither does "com" block a
// top-level domain, nor is "404" the address 0.0.1.148.
func dottedHost(name string) string {
	host := listedHost(name)
	if hasNoDot(host) || strings.HasPrefix(host, "0.") && isNumber(name) {
		return ""
	}
	return host
}

// hasNoDot is false for an IPv6 address too.
func hasNoDot(host string) bool { return !strings.ContainsAny(host, ".:") }

func (b *builder) addHost(name string) outcome {
	host := dottedHost(name)
	if host == "" {
		return unreadable
	}
	b.add(key{kind: site, host: host})
	return understood
}

// addWord adds a host, a range or a URL.
func (b *builder) addWord(word string) outcome {
	word = unquoted(word)
	name, _, _ := strings.Cut(word, "#")
	addresses, isRange := rangeOf(name)
	switch {
	case isRange && addresses.IsValid():
		b.addRange(addresses)
		return understood
	case isRange:
		return unreadable
	case strings.Contains(name, "/"):
		return b.addURL(word)
	}
	return b.addHost(name)
}

// unquoted removes the quotes that a spreadsheet puts around a cell. It leaves a row of several as it is.
func unquoted(word string) string {
	inner := strings.Trim(word, `"`)
	if strings.HasPrefix(word, `"`) && strings.Contains(inner, `",`) {
		return word
	}
	return inner
}

// addURL adds a page, or a whole site if the URL ends at its host. It may lack a scheme.
func (b *builder) addURL(address string) outcome {
	written := scheme.FindString(address)
	name, rest := splitHost(address[len(written):])
	host := listedHost(name[strings.LastIndexByte(name, '@')+1:])
	isSite := slices.Contains([]string{"", "/", "?", "/?"}, rest)
	switch {
	case host == "":
		return unreadable
	case written == "*://" && !isSite, strings.HasSuffix(rest, "/*"): // A browser extension's match pattern.
		return b.addAdblockRule("||" + host + rest)
	case isSite && written == "":
		return b.addHost(name)
	case isSite && hasNoDot(host):
		b.add(key{kind: lone, host: host})
		return understood
	case isSite:
		b.add(key{kind: site, host: host})
		return understood
	}
	to := placeOf(host, "://"+rest)
	entry := key{kind: page, host: host, path: to.path + to.query}
	// No server sees a fragment, so it counts only where a script is likely to choose the content by it.
	isRoute := strings.HasPrefix(to.fragment, "#!") || strings.HasPrefix(to.fragment, "#/")
	if isRoute || entry.path == "/" && to.fragment != "" {
		entry.kind, entry.fragment = route, to.fragment
	}
	b.add(entry)
	return understood
}

// splitHost cuts a URL without a scheme where its path, query or fragment begins.
func splitHost(address string) (name, rest string) {
	end := strings.IndexAny(address, `/?#\`)
	if end < 0 {
		return address, ""
	}
	return address[:end], address[end:]
}

// isHostsLine reports whether the words are an address and then names. Some files shorten 0.0.0.0 to 0.
func isHostsLine(words []string) bool {
	if len(words) < 2 {
		return false
	}
	_, err := netip.ParseAddr(words[0])
	return err == nil || words[0] == "0"
}

// addNames adds the names of a hosts file's line. A bad one does not hide those after it.
func (b *builder) addNames(names []string) outcome {
	result := understood
	for _, name := range names {
		switch {
		case isLocalName(name):
		case strings.HasPrefix(name, "||"):
			result = max(result, b.addAdblockRule(name))
		default:
			result = max(result, b.addWord(name))
		}
	}
	return result
}

func isLocalName(name string) bool {
	name, _, _ = strings.Cut(strings.ToLower(name), "#")
	return slices.Contains(localNames, name) || strings.HasPrefix(name, "ip6-") && !strings.Contains(name, ".")
}
