package conversions

import (
	"fmt"
	"strings"
	"testing"

	"waypost/analytics/internal/store"
	pb "waypost/proto"
)

func TestRareEventsAddUpAsOther(t *testing.T) {
	top := topEvents{limit: 2}
	for _, sum := range []store.ConversionSum{
		{Event: "a", Currency: "EUR", Count: 1, Amount: 10},
		{Event: "b", Count: 5},
		{Event: "other", Currency: "EUR", Count: 9, Amount: 1},
		{Event: "sale", Currency: "EUR", Count: 3, Amount: 1e30},
		{Event: "sale", Currency: "JPY", Count: 1, Amount: 9000},
		{Event: "sale", Currency: "USD", Count: 2, Amount: 20},
		{Event: "z", Currency: "USD", Count: 5, Amount: 7},
	} {
		top.add(sum)
	}
	var got []string
	for _, sum := range top.sums() {
		got = append(got, fmt.Sprint(sum.GetEvent(), " ", sum.GetCount(), sum.GetAmounts(), sum.GetOmittedCurrencies()))
	}
	const want = "sale 6 map[EUR:9000000000000000000 USD:20] 1; b 5 map[] 0; other 15 map[EUR:11 USD:7] 0"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestABreakdownHoldsEveryConversion(t *testing.T) {
	for listed, want := range map[string]string{"DE": "DE=2 FR=3 other=1", "DE other": "DE=2 other=4"} {
		breakdown := new(pb.Breakdown)
		for value := range strings.FieldsSeq(listed) {
			breakdown.Rows = append(breakdown.Rows, &pb.BreakdownRow{Value: value, Clicks: 10})
		}
		addToBreakdown(breakdown, map[string]uint64{"DE": 2, "FR": 3}, 6)
		var got []string
		for _, row := range breakdown.GetRows() {
			got = append(got, fmt.Sprint(row.GetValue(), "=", row.GetConversions()))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with rows for %s: got %q, want %s", listed, got, want)
		}
	}
}
