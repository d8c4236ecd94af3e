package cache

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

// ownedLink belongs to the owner that its code begins with. Those of "big" have 800 KB of rules.
func ownedLink(code string) *pb.LinkEvent {
	event := testmesh.Alias(strings.ToLower(code), "https://example.org/")
	event.Owner = strings.ToLower(code[:3])
	if event.GetOwner() == "big" {
		url := "https://example.org/" + strings.Repeat("x", 16_000)
		for range 50 {
			event.Settings.Rules = append(event.Settings.Rules, &pb.Rule{LongUrl: url})
		}
	}
	return event
}

func withOwners(t *testing.T, bytes int64) *fixture {
	f := newFixture(t, bytes)
	f.resolve = func(key link.Key) (linkview.Answer, error) { return linkview.Answer{Link: ownedLink(key.Code)}, nil }
	return f
}

// visit visits some of an owner's links once each, and counts those that were cached.
func (f *fixture) visit(owner string, links int) (cached int) {
	for i := range links {
		if f.cached(fmt.Sprint(owner, i)) {
			cached++
		}
	}
	return cached
}

func TestOneOwnerFillsTheCacheButEvictsOnlyIdleLinksOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withOwners(t, 1<<20)
		f.visit("ann", 300)
		f.visit("bob", 300)
		f.visit("hog", 5000)
		if ann, bob := f.visit("ann", 300), f.visit("bob", 300); ann != 300 || bob != 300 {
			t.Errorf("%d and %d of 300 links were left", ann, bob)
		}
		time.Sleep(linkLife)
		f.visit("hog", 20_000)
		if len(f.ownerBytes) != 1 || f.links.bytes+f.surplus.bytes < f.links.budget*9/10 {
			t.Errorf("once the others are idle, owners hold %v, and %d more", f.ownerBytes, f.surplus.bytes)
		}
	})
}

func TestLoadsOfALargeLinkArePacedUnderAnySpelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withOwners(t, 64<<20)
		f.cached("bigqqqqqqqq")
		var crowd sync.WaitGroup
		for i := range 200 {
			crowd.Go(func() {
				_, err := f.get("BIG"+strings.NewReplacer("0", "q", "1", "Q").Replace(fmt.Sprintf("%08b", i)), 0)
				if refusal := problem.As(err); err != nil && (refusal == nil || refusal.Status != http.StatusTooManyRequests) {
					t.Errorf("got %v", err)
				}
			})
		}
		synctest.Wait()
		if _, err := f.get("ann", 0); err != nil {
			t.Errorf("another owner got %v", err)
		}
		crowd.Wait()
		affordable := int64(budget.LargeLinkLoads.Value*(largeSavings+largePatience).Seconds()) / int64(bytesOf(ownedLink("big").GetSettings()))
		if got := f.loads.Load(); got < affordable || got > affordable+2 {
			t.Errorf("%d loads, and the owner can afford %d", got, affordable)
		}
	})
}

func TestALargeLinkIsNeitherPinnedNorPreparedByAnEvent(t *testing.T) {
	f := withOwners(t, 64<<20)
	event := ownedLink("big")
	f.resolve = func(link.Key) (linkview.Answer, error) { return linkview.Answer{Link: event}, nil }
	f.Pin(link.Key{Code: "big"})
	f.Wait()
	if !f.cached("big") || f.pinned.bytes != 0 {
		t.Errorf("%d bytes are pinned, and %d cached", f.pinned.bytes, f.links.bytes)
	}
	f.Apply(testmesh.Next(event, func(e *pb.LinkEvent) { e.Settings.Title = "new" }))
	if f.cached("big") {
		t.Error("it is still cached after an edit")
	}
}

func TestAClientsMissesWaitBehindItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const loadTime = 100 * time.Millisecond
		f := newFixture(t, 1<<20)
		f.resolve = func(link.Key) (linkview.Answer, error) {
			time.Sleep(loadTime)
			return linkview.Answer{}, nil
		}
		var crowd sync.WaitGroup
		defer crowd.Wait()
		for i := range maxFlights {
			crowd.Go(func() { _, _ = f.LoadFor("crawler", link.Key{Code: fmt.Sprint("code", i)}, Confirmed, time.Now()) })
		}
		synctest.Wait()
		began := time.Now()
		if _, err := f.LoadFor("person", link.Key{Code: "menu"}, Confirmed, began); err != nil || time.Since(began) > 2*loadTime {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
