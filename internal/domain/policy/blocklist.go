package policy

import (
	"hash/maphash"
	"slices"
	"strings"

	"go4.org/netipx"
)

var seed = maphash.MakeSeed()

// kind says what a key stands for.
type kind int

const (
	site   kind = iota // A host and its subdomains.
	lone               // A host without a dot, and no subdomain: it could be a top-level domain.
	page               // One page of one host.
	route              // One fragment of a page.
	folder             // An Adblock rule's path, in lower case, and all below it, on a host and its subdomains.
	// These two block nothing. They spare most lookups the search through fragments and paths.
	hasRoutes
	hasFolders
)

// key is one thing that a list can hold. Its path includes the query.
type key struct {
	kind                 kind
	host, path, fragment string
}

func (k key) hash() uint64 { return maphash.Comparable(seed, k) }

// blocklist is a set of destinations that never changes. It holds 8 bytes for each key.
type blocklist struct {
	hashes []uint64 // Sorted.
	ranges *netipx.IPSet
}

// builder collects a blocklist's entries.
type builder struct {
	hashes  []uint64
	ranges  netipx.IPSetBuilder
	entries int
	// last is the hash of the latest entry.
	last uint64
}

func (b *builder) add(entry key) {
	switch entry.kind {
	case route:
		b.hashes = append(b.hashes, key{kind: hasRoutes, host: entry.host, path: entry.path}.hash())
	case folder:
		b.hashes = append(b.hashes, key{kind: hasFolders, host: entry.host}.hash())
	}
	b.last = entry.hash()
	b.hashes = append(b.hashes, b.last)
	b.entries++
}

func (b *builder) addRange(addresses netipx.IPRange) {
	b.last = maphash.Comparable(seed, addresses)
	b.ranges.AddRange(addresses)
	b.entries++
}

func (b *builder) build() *blocklist {
	slices.Sort(b.hashes)
	ranges, _ := b.ranges.IPSet() // It fails only for an invalid range, which rangeOf never gives.
	return &blocklist{hashes: slices.Clone(slices.Compact(b.hashes)), ranges: ranges}
}

// union returns a list of all that two lists hold. The first may be nil.
func union(first, second *blocklist) *blocklist {
	if first == nil {
		return second
	}
	both := builder{hashes: slices.Concat(first.hashes, second.hashes)}
	both.ranges.AddSet(first.ranges)
	both.ranges.AddSet(second.ranges)
	return both.build()
}

func (b *blocklist) has(entry key) bool {
	_, found := slices.BinarySearch(b.hashes, entry.hash())
	return found
}

// covers reports whether any entry stands for the place.
func (b *blocklist) covers(to place) bool {
	return b.coversHost(to.host) || b.coversPage(to) || b.coversFolder(to)
}

func (b *blocklist) coversHost(host string) bool {
	for name := range parents(host) {
		if b.has(key{kind: site, host: name}) {
			return true
		}
	}
	if hasNoDot(host) {
		return b.has(key{kind: lone, host: host})
	}
	address, isAddress := addressOf(host)
	return isAddress && b.ranges.Contains(address)
}

// coversPage also matches a place that has more parameters after the listed ones.
func (b *blocklist) coversPage(to place) bool {
	whole := to.path + to.query
	for query := range beginnings(to.query, startsParameter) {
		path := whole[:len(to.path)+len(query)]
		if b.has(key{kind: page, host: to.host, path: path}) {
			return true
		}
		if to.fragment == "" || !b.has(key{kind: hasRoutes, host: to.host, path: path}) {
			continue
		}
		for fragment := range beginnings(to.fragment, startsParameter) {
			if b.has(key{kind: route, host: to.host, path: path, fragment: fragment}) {
				return true
			}
		}
	}
	return false
}

func (b *blocklist) coversFolder(to place) bool {
	for name := range parents(to.host) {
		if !b.has(key{kind: hasFolders, host: name}) {
			continue
		}
		for path := range beginnings(to.adblockPath(), isAdblockSeparator) {
			if b.has(key{kind: folder, host: name, path: path}) {
				return true
			}
		}
	}
	return false
}

func startsParameter(r rune) bool { return strings.ContainsRune("?&", r) }
