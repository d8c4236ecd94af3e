package clicks

import (
	"fmt"
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/axiomhq/hyperloglog"

	"waypost/edge/internal/mode"
	"waypost/internal/domain/link"
)

func TestVariantsAreExactWhenStalledAndSpilling(t *testing.T) {
	const clicks, visitors = 3 * queueClicks, queueClicks
	s := newSink(t)
	s.Force(mode.Stalled)
	for i := range clicks {
		visitor := i % visitors
		click := Click{
			Link: link.Key{Code: "menu"}, At: time.Unix(60, 0), Agent: firefox, InSplit: true,
			Address: netip.AddrFrom4([4]byte{10, 0, byte(visitor >> 8), byte(visitor)}), Variant: []string{"a", "b", "b", "b"}[visitor%4],
		}
		bot, plainRule := click, click
		bot.Agent = []byte("curl/8.5.0")
		plainRule.Variant, plainRule.InSplit = "iphone", false
		s.Record(0, &click)
		s.Record(0, &bot)
		s.Record(0, &plainRule)
	}
	s.finish()
	if count(t, s.metrics.spilled) == 0 || len(s.variants) != 2 {
		t.Fatalf("%d clicks spilled, and %d variants were tallied", count(t, s.metrics.spilled), len(s.variants))
	}
	for _, variant := range s.variants {
		share := map[string]float64{"a": 0.25, "b": 0.75}[variant.GetName()]
		var sketch hyperloglog.Sketch
		if err := sketch.UnmarshalBinary(variant.GetVisitors()); err != nil {
			t.Fatal(err)
		}
		if float64(variant.GetClicks()) != share*clicks || math.Abs(float64(sketch.Estimate())/(share*visitors)-1) > 0.03 {
			t.Errorf("%s has %d clicks and %d visitors", variant.GetName(), variant.GetClicks(), sketch.Estimate())
		}
	}
}

func TestManyBusyVariantsSplitIntoMessages(t *testing.T) {
	const variants = 200
	s := newSink(t)
	whole := s.table.tallies.of(tallyKey{link.Key{Code: "menu"}, 1}, "ana")
	for i := range uint64(variants) {
		whole.addPerson(i)
		part := s.table.tallies.variantOf(whole, fmt.Sprint(i))
		part.addPerson(i)
		part.useSketch()
	}
	s.finish()
	if s.people != variants || len(s.variants) != variants || len(s.names) < 3 {
		t.Errorf("%d clicks and %d variants in %d messages", s.people, len(s.variants), len(s.names))
	}
}
