package eventlog

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyALargeErasurePausesALargeLog(t *testing.T) {
	for _, c := range []struct {
		logBytes, last uint64
		erased         int
		want           bool
	}{
		{1 << 20, 1e6, 8, false},
		{1 << 20, 1e6, 9, true},
		{1 << 20, 9, 9, false}, // It includes the last message.
		{800 << 20, 1e6, 100, false},
		{800 << 20, 1e6, 101, true},
		{10 << 30, 1e6, 5000, false},
		{10 << 30, 1e6, 100_000, true},
	} {
		var sequences []uint64
		for i := range c.erased {
			sequences = append(sequences, uint64(i+1))
		}
		if got := worthRewriting(jetstream.StreamState{Bytes: c.logBytes, LastSeq: c.last}, sequences); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
