package blob

import (
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
)

func FuzzBlobs(f *testing.F) {
	details := []clicks.Detail{{Values: clicks.ValuesOf(nil, 3), Weight: clicks.Weight{Kept: 2, Sum: 5, Variance: 7.5}}}
	var shares clicks.Shares
	shares.AddDetail(&details[0])
	f.Add(EncodeDetails(details))
	f.Add(EncodeShares(&shares))
	f.Fuzz(func(t *testing.T, blob []byte) {
		_ = DecodeShares(new(clicks.Shares), blob) // must not panic
		decoded, err := DecodeDetails(nil, blob)
		if err != nil {
			return
		}
		again, err := DecodeDetails(nil, EncodeDetails(decoded))
		if err != nil || !slices.Equal(EncodeDetails(again), EncodeDetails(decoded)) {
			t.Errorf("%v came back as %v, %v", decoded, again, err)
		}
	})
}
