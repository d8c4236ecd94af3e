package policy

import (
	"net/netip"
	"strconv"
	"strings"

	"go4.org/netipx"
)

const (
	// maxBits is the longest prefix of any range. A greater number after a slash names a page.
	maxBits = 128
	// mappedBits is the length of the prefix under which IPv6 holds IPv4's addresses.
	mappedBits = 96
	// minLooseBits is the shortest prefix whose address need not be the range's first. 192.0.2.7/24 is a
	// common way to write a range, but 192.0.2.7/4 is more likely a page than a sixteenth of the internet.
	minLooseBits = 16
)

// addressOf returns the IP address that a canonical host spells, if it is one.
func addressOf(host string) (netip.Addr, bool) {
	if host == "" || !strings.ContainsAny(host[len(host)-1:], "0123456789]") {
		return netip.Addr{}, false // This spares a name the parser's error, which allocates.
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return address.Unmap(), err == nil
}

// unmapped spells a host such as [::ffff:c000:201] as the IPv4 address that it reaches.
func unmapped(host string) string {
	if !strings.HasPrefix(host, "[") {
		return host
	}
	if address, _ := addressOf(host); address.Is4() {
		return address.String()
	}
	return host
}

// rangeOf reads 192.0.2.0/24 or 192.0.2.1-192.0.2.9. Text of that shape is no host or page, even if
// the range is invalid.
func rangeOf(text string) (addresses netipx.IPRange, hasShape bool) {
	end := strings.IndexAny(text, "/-")
	if end < 0 {
		return addresses, false
	}
	first, err := netip.ParseAddr(strings.Trim(text[:end], "[]"))
	if err != nil {
		return addresses, false
	}
	rest := text[end+1:]
	if text[end] == '-' {
		last, err := netip.ParseAddr(rest)
		return netipx.IPRangeFrom(first.Unmap(), last.Unmap()), err == nil
	}
	bits, err := strconv.ParseUint(rest, 10, 8)
	if err != nil || bits > maxBits {
		return addresses, false
	}
	prefix, err := netip.ParsePrefix(first.String() + "/" + rest)
	if first.Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(first.Unmap(), prefix.Bits()-mappedBits)
	}
	if err != nil || prefix != prefix.Masked() && prefix.Bits() < minLooseBits {
		return addresses, true
	}
	return netipx.RangeOfPrefix(prefix), true
}

func isNumber(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}
