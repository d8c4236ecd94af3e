package target

import "waypost/internal/domain/link"

// Prefix is a place at which a path could divide into a code and an extra path.
type Prefix struct {
	// CodeBytes is the length of the prefix in the path's Code.
	CodeBytes int
	// ExtraBytes is the length of the rest of the path, from its slash on and still encoded.
	ExtraBytes int
}

// Prefixes lists a path's prefixes in buffer, shortest first. An encoded slash can be part of a code, but ends none.
func Prefixes(buffer *[link.MaxForwardingSegments]Prefix, path []byte) []Prefix {
	path = afterRoot(path)
	prefixes := buffer[:0]
	for n, slashes := 0, 0; len(path) > 0 && slashes < len(buffer); n++ {
		if path[0] == '/' && n > 0 {
			prefixes = append(prefixes, Prefix{CodeBytes: n, ExtraBytes: len(path)})
		}
		var c byte
		c, path = NextByte(path)
		if c == '/' {
			slashes++
		}
	}
	return prefixes
}
