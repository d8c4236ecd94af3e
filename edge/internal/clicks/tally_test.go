package clicks

import (
	"testing"

	"waypost/internal/domain/link"
)

func TestTalliesWithOneHashStayApartAndAreRecycledEmpty(t *testing.T) {
	all := newTallies()
	for range 2 {
		for _, minute := range []int64{1, 2, 3, 2, 3, 3} {
			all.of(tallyKey{link.Key{Code: "menu"}, minute}, "ana").addPerson(1)
		}
		if len(all.list) != 3 {
			t.Fatalf("got %d tallies", len(all.list))
		}
		for _, got := range all.list {
			if got.people != uint64(got.key.minute) {
				t.Errorf("%d people in minute %d", got.people, got.key.minute)
			}
		}
		all.recycle()
	}
}
