package cache

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

type fixture struct {
	*Cache
	loads   atomic.Int64
	resolve func(link.Key) (linkview.Answer, error)
}

// newFixture has a link for each code that starts with "link".
func newFixture(t *testing.T, bytes int64) *fixture {
	f := &fixture{resolve: func(key link.Key) (answer linkview.Answer, err error) {
		if code := strings.ToLower(key.Code); strings.HasPrefix(code, "link") {
			answer.Link = testmesh.Alias(code, "https://example.org/")
		}
		return answer, nil
	}}
	f.Cache = New(Config{
		Bytes: bytes, Logger: testkit.Logger(t), Blocked: func(*Link) bool { return false },
		Resolve: func(_ context.Context, _ []link.Key, spellings ...link.Key) (linkview.Answer, error) {
			f.loads.Add(1)
			return f.resolve(spellings[0])
		},
	})
	return f
}

func (f *fixture) get(code string, later time.Duration) (*Link, error) {
	if found, cached := f.Get("", []byte(code), time.Now().Add(later)); cached {
		return found, nil
	}
	return f.Load(link.Key{Code: code}, time.Now().Add(later))
}

func (f *fixture) cached(code string) bool {
	before := f.loads.Load()
	_, _ = f.get(code, 0)
	return f.loads.Load() == before
}

func TestFloodsStayInBudgetAndSpareAUsedLink(t *testing.T) {
	const budget = 64 << 10
	f := newFixture(t, budget)
	quiet := "link" + strings.Repeat("q", 12)
	f.cached(quiet)
	for i := range 2000 {
		f.cached(fmt.Sprint("scan", i))
		f.cached("LINK" + strings.NewReplacer("0", "q", "1", "Q").Replace(fmt.Sprintf("%012b", i)))
	}
	if !f.cached(quiet) {
		t.Error("unknown codes or other spellings evicted a link")
	}
	for i := range 2000 {
		if f.cached(fmt.Sprint("link", i)); !f.cached(quiet) {
			t.Fatal("a link in use was evicted")
		}
	}
	var held int64
	for _, family := range f.families {
		for _, e := range family {
			held += e.bytes()
		}
	}
	if counted := f.links.bytes + f.surplus.bytes + f.absent.bytes; held != counted || held > budget || held < budget/2 {
		t.Errorf("holds %d bytes and counts %d, of %d", held, counted, budget)
	}
}

func TestStaleLinkIsServedWhileItIsRefreshed(t *testing.T) {
	f := newFixture(t, 1<<20)
	first := testmesh.Alias("menu", "old")
	second := testmesh.Next(first, func(e *pb.LinkEvent) { e.Settings.LongUrl = "new" })
	for i, step := range []struct {
		stored *pb.LinkEvent
		err    error
		want   string
	}{
		{stored: first, want: "old"}, {err: errors.New("down"), want: "old"}, {stored: second, want: "old"},
		{stored: first, want: "new"}, {stored: second, want: "new"},
	} {
		f.resolve = func(link.Key) (linkview.Answer, error) { return linkview.Answer{Link: step.stored}, step.err }
		got, err := f.get("menu", time.Duration(i)*linkLife)
		f.Wait()
		if err != nil || string(got.Destination.URL()) != step.want || f.loads.Load() != int64(i+1) {
			t.Fatalf("step %d: %+v, %v after %d loads", i, got, err, f.loads.Load())
		}
	}
}

func TestProvisionalAbsenceIsBrief(t *testing.T) {
	for provisional, want := range map[bool]int64{false: 1, true: 2} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 1<<20)
			f.resolve = func(link.Key) (linkview.Answer, error) { return linkview.Answer{Provisional: provisional}, nil }
			for _, later := range []time.Duration{0, 0, provisionalLife} {
				_, _ = f.get("menu", later)
			}
			if got := f.loads.Load(); got != want {
				t.Errorf("provisional %v: %d loads, want %d", provisional, got, want)
			}
		})
	}
}

func TestLoadsAreBoundedAndShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1<<20)
		f.cached("link")
		gate := make(chan struct{})
		f.resolve = func(link.Key) (linkview.Answer, error) { <-gate; return linkview.Answer{}, nil }
		var crowd sync.WaitGroup
		for i := range maxClientFlights {
			crowd.Go(func() { _, _ = f.get(fmt.Sprint("scan", i), 0) })
		}
		synctest.Wait()
		if _, err := f.get("one-more", 0); !errors.Is(err, ErrBusy) || f.loads.Load() != 1+maxLoads {
			t.Errorf("%v, after %d loads", err, f.loads.Load())
		}
		if got, _ := f.get("link", 0); got == nil {
			t.Error("a cached link was shed")
		}
		close(gate)
		crowd.Wait()
	})
}

func TestOvertakenLoadIsNotKept(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.resolve = func(link.Key) (linkview.Answer, error) {
		f.Apply(testmesh.Alias("Menu", "https://example.org/"))
		return linkview.Answer{}, nil
	}
	if f.cached("menu."); f.cached("menu.") {
		t.Error(`"not found" was kept although the link was created meanwhile`)
	}
}

func TestPanicFailsOnlyItsLoad(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.resolve = func(link.Key) (linkview.Answer, error) { panic("on purpose") }
	if _, err := f.get("menu", 0); err == nil {
		t.Error("no error")
	}
}
