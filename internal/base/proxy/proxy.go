// Package proxy finds a visitor's address behind the proxies that the operator trusts.
package proxy

import (
	"bytes"
	"net/netip"
	"slices"
	"unsafe"
)

// maxHops bounds the work that one request can cause.
const maxHops = 32

// Trusted lists the networks whose forwarding headers are believed.
type Trusted []netip.Prefix

// Has reports whether the address is a trusted proxy's.
func (t Trusted) Has(address netip.Addr) bool {
	for _, network := range t {
		if network.Contains(address) {
			return true
		}
	}
	return false
}

// Format is the syntax of a header to which each proxy appends an entry.
type Format struct {
	cutLast func(line []byte) (rest, entry []byte)
	address func(entry []byte) (netip.Addr, bool)
}

// ForwardedFor is X-Forwarded-For, a list of addresses.
var ForwardedFor = Format{cutLast: cutLastAddress, address: parse}

func cutLastAddress(line []byte) (rest, entry []byte) {
	comma := bytes.LastIndexByte(line, ',')
	return line[:max(comma, 0)], line[comma+1:]
}

// Visitor reads a header's lines from the right, for as long as a trusted proxy wrote
// them: what lies further left is the visitor's own claim. An unreadable entry ends the search.
func (t Trusted) Visitor(peer netip.Addr, format Format, lines [][]byte) netip.Addr {
	visitor, hops := peer, 0
	for _, line := range slices.Backward(lines) {
		for len(line) > 0 {
			hops++
			if hops > maxHops || !t.Has(visitor) {
				return visitor
			}
			var entry []byte
			line, entry = format.cutLast(line)
			entry = bytes.TrimSpace(entry)
			if len(entry) == 0 {
				continue
			}
			address, ok := format.address(entry)
			if !ok {
				return visitor
			}
			visitor = address
		}
	}
	return visitor
}

// parse also accepts the port and the brackets that some proxies add.
func parse(entry []byte) (netip.Addr, bool) {
	if entry[0] == '[' {
		entry, _, _ = bytes.Cut(entry[1:], []byte("]"))
	} else if bytes.Count(entry, []byte(":")) == 1 {
		entry, _, _ = bytes.Cut(entry, []byte(":"))
	}
	entry, _, _ = bytes.Cut(entry, []byte("%"))
	// unsafe.String avoids an allocation. It is safe because ParseAddr retains only the zone, which is cut off above.
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(entry), len(entry)))
	return address.Unmap(), err == nil
}
