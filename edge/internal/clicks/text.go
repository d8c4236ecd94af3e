package clicks

import (
	"bytes"
	"net/netip"
	"strings"
	"unicode"

	"waypost/edge/internal/forward"
)

const (
	maxValueBytes = 128
	maxHostBytes  = 253
)

// hostOf cuts the host out of a referrer, whose other parts can be private.
func hostOf(referrer []byte) []byte {
	_, host, _ := bytes.Cut(referrer, []byte("://"))
	if end := bytes.IndexAny(host, `/?#\`); end >= 0 {
		host = host[:end]
	}
	host, _, _ = bytes.Cut(host[bytes.LastIndexByte(host, '@')+1:], []byte(":"))
	return host
}

// cleanHost gives a host name in lower case without "www.", or "" for anything else. That includes
// an IP address, which can be the visitor's own.
func cleanHost(raw []byte) string {
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	}
	if len(raw) > maxHostBytes || bytes.ContainsFunc(raw, foreign) {
		return ""
	}
	host := strings.TrimPrefix(strings.TrimRight(strings.ToLower(string(raw)), "."), "www.")
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	return host
}

// cleanValue decodes a query's value into short, valid UTF-8 without control characters.
func cleanValue(raw []byte) string {
	value := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r // Map gives U+FFFD for an invalid byte.
	}, string(forward.AppendDecoded(nil, raw)))
	return strings.TrimSpace(strings.ToValidUTF8(value[:min(len(value), maxValueBytes)], ""))
}
