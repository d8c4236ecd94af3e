package hot

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

type pinned map[link.Key]bool

func (p pinned) Pin(key link.Key)   { p[key] = true }
func (p pinned) Unpin(key link.Key) { delete(p, key) }

func newTracker() (*Tracker, pinned) {
	cache := pinned{}
	return New(Config{Mesh: &mesh.Mesh{Local: &mesh.Origin{}}, Cache: cache, Threshold: 100}), cache
}

const flush = 500 * time.Millisecond

func TestPromotionHysteresisAndDemotion(t *testing.T) {
	tracker, cache := newTracker()
	key, now := link.Key{Code: "a"}, time.Now()
	for _, phase := range []struct {
		perSecond uint64
		lasts     time.Duration
		want      bool
	}{{70, time.Minute, false}, {400, flush, true}, {70, time.Minute, true}, {10, 20 * time.Second, true}, {10, 20 * time.Second, false}} {
		for end := now.Add(phase.lasts); now.Before(end); {
			now = now.Add(flush)
			tracker.detector.add(key, phase.perSecond/2, now)
			tracker.review(now)
		}
		if cache[key] != phase.want {
			t.Fatalf("after %+v: pinned is %v", phase, cache[key])
		}
	}
}

func TestAHeavyHitterIsFoundAmongAnyNumberOfOthers(t *testing.T) {
	tracker, cache := newTracker()
	random, now, viral := rand.New(rand.NewPCG(1, 2)), time.Now(), link.Key{Code: "viral"}
	for range 4 {
		now = now.Add(flush)
		for range 20_000 {
			tracker.detector.add(link.Key{Code: fmt.Sprint(random.Uint64())}, 7+random.Uint64N(40), now)
		}
		tracker.detector.add(viral, 100, now)
		tracker.review(now)
	}
	if len(cache) != 1 || !cache[viral] || len(tracker.detector.candidates) > maxCandidates {
		t.Fatalf("pinned %v, with %d candidates", cache, len(tracker.detector.candidates))
	}
}

func TestOnlyTheHottestArePinned(t *testing.T) {
	tracker, cache := newTracker()
	announcement := new(pb.HotLinks)
	for i := range 2 * maxPins {
		announcement.Links = append(announcement.Links, &pb.HotLink{Key: &pb.LinkKey{Code: fmt.Sprint(i)}, ClicksPerSecond: float64(i)})
	}
	tracker.pinAll(announcement, time.Now())
	if links := tracker.Links(); len(cache) != maxPins || links[len(links)-1].ClicksPerSecond != maxPins {
		t.Fatalf("%d are pinned, down to %v", len(cache), links[len(links)-1])
	}
}
