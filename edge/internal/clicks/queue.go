package clicks

import (
	"math/rand/v2"
	"net/netip"
	"sync"

	"waypost/edge/internal/geo"
	"waypost/internal/domain/agent"
	"waypost/internal/domain/dimension"
)

const (
	queueClicks = 8192
	queueText   = 1 << 20
	// wakeDepth is how full a queue gets before it is drained ahead of the next flush.
	wakeDepth = 1.0 / 16

	// maxFieldBytes holds a URL up to its host's end, or a campaign's value with each byte escaped.
	maxFieldBytes = 3 * maxValueBytes
	maxClickText  = int(dimension.Count) * maxFieldBytes
)

// freeText lists the dimensions whose values a click brings as raw text.
var freeText = dimension.Where(func(id dimension.ID) bool { return dimension.Table[id].FreeText })

// shard is a queue with its lock, which is held only to add a click or to swap the queue.
type shard struct {
	mu      sync.Mutex
	queue   *queue
	spilled *tallies // Nil if there are none.
	floor   floor
	random  *rand.Rand
	woke    bool
	_       [15]byte // Pads a shard to a cache line of its own.
}

// take swaps the queue for an empty one, and hands over the clicks that did not fit in it.
func (s *shard) take(empty *queue) (filled *queue, spilled *tallies) {
	s.mu.Lock()
	defer s.mu.Unlock()
	filled, spilled = s.queue, s.spilled
	s.queue = empty
	s.spilled = nil
	s.woke = false
	return filled, spilled
}

// queue holds clicks in memory that is allocated once.
type queue struct {
	clicks []queued
	text   []byte // Each click's freeText values, end to end.
}

type queued struct {
	key       tallyKey
	owner     string
	variant   string
	address   netip.Addr
	agentHash uint64
	weight    float64 // Zero if the detail is not kept.
	lite      bool
	scanned   bool
	inSplit   bool
	class     agent.Class
	country   geo.Country
	// How many bytes of the queue's text are this click's.
	textLengths [dimension.Count]uint16
}

func newQueue() *queue {
	return &queue{clicks: make([]queued, 0, queueClicks), text: make([]byte, 0, queueText+maxClickText)}
}

// depth is 0 for an empty queue, and 1 or more for a full one.
func (q *queue) depth() float64 {
	return float64(max(len(q.clicks)*(queueText/queueClicks), len(q.text))) / queueText
}

func (q *queue) push(click *Click, weight float64, lite bool) {
	q.clicks = append(q.clicks, queued{
		key: tallyKey{click.Link, minuteOf(click.At)}, owner: click.Owner, address: click.Address,
		agentHash: click.agentHash, weight: weight, lite: lite, class: click.class, country: click.Country,
		variant: click.Variant, scanned: click.Scanned, inSplit: click.InSplit,
	})
	added := &q.clicks[len(q.clicks)-1]
	if weight == 0 || lite {
		return
	}
	click.Texts[dimension.Referrer] = click.Referrer
	click.Texts[dimension.UTMSource] = click.Campaign[0]
	click.Texts[dimension.UTMMedium] = click.Campaign[1]
	click.Texts[dimension.UTMCampaign] = click.Campaign[2]
	click.Texts[dimension.UTMTerm] = click.Campaign[3]
	click.Texts[dimension.UTMContent] = click.Campaign[4]
	for _, id := range freeText {
		added.textLengths[id] = q.keep(capped(click.Texts[id], maxFieldBytes))
	}
}

// keep copies text into the queue, and gives its length.
func (q *queue) keep(text []byte) uint16 {
	q.text = append(q.text, text...)
	return uint16(len(text))
}

func (q *queue) reset() { q.clicks, q.text = q.clicks[:0], q.text[:0] }
