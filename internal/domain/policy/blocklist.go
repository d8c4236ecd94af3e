package policy

import (
	"bufio"
	"fmt"
	"hash/maphash"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"waypost/internal/domain/link"
)

const (
	maxEntries   = 10_000_000
	maxLineBytes = 1 << 20
)

// localNames are the entries in a hosts file for the machine itself. They block nothing.
var localNames = []string{"localhost", "localhost.localdomain", "local", "broadcasthost", "0.0.0.0"}

var seed = maphash.MakeSeed()

// blocklist holds hashes of hosts and of pages, 8 bytes for each.
type blocklist struct {
	entries               []uint64 // Sorted.
	skipped, firstSkipped int
}

func readBlocklist(name string) (*blocklist, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	list := new(blocklist)
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			understood := list.addLine(line)
			if understood {
				continue
			}
			list.skipped++
			if list.skipped == 1 {
				list.firstSkipped = number
			}
		}
		if len(list.entries) > maxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d entries", maxEntries)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	// A file that is mostly unreadable is not a blocklist. It may be the error page of a failed download.
	if list.skipped > len(list.entries) {
		return nil, fmt.Errorf("most of its lines, from line %d on, are neither a host, a hosts file's entry nor a URL", list.firstSkipped)
	}
	slices.Sort(list.entries)
	return list, nil
}

// addLine adds the line's entries, and reports whether it understood the line.
func (b *blocklist) addLine(line string) bool {
	words := strings.Fields(line)
	startsComment := func(word string) bool { return strings.ContainsRune("#!;", rune(word[0])) }
	if comment := slices.IndexFunc(words, startsComment); comment >= 0 {
		words = words[:comment]
	}
	if len(words) > 1 { // A hosts file's line: an address, then names.
		if _, err := netip.ParseAddr(words[0]); err != nil {
			return false
		}
		words = slices.DeleteFunc(words[1:], func(name string) bool { return slices.Contains(localNames, name) || strings.HasPrefix(name, "ip6-") })
	}
	for _, word := range words {
		entry := entryOf(strings.Trim(word, `"`))
		if entry == "" {
			return false
		}
		b.entries = append(b.entries, maphash.String(seed, entry))
	}
	return true
}

// entryOf normalises a word to a host, or to a host with a path and query. It returns "" for anything else.
func entryOf(word string) string {
	if !strings.Contains(word, "/") {
		word, _, _ = strings.Cut(word, "#")
		host := listedHost(strings.TrimSuffix(strings.TrimPrefix(word, "||"), "^"))
		// Require a dot or colon, so that a stray word such as "com" cannot block a top-level domain.
		if strings.ContainsAny(host, ".:") {
			return host
		}
		return ""
	}
	if !strings.Contains(word, "://") {
		word = "http://" + word
	}
	host := link.HostOf(word)
	page, query := pageOf(word)
	if host == "" || page == "/" && query == "" {
		return host
	}
	return host + page + query
}

func listedHost(name string) string {
	host := link.Host(strings.TrimPrefix(strings.TrimPrefix(name, "*"), "."))
	if strings.ContainsAny(host, `,;"'=(){}!`) {
		return ""
	}
	return host
}

// pageOf returns a URL's path and query, normalised so that equivalent spellings compare equal.
func pageOf(address string) (page, query string) {
	address, _, _ = strings.Cut(address, "#")
	if start := strings.IndexByte(address, '?'); start >= 0 {
		query = unescaped(strings.TrimSuffix(address[start:], "?"))
		address = address[:start]
	}
	_, address, _ = strings.Cut(strings.ReplaceAll(address, `\`, "/"), "://")
	_, page, _ = strings.Cut(address, "/")
	return path.Clean("/" + unescaped(page)), query
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// covers reports whether the list has the host, one of its parent domains, or the page. A listed page
// also matches when the address has more query parameters after the listed ones.
func (b *blocklist) covers(host, address string) bool {
	for name := range parents(host) {
		if b.has(name) {
			return true
		}
	}
	page, query := pageOf(address)
	for i := range min(len(query), 1024) {
		if query[i] == '&' && b.has(host+page+query[:i]) {
			return true
		}
	}
	return b.has(host+page) || b.has(host+page+query)
}

func (b *blocklist) has(entry string) bool {
	_, found := slices.BinarySearch(b.entries, maphash.String(seed, entry))
	return found
}
