package verdict

import (
	"strings"
	"testing"
)

func signups(name string, weight uint32, visitors, converted uint64) Variant {
	return Variant{Name: name, Weight: weight, Clicks: visitors, Visitors: visitors, Converted: map[string]uint64{"signup": converted}}
}

func TestVerdicts(t *testing.T) {
	oneKeenVisitor := signups("b", 1, 1, 40)
	oneKeenVisitor.Clicks = 40
	for name, c := range map[string]struct {
		split          []Variant
		winner, detail string
	}{
		"no clicks":   {[]Variant{{Name: "a", Weight: 1}, {Name: "b", Weight: 1}}, "", "Too few conversions to tell."},
		"one variant": {[]Variant{signups("a", 1, 900, 90), signups("b", 0, 0, 0)}, "", "nothing to compare"},
		"a small lead": {
			[]Variant{signups("a", 1, 1000, 50), signups("b", 1, 1000, 60)}, "",
			`Too early to tell. "b" is ahead: 6.0% of its visitors reached signup, against 5.0% for "a" (20% more), but that could be chance.`,
		},
		"a clear lead": {
			[]Variant{signups("a", 1, 1000, 50), signups("b", 1, 1000, 100)}, "b",
			`"b" wins: 10% of its visitors reached signup, against 5.0% for "a" (100% more).`,
		},
		"none for the other":          {[]Variant{signups("a", 1, 100, 30), signups("b", 1, 100, 0)}, "a", `against 0% for "b".`},
		"more only by weight":         {[]Variant{signups("a", 9, 9000, 450), signups("b", 1, 1000, 50)}, "", "are level"},
		"fewer, but at a better rate": {[]Variant{signups("a", 9, 9000, 450), signups("b", 1, 1000, 100)}, "b", "wins"},
		"two ahead of a third":        {[]Variant{signups("a", 1, 1000, 100), signups("b", 1, 1000, 105), signups("c", 1, 1000, 10)}, "", `"b" is ahead`},
		"a paused third":              {[]Variant{signups("a", 1, 1000, 100), signups("b", 1, 1000, 40), signups("c", 0, 0, 0)}, "a", "wins"},
		"more visitors than its due":  {[]Variant{signups("a", 1, 3000, 310), signups("b", 1, 1000, 100)}, "", `"a" is ahead`},
		"half of one's tallies lost":  {[]Variant{signups("a", 1, 5000, 500), signups("b", 1, 10_000, 500)}, "", `"a" is ahead`},
		"no tallies":                  {[]Variant{signups("a", 1, 0, 500), signups("b", 1, 1000, 50)}, "", "not been counted"},
		"the sketches' error":         {[]Variant{signups("a", 1, 98e6, 5e6), signups("b", 1, 102e6, 5e6)}, "", `"a" is ahead`},
		"huge counts":                 {[]Variant{signups("a", 1, 1e10, 6e8), signups("b", 1, 1e10, 5e8)}, "a", "wins"},
		"one keen visitor":            {[]Variant{signups("a", 1, 3, 0), oneKeenVisitor}, "", `"b" is ahead`},
	} {
		got, winner := Judge(c.split, ""), ""
		if got.Winner != nil {
			winner = *got.Winner
		}
		if winner != c.winner || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: the winner is %q: %s", name, winner, got.Detail)
		}
	}
}

func TestTheMostFrequentEventIsJudgedUnlessOneIsNamed(t *testing.T) {
	split := []Variant{signups("a", 1, 1000, 200), signups("b", 1, 1000, 100)}
	split[1].Converted["sale"] = 40
	for asked, want := range map[string]string{"": `"a" wins: 20% of its visitors reached signup`, "sale": `"b" wins`, "refund": "Too few"} {
		if got := Judge(split, asked); !strings.HasPrefix(got.Detail, want) {
			t.Errorf("for %q: %s", asked, got.Detail)
		}
	}
}
