// Package peers shares jobs between a region's notifiers. Two can have the same job for a moment, and for
// as long as they cannot hear each other, so a job must be safe to do twice.
package peers

import (
	"context"
	"crypto/rand"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

const (
	// A notifier says its id on this subject, with leavingMark before it when it stops.
	subject     = "waypost.notifiers"
	leavingMark = "-"

	sayEvery = time.Second
	// goneAfter is how long the jobs of a notifier that has crashed stand still.
	goneAfter = 3 * time.Second
	// listenFirst lets the others answer a newcomer, before it takes all jobs for its own.
	listenFirst = 50 * time.Millisecond
)

// Peers is safe for concurrent use.
type Peers struct {
	// Changed has a token when jobs may have moved. It is for one receiver.
	Changed chan struct{}

	conn *nats.Conn
	id   string

	mu     sync.Mutex
	heard  map[string]time.Time
	joined bool
}

// New makes a notifier's view of the others. It has no jobs until Run.
func New(m *mesh.Mesh) *Peers {
	return &Peers{Changed: make(chan struct{}, 1), conn: m.Local.Conn, id: rand.Text(), heard: map[string]time.Time{}}
}

// Run keeps this notifier known to the others until ctx ends.
func (p *Peers) Run(ctx context.Context) error {
	subscription, err := p.conn.Subscribe(subject, func(message *nats.Msg) { p.hear(string(message.Data)) })
	if err != nil {
		return err
	}
	defer p.say(leavingMark + p.id)
	defer func() { _ = subscription.Unsubscribe() }() // It fails only on a closed connection.
	p.say(p.id)
	for alive := retry.Pause(ctx, listenFirst); alive; alive = retry.Tick(ctx, sayEvery) {
		p.say(p.id)
		p.forgetSilent()
	}
	return nil
}

func (p *Peers) forgetSilent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.heard)
	maps.DeleteFunc(p.heard, func(_ string, at time.Time) bool { return time.Since(at) > goneAfter })
	if !p.joined || len(p.heard) < before {
		p.announce()
	}
	p.joined = true
}

func (p *Peers) announce() {
	select {
	case p.Changed <- struct{}{}:
	default:
	}
}

func (p *Peers) say(text string) {
	_ = p.conn.Publish(subject, []byte(text)) // In an outage the others take over.
}

func (p *Peers) hear(text string) {
	id, leaving := strings.CutPrefix(text, leavingMark)
	p.mu.Lock()
	defer p.mu.Unlock()
	_, known := p.heard[id]
	switch {
	case id == p.id:
	case leaving:
		delete(p.heard, id)
		p.announce()
	default:
		p.heard[id] = time.Now()
		if !known {
			p.say(p.id)
			p.announce()
		}
	}
}

// Has reports whether a job is this notifier's. Each goes to the notifier whose id hashes highest with
// its name, so few jobs move when one comes or goes.
func (p *Peers) Has(job string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := xxhash.Sum64String(p.id + job)
	for id := range p.heard {
		if xxhash.Sum64String(id+job) > own {
			return false
		}
	}
	return p.joined
}
