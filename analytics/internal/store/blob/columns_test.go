package blob

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	pb "waypost/proto"
)

func someDetails(random *rand.Rand, count int) []clicks.Detail {
	details := make([]clicks.Detail, count)
	usual := clicks.ValuesOf(&pb.Dimensions{Browser: "Chrome", Os: "Plan 9"}, 1)
	for i := range details {
		d := &details[i]
		d.Values = usual
		d.Values[dimension.Device] = []string{"mobile", "desktop", "watch"}[random.IntN(3)]
		d.Values[dimension.Country] = fmt.Sprint("C", random.IntN(300))
		d.Values[dimension.Referrer] = fmt.Sprint(i, ".example")
		kept := 1 + random.Uint64N(200)
		d.Weight = clicks.Weight{Kept: kept, Sum: float64(kept)}
		if random.IntN(2) == 0 {
			d.Weight = clicks.Weight{Kept: kept, Sum: 2 * float64(kept), Variance: 2 * float64(kept)}
		}
	}
	return details
}

// The sizes lie on both sides of each change in the size of a code.
var sizes = []int{0, 1, 2, 256, 257, 1 << 16, 1<<16 + 1}

func TestPackedAndPlainBlobsDecodeAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range sizes {
		details := someDetails(random, size)
		for _, stored := range [][]byte{Pack(details), EncodeDetails(details)} {
			if got, err := Unpack(stored); err != nil || !slices.Equal(got, details) {
				t.Errorf("%d rows came back as %d others, %v", size, len(got), err)
			}
		}
		shares := SharesOf(details)
		for _, stored := range [][]byte{PackShares(shares), shares} {
			if got, err := UnpackShares(stored); err != nil || !bytes.Equal(got, shares) {
				t.Errorf("the shares of %d rows changed: %v", size, err)
			}
		}
	}
}

func TestASieveSumsWhatMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	blobs := [][]clicks.Detail{nil, someDetails(random, 1), someDetails(random, 300), someDetails(random, heldValues+500)}
	for _, filter := range []clicks.Filter{
		{}, {dimension.Device: "mobile"}, {dimension.Device: "watch", dimension.Country: "C7"},
		{dimension.OS: "Plan 9"}, {dimension.OS: "iOS"}, {dimension.Referrer: "299.example"},
	} {
		var got, want clicks.Shares
		sieve := Sieve{Filter: filter, AddShare: got.Add}
		for _, details := range blobs {
			for _, stored := range [][]byte{Pack(details), EncodeDetails(details)} {
				var wantAll, wantMatched clicks.Weight
				for i := range details {
					wantAll = wantAll.Plus(details[i].Weight)
					if filter.Matches(&details[i].Values) {
						wantMatched = wantMatched.Plus(details[i].Weight)
						want.AddDetail(&details[i])
					}
				}
				if all, matched, err := sieve.Add(stored); err != nil || all != wantAll || matched != wantMatched {
					t.Errorf("%q: got %v of %v, %v; want %v of %v", filter, matched, all, err, wantMatched, wantAll)
				}
			}
		}
		sieve.Flush()
		for id := range dimension.Count {
			if !maps.Equal(got[id], want[id]) {
				t.Errorf("%q: the shares of %s differ", filter, dimension.Table[id].Name)
			}
		}
	}
}

func TestStoredPackedDetailKeepsItsMeaning(t *testing.T) {
	// One row from a build with three dimensions: "DE", two common values, and 7 clicks.
	details, err := Unpack([]byte("\x00\x01\x07\x03\x04DE\x07\x17\x0e\x00"))
	want := clicks.Detail{Values: clicks.Values{"DE", "direct", "mobile"}, Weight: clicks.Weight{Kept: 7, Sum: 7}}
	want.Values.Store()
	if err != nil || !slices.Equal(details, []clicks.Detail{want}) {
		t.Errorf("got %v, %v", details, err)
	}
}

func FuzzPacked(f *testing.F) {
	for _, size := range []int{1, 5} {
		details := someDetails(rand.New(rand.NewPCG(5, 6)), size)
		f.Add(Pack(details))
		f.Add(PackShares(SharesOf(details)))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		_, _ = UnpackShares(stored) // must not panic
		sieve := Sieve{Filter: clicks.Filter{dimension.Device: "mobile"}, AddShare: new(clicks.Shares).Add}
		_, _, siftErr := sieve.Add(stored)
		details, err := Unpack(stored)
		if err != nil {
			return
		}
		again, err := Unpack(Pack(details))
		if err != nil || siftErr != nil || !bytes.Equal(EncodeDetails(again), EncodeDetails(details)) {
			t.Errorf("%v came back as %v, %v, %v", details, again, err, siftErr)
		}
	})
}
