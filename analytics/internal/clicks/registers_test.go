package clicks

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/axiomhq/hyperloglog"
)

func TestDenseUnionsEqualTheLibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		want := hyperloglog.NewNoSparse()
		var union Visitors
		sizes := []int{1, 40, 500, 3000, 20_000, 50_000}
		random.Shuffle(len(sizes), func(i, j int) { sizes[i], sizes[j] = sizes[j], sizes[i] })
		for _, size := range sizes {
			part := hyperloglog.New14()
			for range size {
				// Zeros after the register's number make every rank occur.
				hash := random.Uint64()<<(64-precision) | random.Uint64()>>(precision+random.IntN(1+3*round))
				part.InsertHash(hash)
				want.InsertHash(hash)
			}
			encoded, _ := part.MarshalBinary()
			var apart Visitors
			into := []*Visitors{&union, &apart}[random.IntN(2)]
			if err := into.Add(encoded); err != nil {
				t.Fatal(err)
			}
			union.Merge(apart)
		}
		union.Expect(1 << 20)
		if encoded, _ := want.MarshalBinary(); !bytes.Equal(union.Bytes(), encoded) {
			t.Fatalf("round %d: the registers differ after sketches of %v visitors", round, sizes)
		}
	}
}

func TestARegisterAboveTheHighestRankIsRefused(t *testing.T) {
	for value := range 256 {
		for place := range wordBytes {
			encoded := slices.Concat(denseHeader, make([]byte, registerCount))
			encoded[len(encoded)-1-place] = byte(value)
			if err := new(Visitors).Add(encoded); (err != nil) != (value > maxRegister) {
				t.Fatalf("a register of %d: %v", value, err)
			}
		}
	}
}
