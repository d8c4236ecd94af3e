package clicktoken_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
)

var click = clicktoken.Click{
	Link: link.Key{Code: "4kXz9QwErT1"}, Owner: "ana", At: time.Unix(1_800_000_000, 0).UTC(),
	Variant: "a", Country: [2]byte{'D', 'E'}, Device: "mobile",
}

func TestATokenOpensToItsClick(t *testing.T) {
	sealer := clicktoken.New(secret.Generate())
	clicks := []clicktoken.Click{click, click, {Link: link.Key{Domain: "b.example", Code: strings.Repeat("ü", 200)}, At: click.At}}
	for _, device := range link.Devices {
		clicks = append(clicks, clicktoken.Click{At: click.At, Device: device})
	}
	ids := map[int64]bool{}
	for _, want := range clicks {
		got, id, err := sealer.Open(string(sealer.Append(nil, &want)))
		if got != want || ids[id] || err != nil {
			t.Errorf("got %+v with the id %d, %v; want %+v with a new id", got, id, err, want)
		}
		ids[id] = true
	}
	if token := sealer.Append(nil, &click); len(token) > 70 {
		t.Errorf("%s is too long for a usual link", token)
	}
}

func TestAnAlteredTokenIsForged(t *testing.T) {
	sealer := clicktoken.New(secret.Generate())
	token := string(sealer.Append(nil, &click))
	forged := []string{token + "A", string(clicktoken.New(secret.Generate()).Append(nil, &click))}
	for i := range token {
		forged = append(forged, token[:i], token[:i]+string(token[i]^1)+token[i+1:])
	}
	for _, text := range forged {
		if _, _, err := sealer.Open(text); !errors.Is(err, clicktoken.ErrForged) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// Owners hold tokens across upgrades.
func TestAnEarlierTokenStillOpens(t *testing.T) {
	root, err := secret.Parse(strings.Repeat("ab", 32))
	if err != nil {
		t.Fatal(err)
	}
	got, _, err := clicktoken.New(root).Open("AXRR2LOPMwhlxT9MTFoXybaWeCA_i4ABbzb6NsLZF4wVPUloFyBafcIHEDN8ow9Q598r")
	if got != click || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
