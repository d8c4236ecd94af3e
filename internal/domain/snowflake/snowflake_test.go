package snowflake

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

var (
	testCodec = NewCodec([32]byte{1, 2, 3})
	noon      = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	forever   = Lease{Until: math.MaxInt64}
)

func TestCodesReadBackAsTheirIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		at, region := epochUnixMilli+random.Int64N(1<<timeBits), random.Uint32N(Regions)
		id := compose(at, region, random.Uint32N(Workers), random.Uint32N(1<<sequenceBits))
		got, ok := testCodec.Decode(testCodec.Encode(id))
		if !ok || got != id || got.Region() != region || got.Time().UnixMilli() != at {
			t.Fatalf("id %d read back as %d, %v", id, got, ok)
		}
	}
}

func TestThePermutationNeverChanges(t *testing.T) {
	if got := testCodec.Encode(compose(noon.UnixMilli(), 3, 4, 5)); got != "9VvP2prmhSX" {
		t.Fatalf("got %s", got)
	}
}

func TestNeighboursAndOtherKeysGiveUnrelatedCodes(t *testing.T) {
	const pairs = 5000
	other, alike := NewCodec([32]byte{9}), [CodeLength]int{}
	for i := range ID(pairs) {
		code, next, foreign := testCodec.Encode(i), testCodec.Encode(i+1), other.Encode(i)
		for place := range CodeLength {
			if code[place] == next[place] || code[place] == foreign[place] {
				alike[place]++
			}
		}
	}
	// By chance 2 in 62 are alike, and 2 in 22 in the first place.
	for place, count := range alike {
		if count > pairs/8 {
			t.Errorf("place %d is alike in %d of %d", place, count, pairs)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, code := range []string{"blackfriday", "zzzzzzzzzzz", "00000000000", "a", "ääääää", "abcde-ghijk"} {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		if id, ok := testCodec.Decode(code); ok && testCodec.Encode(id) != code {
			t.Fatalf("%q reads as the id of %q", code, testCodec.Encode(id))
		}
	})
}

func TestConcurrentIDsAreUniqueBeyondOneMillisecondsWorth(t *testing.T) {
	calls := 0
	g := NewGenerator(1, func() time.Time { calls++; return noon.Add(time.Duration(calls) * 100) })
	g.SetLease(forever)
	var seen sync.Map
	var minting sync.WaitGroup
	for range 4 {
		minting.Go(func() {
			for range 5000 {
				id, err := g.Next()
				if _, repeated := seen.LoadOrStore(id, true); repeated || err != nil {
					t.Errorf("id %d: repeated %v, error %v", id, repeated, err)
					return
				}
			}
		})
	}
	minting.Wait()
}

func TestGeneratorRefusesRatherThanRepeat(t *testing.T) {
	ms := noon.UnixMilli()
	for name, c := range map[string]struct {
		lease Lease
		now   time.Time
		want  error
	}{
		"no lease":                {Lease{}, noon, ErrNoLease},
		"lease ran out":           {Lease{Until: ms + 5}, noon.Add(time.Second), ErrNoLease},
		"clock went back":         {forever, noon.Add(-time.Second), ErrClockBack},
		"before the lease begins": {Lease{After: ms + 5000, Until: ms + 9000}, noon, ErrClockBack},
		"clock reset":             {forever, time.Unix(0, 0), ErrClockRange},
	} {
		now := noon
		g := NewGenerator(0, func() time.Time { return now })
		g.SetLease(forever)
		if _, err := g.Next(); err != nil {
			t.Fatal(err)
		}
		now = c.now
		g.SetLease(c.lease)
		if _, err := g.Next(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestASmallStepBackIsWaitedOut(t *testing.T) {
	times := []time.Time{noon, noon.Add(-2 * time.Millisecond), noon}
	g := NewGenerator(0, func() (now time.Time) { now, times = times[0], times[1:]; return now })
	g.SetLease(forever)
	first, _ := g.Next()
	if second, err := g.Next(); err != nil || second <= first {
		t.Fatalf("after %d came %d, %v", first, second, err)
	}
}

func BenchmarkNext(b *testing.B) {
	g := NewGenerator(0, time.Now)
	g.SetLease(forever)
	for b.Loop() {
		if _, err := g.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
