package blob_test

import (
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
)

func TestOtherBuildsBlobsReadAsThisBuildsDimensions(t *testing.T) {
	for _, stored := range []dimension.ID{1, dimension.Count - 1, dimension.Count, dimension.Count + 1, 200} {
		encodedDetails, encodedShares := storetest.OtherBuild(stored, 7)
		details, err := blob.DecodeDetails(nil, slices.Repeat(encodedDetails, 2))
		if err != nil || len(details) != 2 {
			t.Errorf("detail of %d dimensions: %v, %v", stored, details, err)
			continue
		}
		var shares clicks.Shares
		if err := blob.DecodeShares(&shares, encodedShares); err != nil {
			t.Errorf("shares of %d dimensions: %v", stored, err)
		}
		seven := clicks.Weight{Kept: 7, Sum: 7}
		for id := range dimension.Count {
			want := "x"
			if id >= stored {
				want = clicks.Unknown
			}
			if details[1].Values[id] != want || details[1].Weight != seven || len(shares[id]) != 1 || shares[id][want] != seven {
				t.Errorf("%d dimensions: number %d should be %q, in %v and %v", stored, id, want, details[1], shares[id])
			}
		}
	}
}

func TestANewerBuildsBlobThatIsCutShortIsDamaged(t *testing.T) {
	details, shares := storetest.OtherBuild(dimension.Count+1, 7)
	for cut := 1; cut <= 3; cut++ {
		if _, err := blob.DecodeDetails(nil, details[:len(details)-cut]); err == nil {
			t.Errorf("detail without its last %d bytes was read", cut)
		}
		if blob.DecodeShares(new(clicks.Shares), shares[:len(shares)-cut]) == nil {
			t.Errorf("shares without their last %d bytes were read", cut)
		}
	}
}
