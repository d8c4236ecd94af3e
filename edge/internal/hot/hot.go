// Package hot finds the links that are going viral, and has every edge in every region load and
// pin them before the wave gets there.
package hot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	subject       = "waypost.hot"
	announceEvery = time.Second
	// pinLife is how long a link stays pinned after the last edge has found it hot.
	pinLife = 30 * time.Second
	// rateLife is how long an announced rate is kept before a lower one, from any edge, may replace it.
	rateLife = 2 * announceEvery
	maxPins  = 256
)

// Cache is what holds the pinned links. Its methods must not wait.
type Cache interface {
	Pin(link.Key)
	Unpin(link.Key)
}

// Config describes a tracker.
type Config struct {
	Mesh  *mesh.Mesh
	Cache Cache
	// Threshold is the clicks a second, at one edge, from which a link is hot.
	Threshold float64
	Metrics   prometheus.Registerer
}

// Link is a pinned link.
type Link struct {
	Domain string `json:"domain"`
	Code   string `json:"code"`
	// ClicksPerSecond is the rate at the busiest edge, which is in Region, at SeenAt.
	ClicksPerSecond float64   `json:"clicks_per_second"`
	Region          string    `json:"region"`
	SeenAt          time.Time `json:"seen_at"`
	PinnedAt        time.Time `json:"pinned_at"`
}

// Tracker is safe for concurrent use.
type Tracker struct {
	config   Config
	promoted chan struct{}

	mu       sync.Mutex
	detector detector
	pins     map[link.Key]*Link
	stopped  bool
}

// New makes a tracker.
func New(config Config) *Tracker {
	t := &Tracker{
		config: config, promoted: make(chan struct{}, 1), pins: map[link.Key]*Link{},
		detector: detector{threshold: config.Threshold, candidates: map[link.Key]*candidate{}},
	}
	promauto.With(config.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "waypost_edge_hot_links", Help: "Links that are pinned; /edge/hot on the operations listener names them.",
	}, func() float64 { return float64(len(t.Links())) })
	return t
}

// Count takes a link's clicks since the last flush.
func (t *Tracker) Count(key link.Key, clicks uint64) {
	// Nearly every link gets far fewer clicks than a hot one, and can skip the lock.
	if float64(clicks) < t.config.Threshold/16 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	becameHot := t.detector.add(key, clicks, time.Now())
	if becameHot {
		select {
		case t.promoted <- struct{}{}:
		default:
		}
	}
}

// Run announces and listens until ctx ends.
func (t *Tracker) Run(ctx context.Context) error {
	// Each region announces in its own account, which reaches all others.
	for _, origin := range t.config.Mesh.Origins {
		subscription, err := origin.Conn.Subscribe(subject, t.receive)
		if err != nil {
			return fmt.Errorf("listen for hot links: %w", err)
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	ticker := time.NewTicker(announceEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			t.mu.Lock()
			defer t.mu.Unlock()
			t.stopped = true // An announcement that is being received must start no more loads.
			return nil
		case <-ticker.C:
		case <-t.promoted:
		}
		announcement := t.review(time.Now())
		if len(announcement.GetLinks()) > 0 {
			data, _ := proto.Marshal(announcement)              // The keys came out of protobuf.
			_ = t.config.Mesh.Local.Conn.Publish(subject, data) // It is repeated each second.
		}
	}
}

// review unpins the links that have cooled, pins those that are hot at this edge, and returns them as an announcement.
func (t *Tracker) review(now time.Time) *pb.HotLinks {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, pinned := range t.pins {
		if now.Sub(pinned.SeenAt) > pinLife {
			t.unpin(key)
		}
	}
	rates := t.detector.hot(now)
	announcement := &pb.HotLinks{Region: t.config.Mesh.Local.ID}
	hottest := slices.SortedFunc(maps.Keys(rates), func(a, b link.Key) int { return cmp.Compare(rates[b], rates[a]) })
	for _, key := range hottest[:min(len(hottest), maxPins)] {
		announcement.Links = append(announcement.Links, &pb.HotLink{Key: key.Proto(), ClicksPerSecond: math.Round(rates[key])})
	}
	t.pinAll(announcement, now)
	return announcement
}

func (t *Tracker) receive(message *nats.Msg) {
	var announcement pb.HotLinks
	if err := proto.Unmarshal(message.Data, &announcement); err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.pinAll(&announcement, time.Now())
	}
}

func (t *Tracker) pinAll(announcement *pb.HotLinks, now time.Time) {
	for _, hot := range announcement.GetLinks() {
		key, rate := link.KeyOf(hot.GetKey()), hot.GetClicksPerSecond()
		if t.pins[key] == nil {
			if len(t.pins) == maxPins {
				t.unpinColdestBelow(rate, now)
			}
			if len(t.pins) == maxPins {
				continue
			}
			t.pins[key] = &Link{Domain: key.Domain, Code: key.Code, PinnedAt: now}
		}
		if pinned := t.pins[key]; rate >= pinned.currentRate(now) {
			pinned.ClicksPerSecond = rate
			pinned.Region = t.config.Mesh.RegionName(announcement.GetRegion())
			pinned.SeenAt = now
		}
		t.config.Cache.Pin(key) // Even if it is pinned already, to retry a load that failed.
	}
}

func (l *Link) currentRate(now time.Time) float64 {
	if now.Sub(l.SeenAt) > rateLife {
		return 0
	}
	return l.ClicksPerSecond
}

func (t *Tracker) unpinColdestBelow(rate float64, now time.Time) {
	pins := slices.Collect(maps.Values(t.pins))
	coldest := slices.MinFunc(pins, func(a, b *Link) int { return cmp.Compare(a.currentRate(now), b.currentRate(now)) })
	if coldest.currentRate(now) < rate {
		t.unpin(link.Key{Domain: coldest.Domain, Code: coldest.Code})
	}
}

func (t *Tracker) unpin(key link.Key) {
	delete(t.pins, key)
	t.config.Cache.Unpin(key)
}

// Links lists the pinned links, hottest first.
func (t *Tracker) Links() []Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	links := make([]Link, 0, len(t.pins))
	for _, pinned := range t.pins {
		links = append(links, *pinned)
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Compare(b.ClicksPerSecond, a.ClicksPerSecond) })
	return links
}
