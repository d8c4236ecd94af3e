package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/link"
)

func TestLeadersFindTheTopOfALongTail(t *testing.T) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 1, 1_000_000)
	exact := map[link.Key]uint64{}
	bucket := Bucket{Key: link.Key{Code: "ana"}, Width: clicks.Day}.Empty()
	for range 100 {
		var parts []*Part
		for range 2000 {
			part := Part{Key: link.Key{Code: fmt.Sprint(zipf.Uint64())}, Tally: clicks.Tally{Clicks: 1}}
			exact[part.Key]++
			parts = append(parts, new(part.OfOwner("ana")))
		}
		var err error
		if bucket, err = bucket.Plus(parts...); err != nil {
			t.Fatal(err)
		}
	}
	candidates := Candidates{}
	if err := candidates.Add(&bucket); err != nil || len(candidates) != keptLeaders {
		t.Fatalf("%d leaders, %v", len(candidates), err)
	}
	best := map[link.Key]bool{}
	for _, key := range candidates.Best() {
		best[key] = true
	}
	for place, key := range largest(exact, TopLinks) {
		if !best[key] {
			t.Errorf("the link in place %d, with %d clicks, is no candidate", place+1, exact[key])
		}
	}
}

func TestDamagedLeadersAreRefused(t *testing.T) {
	whole := appendLeader(nil, "menu", 300)
	for size := 1; size < len(whole); size++ {
		if err := (Candidates{}).Add(&Part{Leaders: whole[:size]}); err == nil {
			t.Errorf("%d of %d bytes were read as whole", size, len(whole))
		}
	}
}

func TestLinksThatTieForTheLastPlaceGoByTheirKeys(t *testing.T) {
	amounts := map[link.Key]uint64{{Code: "a"}: 1, {Code: "b"}: 2, {Code: "c"}: 2, {Code: "d"}: 2, {Code: "e"}: 3}
	order := []link.Key{{Code: "e"}, {Code: "b"}, {Code: "c"}, {Code: "d"}, {Code: "a"}}
	for count := 1; count <= len(order)+1; count++ {
		if got := largest(amounts, count); !slices.Equal(got, order[:min(count, len(order))]) {
			t.Errorf("the first %d are %v", count, got)
		}
	}
}
