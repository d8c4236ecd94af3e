// Package signals carries the short-lived notices between a region's edges and its other roles. Edges tell
// writers how far they have read the logs, and analytics tells edges how far it is behind.
package signals

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	progressSubject = "waypost.edges"
	reportEvery     = 500 * time.Millisecond
	liveFor         = 4 * reportEvery
	maxWait         = 250 * time.Millisecond
	maxEdges        = 4096
)

// ReportProgress publishes an edge's cursors whenever they move, and as a heartbeat, until ctx ends.
func ReportProgress(ctx context.Context, conn *nats.Conn, cursors eventlog.Cursors) error {
	name := rand.Text()
	var sending sync.Mutex // Keeps reports in the order of their positions.
	send := func(leaving bool) {
		sending.Lock()
		defer sending.Unlock()
		if data, err := proto.Marshal(&pb.EdgeProgress{Edge: name, Positions: cursors.Positions(), Leaving: leaving}); err == nil {
			_ = conn.Publish(progressSubject, data) // If NATS is down, no writer is waiting for this.
		}
	}
	var watching sync.WaitGroup
	for _, cursor := range cursors {
		watching.Go(func() {
			for ctx.Err() == nil {
				moved := cursor.Moved()
				send(false)
				select {
				case <-moved:
				case <-ctx.Done():
				}
			}
		})
	}
	for retry.Tick(ctx, reportEvery) {
		send(false)
	}
	watching.Wait()
	send(true)
	return ctx.Err()
}

// Edges is what a writer knows of the region's edges.
type Edges struct {
	subscription *nats.Subscription

	mu       sync.Mutex
	edges    map[string]*edge
	reported chan struct{} // Closed and replaced on each report.
}

type edge struct {
	seen      time.Time
	positions []*pb.Position
	// missed is a position that the edge failed to reach in time. Until it does, nobody waits for
	// it, so one slow edge cannot slow every write.
	missed *pb.Position
}

func (e *edge) has(wanted *pb.Position) bool {
	return !slices.ContainsFunc(e.positions, func(p *pb.Position) bool {
		return p.GetLog() == wanted.GetLog() && p.GetOrigin() == wanted.GetOrigin() && p.GetSequence() < wanted.GetSequence()
	})
}

// WatchEdges listens to the edges until Close.
func WatchEdges(conn *nats.Conn) (*Edges, error) {
	e := &Edges{edges: map[string]*edge{}, reported: make(chan struct{})}
	var err error
	e.subscription, err = conn.Subscribe(progressSubject, e.receive)
	if err != nil {
		return nil, fmt.Errorf("listen to the edges: %w", err)
	}
	return e, nil
}

func (e *Edges) receive(message *nats.Msg) {
	var progress pb.EdgeProgress
	if proto.Unmarshal(message.Data, &progress) != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	known := e.edges[progress.GetEdge()]
	if known == nil {
		e.forgetSilent()
		known = new(edge)
		if len(e.edges) < maxEdges {
			e.edges[progress.GetEdge()] = known
		}
	}
	known.seen = time.Now()
	known.positions = progress.GetPositions()
	if known.has(known.missed) {
		known.missed = nil
	}
	if progress.GetLeaving() {
		delete(e.edges, progress.GetEdge())
	}
	close(e.reported)
	e.reported = make(chan struct{})
}

func (e *Edges) forgetSilent() {
	for name, known := range e.edges {
		if time.Since(known.seen) > liveFor {
			delete(e.edges, name)
		}
	}
}

// Wait returns true when every live edge has the position, and false if one is too slow.
func (e *Edges) Wait(position *pb.Position) bool {
	timeout := time.NewTimer(maxWait)
	defer timeout.Stop()
	for {
		behind, reported := e.behind(position, false)
		if !behind {
			return true
		}
		select {
		case <-reported:
		case <-timeout.C:
			behind, _ = e.behind(position, true)
			return !behind
		}
	}
}

func (e *Edges) behind(position *pb.Position, giveUp bool) (behind bool, reported <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.forgetSilent()
	for _, known := range e.edges {
		if known.missed == nil && !known.has(position) {
			behind = true
			if giveUp {
				known.missed = position
			}
		}
	}
	return behind, e.reported
}

// Close stops listening.
func (e *Edges) Close() { _ = e.subscription.Unsubscribe() } // Fails only if the connection is closed.
