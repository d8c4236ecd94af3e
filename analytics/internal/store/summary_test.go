package store_test

import (
	"fmt"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/dimension"
)

func TestASummaryOfManyLongValuesStaysSmallAndLosesNoWeight(t *testing.T) {
	const buckets, rare = 100, 500
	one := clicks.Weight{Kept: 1, Sum: 1}
	var summary store.Summary
	for bucket := range buckets {
		var shares clicks.Shares
		shares.Add(dimension.Referrer, "common.example", one)
		for n := range rare {
			shares.Add(dimension.Referrer, fmt.Sprintf("%0256d", bucket*rare+n), one)
		}
		if err := summary.AddShares(blob.EncodeShares(&shares)); err != nil {
			t.Fatal(err)
		}
	}
	referrers := summary.Shares[dimension.Referrer]
	var total uint64
	for _, weight := range referrers {
		total += weight.Kept
	}
	if len(referrers) > buckets*rare/2 || total != buckets*(rare+1) || referrers["common.example"].Kept != buckets {
		t.Errorf("%d values have %d clicks, and the common one %d", len(referrers), total, referrers["common.example"].Kept)
	}
}
