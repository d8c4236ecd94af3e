package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"waypost/internal/domain/link"
)

// VariantDomain holds the tallies of splits' variants, each stored like a link of its own. No host
// has this name. Their clicks are counted under their links too, so every selection leaves them out.
const VariantDomain = "*variants"

// VariantKey is where a variant's tallies are stored, so it must never change. It is a hash, so that
// an erasure leaves none of the owner's text behind, and long enough that nobody can aim at another's.
func VariantKey(of link.Key, name string) link.Key {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s%s", len(name), name, of))
	return link.Key{Domain: VariantDomain, Code: base64.RawURLEncoding.EncodeToString(sum[:15])}
}
