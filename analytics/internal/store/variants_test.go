package store

import (
	"testing"

	"waypost/internal/domain/link"
)

func TestVariantKeysStayAsStored(t *testing.T) {
	got := VariantKey(link.Key{Domain: "go.example", Code: "menu"}, "a")
	if want := (link.Key{Domain: VariantDomain, Code: "0SwfTHRRFsZrH_Ig2R1g"}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
