package parse

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"waypost/internal/domain/problem"
)

const (
	// MaxItems bounds every array and object. No field takes more.
	MaxItems = 1000
	// maxTokens is above what a link with every list full needs.
	maxTokens = 100_000
	// anyDepth is deeper than the decoder goes.
	anyDepth = 1 << 20
)

// Batch marks an object whose arrays hold requests of their own. Each is checked when it is read.
type Batch interface{ IsBatch() }

// CheckSize refuses JSON with so many values that decoding it would take far more memory than its
// text. It stops at the first value too many, and leaves faults of syntax to the decoder.
func CheckSize(data []byte) error { return checkSize(data, anyDepth) }

// CheckStart is CheckSize for a request's body, or its first bytes. Of a Batch it counts only the items.
func CheckStart(start []byte, isBatch bool) error {
	if isBatch {
		return checkSize(start, 2)
	}
	return CheckSize(start)
}

// checkSize does not look inside values that are nested deeper than maxDepth.
func checkSize(data []byte, maxDepth int) error {
	if len(data) < 2*MaxItems {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxTokens {
		var err error
		if next := decoder.PeekKind(); decoder.StackDepth() == maxDepth && (next == '{' || next == '[') {
			err = decoder.SkipValue()
		} else {
			_, err = decoder.ReadToken()
		}
		if err != nil || decoder.StackDepth() == 0 {
			return nil //nolint:nilerr // The decoder words it better.
		}
		kind, items := decoder.StackIndex(decoder.StackDepth())
		if kind == '{' {
			items /= 2 // Names count too.
		}
		if items > MaxItems {
			name := outermostName(decoder)
			return problem.Invalid(name, "%s has too many items: for any list, the limit is %d", name, MaxItems)
		}
	}
	name := outermostName(decoder)
	return problem.Invalid(name, "%s has too many values: the limit is %d", name, maxTokens)
}

// outermostName is the top-level member that the decoder is inside of.
func outermostName(decoder *jsontext.Decoder) string {
	if kind, _ := decoder.StackIndex(1); kind != '{' || decoder.StackDepth() == 1 {
		return "body"
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(string(decoder.StackPointer()), "/"), "/")
	return cmp.Or(clip(name), "body")
}

// Weight estimates the memory of all that is built from a text: its values, a command and an answer.
func Weight(text []byte) int {
	return 4*len(text) + 512*bytes.Count(text, []byte("{")) + 32*bytes.Count(text, []byte(","))
}
