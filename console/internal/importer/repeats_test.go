package importer

import (
	"strconv"
	"testing"
)

func TestEveryRepeatFindsItsFirstLine(t *testing.T) {
	const codes = 500
	seen, err := newFirstLines(codes)
	if err != nil {
		t.Fatal(err)
	}
	defer seen.file.Discard()
	for i := range 2 * codes {
		want := max(i-codes+1, 0)
		if got, err := seen.note(strconv.Itoa(i%codes), i+1); got != want || err != nil {
			t.Fatalf("line %d: got %d, %v, want %d", i+1, got, err, want)
		}
	}
}
