package proxy

import (
	"bytes"
	"net/netip"
)

// Forwarded is the header of RFC 7239, as in `for=192.0.2.1;proto=https, for="[2001:db8::1]:443"`.
var Forwarded = Format{cutLast: cutLastElement, address: addressOfElement}

func cutLastElement(line []byte) (rest, element []byte) { return cutLastUnquoted(line, ',') }

// addressOfElement reads the parameter "for". It fails for "unknown", for an obfuscated name, and if there are two.
func addressOfElement(element []byte) (netip.Addr, bool) {
	var node []byte
	found := 0
	for len(element) > 0 {
		var pair []byte
		element, pair = cutLastUnquoted(element, ';')
		name, value, _ := bytes.Cut(bytes.TrimSpace(pair), []byte("="))
		if bytes.EqualFold(name, []byte("for")) {
			node = bytes.Trim(value, `"`)
			found++
		}
	}
	if found != 1 || len(node) == 0 {
		return netip.Addr{}, false
	}
	return parse(node)
}

// cutLastUnquoted cuts at the last separator outside quotes. It reads from the right, so that a quote
// which the visitor left open cannot swallow what a proxy appended.
func cutLastUnquoted(text []byte, separator byte) (before, after []byte) {
	quoted := false
	for i := len(text) - 1; i >= 0; i-- {
		switch {
		case text[i] == separator && !quoted:
			return text[:i], text[i+1:]
		case text[i] == '"':
			escaped := quoted && i > 0 && text[i-1] == '\\'
			if !escaped {
				quoted = !quoted
			}
		}
	}
	return nil, text
}
