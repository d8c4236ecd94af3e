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

// ownNames are what a hosts file says about the machine itself.
var ownNames = []string{"localhost", "localhost.localdomain", "local", "broadcasthost", "0.0.0.0"}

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
			if !list.addLine(line) {
				if list.skipped++; list.skipped == 1 {
					list.firstSkipped = number
				}
			}
		}
		if len(list.entries) > maxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d entries", maxEntries)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	// Such as the error page of a download that failed.
	if list.skipped > len(list.entries) {
		return nil, fmt.Errorf("most of its lines, from line %d on, are neither a host, a hosts file's entry nor a URL", list.firstSkipped)
	}
	slices.Sort(list.entries)
	return list, nil
}

// addLine reports whether it understood the line.
func (b *blocklist) addLine(line string) bool {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return strings.ContainsRune("#!;", rune(word[0])) }); comment >= 0 {
		words = words[:comment]
	}
	if len(words) > 1 {
		if _, err := netip.ParseAddr(words[0]); err != nil {
			return false
		}
		words = slices.DeleteFunc(words[1:], func(name string) bool { return slices.Contains(ownNames, name) || strings.HasPrefix(name, "ip6-") })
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

// entryOf is a host, or a host with a page, or "".
func entryOf(word string) string {
	if !strings.Contains(word, "/") {
		word, _, _ = strings.Cut(word, "#")
		// One word of prose must not block a whole top-level domain.
		if host := listedHost(strings.TrimSuffix(strings.TrimPrefix(word, "||"), "^")); strings.ContainsAny(host, ".:") {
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

// pageOf gives a URL's path and query, in one spelling for all that lead to the same place.
func pageOf(address string) (page, query string) {
	address, _, _ = strings.Cut(address, "#")
	if start := strings.IndexByte(address, '?'); start >= 0 {
		address, query = address[:start], unescaped(strings.TrimSuffix(address[start:], "?"))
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

// covers reports whether the list has the host, a domain above it, or the page with none or the first of its parameters.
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
