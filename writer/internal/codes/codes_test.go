package codes

import "testing"

func TestARangeIsShuffledOverAllShortCodes(t *testing.T) {
	seen, tenths := map[uint64]bool{}, map[uint64]bool{}
	for number := uint64(shortCodes - rangeSize); number < shortCodes; number++ {
		shuffled := shuffle([32]byte{1}, number)
		if seen[shuffled] || shuffled >= shortCodes {
			t.Fatalf("%d gives %d", number, shuffled)
		}
		seen[shuffled], tenths[10*shuffled/shortCodes] = true, true
	}
	if len(tenths) != 10 || shuffle([32]byte{1}, 0) == shuffle([32]byte{2}, 0) {
		t.Error("the codes lie together, or do not depend on the key")
	}
}
