package policy

import (
	"slices"
	"strings"
)

// This file reads the lists that are made for DNS resolvers: dnsmasq, Unbound and response policy zones (RPZ).

var (
	blockingZoneTypes = []string{"always_nxdomain", "always_null", "always_refuse", "always_deny", "always_nodata",
		"refuse", "deny", "static", "redirect", "inform_deny"}
	blockingTargets = []string{".", "*.", "rpz-drop."}
)

func isDnsmasqOption(word string) bool {
	return strings.HasPrefix(word, "address=/") || strings.HasPrefix(word, "local=/") || strings.HasPrefix(word, "server=/")
}

// addDnsmasqOption reads address=/a.example/b.example/0.0.0.0 and the like.
func (b *builder) addDnsmasqOption(word string) outcome {
	parts := strings.Split(word, "/")
	names, target := parts[1:len(parts)-1], parts[len(parts)-1]
	forwards := parts[0] != "address=" && target != ""
	if forwards || len(names) == 0 {
		return unsupported
	}
	return b.addNames(names)
}

// addUnboundZone reads what follows "local-zone:".
func (b *builder) addUnboundZone(words []string) outcome {
	if len(words) != 2 || !slices.Contains(blockingZoneTypes, words[1]) {
		return unsupported
	}
	return b.addHost(strings.Trim(words[0], `"`))
}

// zone is what earlier lines of an RPZ file mean for later ones.
type zone struct {
	origin string
	// inSOA is set between the parentheses of an SOA record.
	inSOA bool
}

// addZoneLine reads a line of an RPZ file, or reports that it is unreadable as one.
func (b *builder) addZoneLine(z *zone, words []string) outcome {
	line := strings.ToLower(strings.Join(words, " "))
	words = strings.Fields(line)
	switch {
	case z.inSOA || slices.Contains(words, "soa"):
		z.inSOA = (z.inSOA || strings.Contains(line, "(")) && !strings.Contains(line, ")")
		return understood
	case len(words) < 2:
		return unreadable
	case words[0] == "$origin":
		z.origin = words[1]
		return understood
	}
	recordType, target := words[len(words)-2], words[len(words)-1]
	switch {
	case words[0] == "$ttl" || recordType == "ns":
		return understood
	case len(words) < 3 || !slices.Contains([]string{"cname", "a", "aaaa"}, recordType):
		return unreadable
	}
	name := strings.TrimSuffix(words[0], "."+z.origin)
	blocks := slices.Contains(blockingTargets, target) || slices.Contains([]string{"0.0.0.0", "127.0.0.1", "::", "::1"}, target)
	// A name under rpz-ip, rpz-nsdname and the like is about a DNS answer, not about a host.
	if !blocks || strings.HasPrefix(name[strings.LastIndexByte(name, '.')+1:], "rpz-") {
		return unsupported
	}
	return b.addHost(name)
}
