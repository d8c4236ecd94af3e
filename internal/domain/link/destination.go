package link

import (
	"net/netip"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	pb "waypost/proto"
)

// QRMark is the query in a QR code's URL, which tells a scan from a click.
const QRMark = "qr=1"

// Destinations lists every URL to which a link can send a visitor.
func Destinations(settings *pb.LinkSettings) (urls []string) {
	add := func(url string) {
		if url != "" {
			urls = append(urls, url)
		}
	}
	add(settings.GetLongUrl())
	add(settings.GetFallbackUrl())
	for _, rule := range settings.GetRules() {
		add(rule.GetLongUrl())
		for _, variant := range rule.GetSplit() {
			add(variant.GetLongUrl())
		}
	}
	return urls
}

// HostOf is the host that a browser would visit for a URL, or "" if it has none.
func HostOf(url string) string {
	scheme, rest, _ := strings.Cut(url, ":")
	rest, hasHost := strings.CutPrefix(rest, "//")
	if !hasHost || strings.ContainsAny(scheme, "/?#") {
		return ""
	}
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	return Host(rest[strings.LastIndexByte(rest, '@')+1:])
}

// Host returns a host's canonical spelling: ASCII, in lower case, without a port or a trailing dot.
// It returns "" if text is not a host.
func Host(text string) string {
	if isPlainHost(text) {
		return text
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
		text = "[" + text + "]"
	}
	const maxBytes = 1024 // Punycode is quadratic.
	if len(text) > maxBytes || strings.ContainsAny(text, "/?#@\\ \t\r\n*") {
		return ""
	}
	parsed, err := whatwg.Parse("http://" + text + "/")
	if err != nil {
		return ""
	}
	return strings.TrimRight(parsed.Hostname(), ".")
}

// isPlainHost reports whether text is already canonical, so that most hosts skip the parser.
// A last label that starts with a letter rules out an IP address.
func isPlainHost(text string) bool {
	last := text[strings.LastIndexByte(text, '.')+1:]
	return last != "" && last[0] >= 'a' && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.'
	})
}
