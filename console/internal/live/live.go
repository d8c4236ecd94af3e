// Package live counts clicks as they reach this region's click logs, for whoever is watching. It
// reads the logs once for all watchers, and only while there are any.
package live

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	maxWatchers      = 1000
	maxOwnerWatchers = 50
	maxLinks         = 1000
	namedLinks       = 100
	headTimeout      = 2 * time.Second
	// stale is the age of a batch that is not live: one from a spool, or the copy that an erasure makes.
	stale = time.Minute
)

// Hub is safe for concurrent use.
type Hub struct {
	mesh   *mesh.Mesh
	logger *slog.Logger

	starting sync.Mutex
	mu       sync.Mutex
	watchers map[*Watcher]bool
	stop     context.CancelFunc
}

// NewHub reads nothing yet.
func NewHub(m *mesh.Mesh, logger *slog.Logger) *Hub {
	return &Hub{mesh: m, logger: logger, watchers: map[*Watcher]bool{}}
}

// Counts is what has come since the last Take.
type Counts struct {
	Clicks, Bots uint64
	Links        []*pb.TopLink
}

// Watcher sums the tallies that it wants.
type Watcher struct {
	hub    *Hub
	caller string
	wants  func(*pb.Tally) bool
	counts Counts
	links  map[link.Key]uint64
}

// Watch counts from now on, until Close.
func (h *Hub) Watch(ctx context.Context, caller string, wants func(*pb.Tally) bool) (*Watcher, error) {
	h.starting.Lock()
	defer h.starting.Unlock()
	w := &Watcher{hub: h, caller: caller, wants: wants, links: map[link.Key]uint64{}}
	own := 0
	h.mu.Lock()
	for other := range h.watchers {
		if other.caller == caller {
			own++
		}
	}
	h.watchers[w] = true
	all := len(h.watchers)
	h.mu.Unlock()
	var err error
	if all > maxWatchers || own >= maxOwnerWatchers {
		err = problem.New(http.StatusTooManyRequests, "", "the limit is %d live streams for an owner and %d for a server", maxOwnerWatchers, maxWatchers)
	} else if all == 1 {
		err = h.follow(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (h *Hub) follow(ctx context.Context) error {
	following, stop := context.WithCancel(context.Background())
	h.mu.Lock()
	h.stop = stop
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	for _, origin := range h.mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Clicks)
		if err != nil {
			return err
		}
		go func() {
			_ = eventlog.Follow(following, h.logger, origin, eventlog.Clicks, head.Sequence, func(messages []eventlog.Message) error {
				for _, message := range messages {
					h.count(following, message.Data)
				}
				return nil
			})
		}()
	}
	return nil
}

func (h *Hub) count(following context.Context, data []byte) {
	var batch pb.ClickBatch
	if proto.Unmarshal(data, &batch) != nil || link.CheckReader(batch.GetMinReader()) != nil || time.Since(batch.GetFlushedAt().AsTime()) > stale {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.watchers {
		for _, tally := range batch.GetTallies() {
			if following.Err() == nil && w.wants(tally) {
				w.add(tally)
			}
		}
	}
}

func (w *Watcher) add(tally *pb.Tally) {
	w.counts.Clicks += tally.GetClicks()
	w.counts.Bots += tally.GetBotClicks()
	if key := link.KeyOf(tally.GetKey()); tally.GetClicks() > 0 && (len(w.links) < maxLinks || w.links[key] > 0) {
		w.links[key] += tally.GetClicks()
	}
}

// Take gives the counts and starts again.
func (w *Watcher) Take() Counts {
	w.hub.mu.Lock()
	counts, links := w.counts, w.links
	w.counts, w.links = Counts{}, map[link.Key]uint64{}
	w.hub.mu.Unlock()
	keys := slices.SortedFunc(maps.Keys(links), func(a, b link.Key) int { return cmp.Compare(links[b], links[a]) })
	for _, key := range keys[:min(len(keys), namedLinks)] {
		counts.Links = append(counts.Links, &pb.TopLink{Key: key.Proto(), Clicks: links[key]})
	}
	return counts
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	delete(w.hub.watchers, w)
	if len(w.hub.watchers) == 0 && w.hub.stop != nil {
		w.hub.stop()
	}
}
