package outbound

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// ErrNotPublic does not name the address, which a stranger's host name could otherwise make us reveal.
var ErrNotPublic = errors.New("its address is not public, and --outbound-allow does not have it")

// Anywhere is for an address that the operator has given.
var Anywhere = Guard{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

// special knows IANA's registries of special-purpose addresses.
var special = ssrf.New()

// Guard lets public addresses pass, and those in its networks.
type Guard []netip.Prefix

// Check returns nil or ErrNotPublic.
func (g Guard) Check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if ssrf.IPv6NAT64Prefix.Contains(address) { // A gateway leads from there to the IPv4 address in its last bytes.
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	allowed := slices.ContainsFunc(g, func(network netip.Prefix) bool { return network.Contains(address) })
	if allowed || address.IsValid() && special.SafeAddr(address) == nil {
		return nil
	}
	return ErrNotPublic
}

// CheckURL refuses a URL whose host is sure to fail Check. It looks nothing up, since a name can change.
func (g Guard) CheckURL(address string) error {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return nil //nolint:nilerr // Whoever stores the URL has better words for that.
	}
	if host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), "."); host == "localhost" || strings.HasSuffix(host, ".localhost") {
		if g.Check(netip.IPv6Loopback()) == nil {
			return nil
		}
		return g.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	if literal, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return g.Check(literal)
	}
	return nil
}
