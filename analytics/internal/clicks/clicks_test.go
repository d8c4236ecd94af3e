package clicks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/axiomhq/hyperloglog"

	pb "waypost/proto"
)

func TestCoverTilesWithFewAlignedBuckets(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		from := Minute(random.IntN(1 << 25))
		middle := from + 1 + Minute(random.IntN(int(30*Day)))
		to := middle + 1 + Minute(random.IntN(100))
		at, buckets := from, Minute(0)
		for _, span := range Cover(from, middle, to) {
			crosses := span.From < middle && middle < span.To && middle%span.Width != 0
			if span.From != at || span.From%span.Width != 0 || span.To%span.Width != 0 || crosses {
				t.Fatalf("%d, %d, %d: bad span %v", from, middle, to, span)
			}
			at, buckets = span.To, buckets+(span.To-span.From)/span.Width
		}
		if at != to || buckets > 120 {
			t.Fatalf("%d, %d, %d: %d buckets up to %d", from, middle, to, buckets, at)
		}
	}
}

func TestUnionsEstimateWithinTheSketchsError(t *testing.T) {
	for _, count := range []int{1, 100, 3000, 20_000, 200_000} {
		random := rand.New(rand.NewPCG(5, uint64(count)))
		halves := []*hyperloglog.Sketch{hyperloglog.New14(), hyperloglog.New14()}
		for i := range count {
			hash := random.Uint64()
			halves[i%2].InsertHash(hash)
			halves[i/2%2].InsertHash(hash)
		}
		for _, expected := range []uint64{0, 1 << 20} {
			var union Visitors
			for _, half := range halves {
				encoded, _ := half.MarshalBinary()
				if err := union.Add(encoded); err != nil {
					t.Fatal(err)
				}
				union.Expect(expected)
			}
			if got := union.Estimate(); math.Abs(float64(got)/float64(count)-1) > 0.025 {
				t.Errorf("%d visitors among %d clicks are estimated at %d", count, expected, got)
			}
		}
	}
}

func TestManySmallSketchesGiveTheSameUnionAsOneOfThemAll(t *testing.T) {
	for _, count := range []int{50, 1500, 30_000} {
		random, whole := rand.New(rand.NewPCG(6, uint64(count))), hyperloglog.New14()
		var halves [2]Visitors
		regular := random.Uint64()
		for i := range count {
			small := hyperloglog.New14()
			for _, hash := range []uint64{regular, random.Uint64(), random.Uint64()} {
				small.InsertHash(hash)
				whole.InsertHash(hash)
			}
			encoded, _ := small.MarshalBinary()
			if _, fast := keysOf(encoded); !fast {
				t.Fatalf("the library encodes a small sketch in another way: %x", encoded)
			}
			halves[i%2].Expect(uint64(i))
			if err := halves[i%2].Add(encoded); err != nil {
				t.Fatal(err)
			}
		}
		halves[0].Merge(halves[1])
		if got, want := float64(halves[0].Estimate()), float64(whole.Estimate()); math.Abs(got/want-1) > 0.01 {
			t.Errorf("%d sketches give %.0f visitors, and one of them all %.0f", count, got, want)
		}
	}
}

func FuzzVisitors(f *testing.F) {
	sketch := hyperloglog.New14()
	sketch.Insert([]byte("ana"))
	one, _ := sketch.MarshalBinary()
	f.Add(one)
	f.Add(one[:len(one)-1])
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var first Visitors
		if first.Add(encoded) != nil {
			return
		}
		// What the ingester accepts, the store must be able to read back and merge.
		for _, expected := range []uint64{0, 1 << 20} {
			var union Visitors
			union.Expect(expected)
			for _, part := range [][]byte{one, first.Bytes()} {
				if err := union.Add(part); err != nil {
					t.Fatal(err)
				}
			}
			if err := new(Visitors).Add(union.Bytes()); err != nil || union.Estimate() == 0 {
				t.Fatalf("the union has %d visitors and reads back with %v", union.Estimate(), err)
			}
		}
	})
}

func TestBoundKeepsTheWeightAndTheHeaviest(t *testing.T) {
	var details []Detail
	for i := range uint64(100) {
		values := ValuesOf(&pb.Dimensions{Referrer: fmt.Sprint(i), Country: fmt.Sprint(i % 30)}, 0)
		details = append(details, Detail{values, Weight{Kept: i + 1, Sum: float64(i + 1)}})
	}
	heaviest := details[99]
	bounded := Bound(details, 10)
	var kept uint64
	for _, detail := range bounded {
		kept += detail.Weight.Kept
	}
	if len(bounded) != 21 || kept != 5050 || bounded[0] != heaviest {
		t.Errorf("%d rows hold %d clicks, first %v", len(bounded), kept, bounded[0])
	}
}
