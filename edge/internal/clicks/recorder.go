// Package clicks turns redirects into batches in the click log. A request only copies its click
// into a queue; one goroutine folds the queues into tallies and detail, and another publishes them.
package clicks

import (
	"context"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"github.com/minio/highwayhash"
	"github.com/prometheus/client_golang/prometheus"

	"waypost/edge/internal/forward"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/mode"
	"waypost/internal/domain/agent"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

const (
	flushEvery = 500 * time.Millisecond
	// stopTimeout bounds the wait for the last acknowledgements.
	stopTimeout = 5 * time.Second
	maxShards   = 16
)

// Config describes a recorder.
type Config struct {
	Region uint32
	// VisitorKey keys the hash that stands for a visitor.
	VisitorKey [32]byte
	// Geo can be nil.
	Geo *geo.DB
	// Publish returns nil once the log has the batch. A retry has the same name.
	Publish func(ctx context.Context, name string, batch []byte) error
	// PublishOnce sends a batch without waiting for an answer.
	PublishOnce func(batch []byte) error
	// ConsumerLag, if set, gives the batches that analytics has yet to count.
	ConsumerLag func() uint64
	// SpoolDir, if set, takes up to SpoolBytes of batches while the log is away.
	SpoolDir   string
	SpoolBytes int64
	// Counted, if set, is told each link's clicks as they are flushed.
	Counted func(key link.Key, clicks uint64)
	Budgets *budget.Budgets
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Click is one redirect. Record copies what it needs of the byte slices.
type Click struct {
	Link    link.Key
	Owner   string
	At      time.Time
	Address netip.Addr
	Hints   agent.Hints
	// Country, if it is known, spares the lookup.
	Country         geo.Country
	Agent, Referrer []byte
	Campaign        forward.Campaign
	// Texts holds the raw value of each FreeText dimension. Record fills in those of Referrer and Campaign.
	Texts Texts
	// Variant names the rule that chose the destination, if any. Scanned marks a QR code's URL.
	Variant string
	Scanned bool
	// InSplit means that Variant is one side of a split, and so gets a tally of its own.
	InSplit bool

	// These are zero until classifyOnce has run.
	class     agent.Class
	agentHash uint64
}

// Texts are parts of a request, by dimension.
type Texts [dimension.Count][]byte

// Recorder counts clicks.
type Recorder struct {
	config   Config
	metrics  *metrics
	agents   *agent.Classifier
	hasher   *agentHasher
	shards   []*shard
	wake     chan struct{}
	outbox   *outbox
	steering *steering

	// These belong to Run.
	spare   *queue
	table   *table
	encoder *encoder
	// liteEncoder has a boot id of its own, so that its lost batches leave no gaps among the tallies' names.
	liteEncoder *encoder
	deepest     float64 // The fullest that a queue has been since the mode was last chosen.
}

// New makes a recorder, whose clicks leave only while Run runs.
func New(config Config) *Recorder {
	r := &Recorder{
		config: config, agents: agent.NewClassifier(), hasher: newAgentHasher(config.VisitorKey), wake: make(chan struct{}, 1),
		spare: newQueue(), table: newTable(config.Budgets), steering: newSteering(),
		encoder: newEncoder(config.Region), liteEncoder: newEncoder(config.Region),
	}
	r.metrics = newMetrics(config.Metrics)
	r.outbox = newOutbox(config, r.metrics, r.steering)
	r.registerGauges()
	for range min(runtime.GOMAXPROCS(0), maxShards) {
		r.shards = append(r.shards, &shard{
			queue: newQueue(), floor: floor{clicks: map[string]int{}}, random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		})
	}
	return r
}

// Record counts a click without waiting for anything. Concurrent callers should pass different lanes, to spread over the shards.
func (r *Recorder) Record(lane uint64, click *Click) {
	r.classifyOnce(click)
	isPerson := !click.class.IsBot()
	s := r.shards[lane%uint64(len(r.shards))]
	s.mu.Lock()
	defer s.mu.Unlock()
	depth := s.queue.depth()
	state := r.steering.current.Load()
	// whole means that the click's detail is neither sampled nor cut down.
	whole := false
	if isPerson {
		whole = state.Keep == 1 && depth < crowdedDepth
		if !whole {
			whole = s.floor.admit(click.Owner, click.At.Unix())
		}
	}
	if depth >= 1 || depth >= reservedDepth && !whole {
		r.spill(s, click)
		return
	}
	weight := 0.0
	if whole {
		weight = 1
	} else if isPerson {
		weight = sample(state.Keep, s.random)
	}
	s.queue.push(click, weight, state.Lite && !whole)
	if depth >= wakeDepth && !s.woke {
		s.woke = true
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// Classify gives a click's class and visitor, for a link whose answer depends on them. Record counts the same ones.
func (r *Recorder) Classify(click *Click) (class agent.Class, visitor uint64) {
	r.classifyOnce(click)
	return click.class, r.visitor(click.Address, click.agentHash)
}

// classifyOnce fills in a click's class and agentHash.
func (r *Recorder) classifyOnce(click *Click) {
	if click.class == 0 {
		click.agentHash = r.hasher.hash(capped(click.Agent, agent.MaxBytes))
		click.class = r.agents.Classify(click.agentHash, click.Agent, click.Hints)
	}
}

// spill tallies a click that its queue has no room for. This costs the request a little work, but
// no wait, and memory only for each active link. Just the detail is lost.
func (r *Recorder) spill(s *shard, click *Click) {
	if s.spilled == nil {
		s.spilled = newTallies()
	}
	t := s.spilled.of(tallyKey{click.Link, minuteOf(click.At)}, click.Owner)
	if click.class.IsBot() {
		t.bots++
		return
	}
	visitor := r.visitor(click.Address, click.agentHash)
	t.addPerson(visitor)
	if click.InSplit {
		s.spilled.variantOf(t, click.Variant).addPerson(visitor)
	}
	r.metrics.spilled.Inc()
}

// visitor must give the same hash in every region and version, or one person would count as several.
func (r *Recorder) visitor(address netip.Addr, agentHash uint64) uint64 {
	var data [24]byte
	*(*[16]byte)(data[:]) = address.As16()
	binary.LittleEndian.PutUint64(data[16:], agentHash)
	return highwayhash.Sum64(data[:], r.config.VisitorKey[:])
}

// Run publishes until ctx ends, which must come after the last Record. It then sends what is left,
// and fails if the log does not acknowledge that in time.
func (r *Recorder) Run(ctx context.Context) error {
	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	sent := make(chan error, 1)
	go func() { sent <- r.outbox.send(sending) }()
	go r.outbox.sendUnacknowledged()
	var spooling sync.WaitGroup
	defer func() {
		giveUp()
		spooling.Wait()
	}()
	spooling.Go(func() { r.outbox.keepSpooling(sending) })

	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-r.wake:
			r.drain()
		case <-ticker.C:
			r.drain()
			r.flush()
			r.steer()
		case <-ctx.Done():
			r.drain()
			r.flush()
			r.outbox.close()
			timeout := time.AfterFunc(stopTimeout, giveUp)
			defer timeout.Stop()
			return <-sent
		}
	}
}

// drain folds every shard's queue into the table.
func (r *Recorder) drain() {
	for _, s := range r.shards {
		filled, spilled := s.take(r.spare)
		r.deepest = max(r.deepest, min(filled.depth(), 1))
		r.fold(filled)
		if spilled != nil {
			r.table.tallies.merge(spilled)
		}
		filled.reset()
		r.spare = filled
		if r.table.full() {
			r.flush()
		}
	}
}

func (r *Recorder) fold(q *queue) {
	unread := q.text
	read := func(length uint16) []byte {
		text := unread[:length]
		unread = unread[length:]
		return text
	}
	var texts Texts
	sampledOut := 0
	for i := range q.clicks {
		c := &q.clicks[i]
		for _, id := range freeText {
			texts[id] = read(c.textLengths[id])
		}
		t := r.table.tallies.of(c.key, c.owner)
		if c.class.IsBot() {
			t.bots++
			continue
		}
		visitor := r.visitor(c.address, c.agentHash)
		t.addPerson(visitor)
		if c.inSplit {
			r.table.tallies.variantOf(t, c.variant).addPerson(visitor)
		}
		if c.weight == 0 {
			sampledOut++
			continue
		}
		if c.country == (geo.Country{}) {
			c.country = r.config.Geo.Lookup(c.address)
		}
		r.table.addDetail(t, c, &texts)
	}
	r.metrics.sampledOut.Add(float64(sampledOut))
}

// flush encodes the table into batches for the outbox, and empties it.
func (r *Recorder) flush() {
	if len(r.table.tallies.list) == 0 {
		return
	}
	if r.config.Counted != nil {
		for _, t := range r.table.tallies.list {
			r.config.Counted(t.key.link, t.people+t.bots)
		}
	}
	// What room is left during an outage is kept for tallies.
	if r.outbox.crowded() {
		dropped := r.table.dropDetail()
		r.metrics.detailLost.WithLabelValues(outboxFull).Add(float64(dropped))
	}
	stalled := r.Mode().Mode == mode.Stalled && r.config.PublishOnce != nil
	now := time.Now()
	for _, batch := range r.encoder.batches(r.table, r.table.tallies.list, func(row *detail) bool { return !stalled || !row.lite }, now) {
		r.outbox.add(batch)
	}
	if stalled {
		for _, batch := range r.liteEncoder.batches(r.table, nil, func(row *detail) bool { return row.lite }, now) {
			r.outbox.addUnacknowledged(batch)
		}
	}
	r.table.reset()
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func capped(text []byte, limit int) []byte { return text[:min(len(text), limit)] }
