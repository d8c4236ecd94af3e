// Package target reads a request's target: which code it asks for, and how else that code could
// be spelled.
package target

import (
	"bytes"
	"strings"

	"waypost/internal/domain/link"
)

// MaxCodeBytes leaves room for a code in decomposed Unicode (NFD), with punctuation after it.
const MaxCodeBytes = 2 * link.MaxCodeBytes

// Split cuts a request target into its path and query, both still encoded.
func Split(uri []byte) (path, query []byte) {
	if i := bytes.IndexByte(uri, '#'); i >= 0 {
		uri = uri[:i]
	}
	path = uri
	if i := bytes.IndexByte(uri, '?'); i >= 0 {
		path, query = uri[:i], uri[i+1:]
	}
	if len(path) > 0 && path[0] == '/' {
		return path, query
	}
	// The absolute form, which some proxies send.
	_, rest, _ := bytes.Cut(path, []byte("://"))
	if i := bytes.IndexByte(rest, '/'); i >= 0 {
		return rest[i:], query
	}
	return nil, query
}

// Code decodes the code that a path asks for into buffer. It is nil if no link can have it.
func Code(buffer *[MaxCodeBytes]byte, path []byte) []byte {
	path = afterRoot(path)
	n := 0
	for ; len(path) > 0; n++ {
		if n == len(buffer) {
			return nil
		}
		buffer[n], path = NextByte(path)
	}
	if n == 0 {
		return nil
	}
	return buffer[:n]
}

// afterRoot returns a path from its code on.
func afterRoot(path []byte) []byte {
	path, found := bytes.CutPrefix(path, []byte(link.VisitPrefix))
	if !found {
		path = bytes.TrimPrefix(path, []byte("/"))
	}
	return path
}

// NextByte decodes the first byte of percent-encoded text. A stray percent sign stands for itself.
func NextByte(text []byte) (decoded byte, rest []byte) {
	if text[0] == '%' && len(text) >= 3 {
		if high, low := hexValue(text[1]), hexValue(text[2]); high|low < 16 {
			return high<<4 | low, text[3:]
		}
	}
	return text[0], text[1:]
}

func hexValue(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return (c | 0x20) - 'a' + 10
	}
	return 0xff
}

// CutPreviewMark takes the mark that asks for a preview off a requested code, given the code that was found
// for it. The mark does not count where it is part of that code.
func CutPreviewMark(requested []byte, found string) (code []byte, preview bool) {
	code, marked := bytes.CutSuffix(requested, []byte(link.PreviewMark))
	if !marked || bytes.Count(requested, []byte(link.PreviewMark)) == strings.Count(found, link.PreviewMark) {
		return requested, false
	}
	return code, true
}

// Host copies a Host header's name into buffer, in lower case and without its port or a trailing dot.
func Host(buffer *[256]byte, header []byte) []byte {
	name, _, _ := bytes.Cut(header, []byte(":"))
	length := copy(buffer[:], bytes.TrimSuffix(name, []byte(".")))
	name = buffer[:length]
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			name[i] |= 0x20
		}
	}
	return name
}

// CutQRMark takes a QR code's mark off the front of a query.
func CutQRMark(query []byte) (rest []byte, scanned bool) {
	if first, rest, _ := bytes.Cut(query, []byte("&")); string(first) == link.QRMark {
		return rest, true
	}
	return query, false
}
