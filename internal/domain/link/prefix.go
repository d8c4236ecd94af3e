package link

import (
	"strings"

	"waypost/internal/domain/problem"
)

// MaxForwardingSegments is the most segments of a code that forwards its path. It bounds the lookups for one visit.
const MaxForwardingSegments = 3

// Prefixes lists the keys above a key that could forward their path, shortest first.
func Prefixes(key Key) (prefixes []Key) {
	for i, c := range key.Code {
		if c == '/' && len(prefixes) < MaxForwardingSegments {
			prefixes = append(prefixes, Key{key.Domain, key.Code[:i]})
		}
	}
	return prefixes
}

// CheckForwarding refuses forward_path for a code in which no visit would look for it.
func CheckForwarding(code string, forwards bool) error {
	if forwards && strings.Count(code, "/") >= MaxForwardingSegments {
		return problem.Invalid("forward_path", "forward_path needs a code of at most %d segments", MaxForwardingSegments)
	}
	return nil
}
