package forward

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"waypost/edge/internal/target"
)

// maxDecodings is how often Climbs decodes a path. One that is encoded more often than that counts as climbing.
const maxDecodings = 4

// disguises are the overlong UTF-8 and %u forms of a dot, a slash and a backslash, which some servers accept.
var disguises = strings.NewReplacer(
	"\xc0\xae", ".", "\xe0\x80\xae", ".", "\xf0\x80\x80\xae", ".", "%u002e", ".",
	"\xc0\xaf", "/", "\xe0\x80\xaf", "/", "\xf0\x80\x80\xaf", "/", "%u002f", "/",
	"\xc1\x9c", "/", "\xe0\x81\x9c", "/", "\xf0\x80\x81\x9c", "/", "%u005c", "/",
	"%u002E", ".", "%u002F", "/", "%u005C", "/",
)

// Climbs reports whether a browser, or a proxy or server behind the destination, could find a dot segment in a path.
func Climbs(path []byte) bool {
	var scratch [256]byte
	plain := append(scratch[:0], path...)
	for decodings := 0; ; decodings++ {
		before := len(plain)
		plain = decodeInPlace(plain)
		if len(plain) == before {
			break
		}
		if decodings == maxDecodings {
			return true
		}
	}
	for _, c := range plain {
		if c >= utf8.RuneSelf || c == '%' {
			return hasDotSegment([]byte(norm.NFKC.String(disguises.Replace(string(plain)))))
		}
	}
	return hasDotSegment(plain)
}

func decodeInPlace(text []byte) []byte {
	n := 0
	for rest := text; len(rest) > 0; n++ {
		text[n], rest = target.NextByte(rest)
	}
	return text[:n]
}

// hasDotSegment reads a decoded path as the laxest servers do: they skip blanks, and end a name at ";" and the like.
func hasDotSegment(path []byte) bool {
	dots, named := 0, false
	for _, c := range path {
		onlyDots := !named && (dots == 1 || dots == 2)
		switch {
		case onlyDots && strings.IndexByte("/\\;?#\x00", c) >= 0:
			return true
		case c == '/' || c == '\\':
			dots, named = 0, false
		case c == '.':
			dots++
		case c > ' ':
			named = true
		}
	}
	return !named && (dots == 1 || dots == 2)
}

// WithPath returns the destination with an extra path after its own, and keeps its URL in buffer.
// The path must not be one that Climbs. A destination such as tel: stays as it is.
func (d *Destination) WithPath(buffer *[]byte, extra []byte) Destination {
	own := d.url[:d.queryAt]
	_, afterScheme, _ := bytes.Cut(own, []byte(":"))
	// After "app://" the path would become the host.
	if !d.takesQuery || len(bytes.Trim(afterScheme, `/\`)) == 0 {
		return *d
	}
	url := append((*buffer)[:0], bytes.TrimSuffix(own, []byte("/"))...)
	// One slash only: many servers redirect a path such as //a.example to that host.
	url = appendPath(append(url, '/'), bytes.TrimLeft(extra, "/"))
	growth := len(url) - len(own)
	*buffer = append(url, d.url[d.queryAt:]...)
	longer := *d
	longer.url = *buffer
	longer.queryAt += growth
	longer.fragmentAt += growth
	return longer
}

// appendPath keeps a path's own percent-encoding, and encodes what a URL's path cannot hold as it stands.
func appendPath(out, path []byte) []byte {
	for i, c := range path {
		_, rest := target.NextByte(path[i:])
		strayPercent := c == '%' && len(rest) == len(path)-i-1
		if c <= ' ' || c >= 0x7f || strayPercent || strings.IndexByte("\\?#\"<>`{}", c) >= 0 {
			out = appendPercent(out, c)
		} else {
			out = append(out, c)
		}
	}
	return out
}

func appendPercent(out []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(out, '%', hex[c>>4], hex[c&15])
}
