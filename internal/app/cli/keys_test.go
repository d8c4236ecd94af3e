package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
)

func TestRevokingAsksAboutDescendantsAndTheLastAdminKey(t *testing.T) {
	last := api.RevocationPreview{LastAdmin: true, LastAdminWithDescendants: true}
	maker := api.RevocationPreview{Descendants: []api.Key{{Name: "successor"}}, TotalDescendants: 1, LastAdminWithDescendants: true}
	for _, c := range []struct {
		preview     api.RevocationPreview
		typed       string
		questions   int
		descendants bool
		err         error
	}{
		{api.RevocationPreview{}, "", 0, false, nil},
		{last, "\n", 1, false, errNothingRevoked},
		{last, "Yes\n", 1, false, nil},
		{maker, "n\n", 1, false, nil},
		{maker, "", 1, false, errNothingRevoked},
		{maker, "y\nn\n", 2, true, errNothingRevoked},
		{maker, "y\ny\n", 2, true, nil},
	} {
		var said strings.Builder
		in := &invocation{stdin: strings.NewReader(c.typed), notes: &printer{w: &said}}
		descendants, err := in.confirmRevocation(&c.preview, nil, false)
		listed := strings.Contains(said.String(), "successor")
		if descendants != c.descendants || !errors.Is(err, c.err) || strings.Count(said.String(), "[y/N]") != c.questions || listed != (c.preview.TotalDescendants > 0) {
			t.Errorf("%q: got %v, %v after:\n%s", c.typed, descendants, err, &said)
		}
	}
}

func TestAKeysExpiryIsATimeOrASpan(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{"90d": 90 * 24 * time.Hour, "12h": 12 * time.Hour, "2030-01-01T01:00:00Z": time.Hour} {
		if got, err := parseKeyExpiry(text, now); err != nil || got.Sub(now) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "90", "soon"} {
		if _, err := parseKeyExpiry(text, now); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
