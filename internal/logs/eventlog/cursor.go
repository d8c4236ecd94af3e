package eventlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	probeTimeout   = 1500 * time.Millisecond
	heartbeatEvery = 500 * time.Millisecond
)

// ErrUnreachable means that the place where a log is written did not answer.
var ErrUnreachable = errors.New("cannot be reached")

// Cursor is how far a follower has applied one log. It lets others wait for the follower, and
// tells how fresh its copy is.
type Cursor struct {
	Origin *mesh.Origin
	log    Log

	awaited chan struct{} // Holds a token if someone has waited since the follower last rested.

	mu       sync.Mutex
	sequence uint64
	goal     uint64        // Where this region's copy ended when the follower last resumed.
	caughtUp bool          // The sequence has reached the goal at some time.
	moved    chan struct{} // Closed and replaced on each advance.
	queued   *probe        // Not yet sent, so more callers can share it.
	probing  bool
	failing  bool
	fresh    time.Time
}

// NewCursor starts at the beginning of an origin's log.
func NewCursor(origin *mesh.Origin, log Log) *Cursor {
	return &Cursor{
		Origin: origin, log: log, goal: math.MaxUint64,
		awaited: make(chan struct{}, 1), moved: make(chan struct{}),
	}
}

// probe is one request for the log's head. All callers who arrive before it is sent share it.
type probe struct {
	done chan struct{}
	sent time.Time
	head HeadInfo
	err  error
}

// Advance records that everything up to a sequence is applied. It never moves the cursor back.
func (c *Cursor) Advance(sequence uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moveLocked(max(c.sequence, sequence))
}

// reset puts the cursor where its follower resumes.
func (c *Cursor) reset(sequence, goal uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.goal = goal
	c.moveLocked(sequence)
}

func (c *Cursor) moveLocked(sequence uint64) {
	c.sequence = sequence
	close(c.moved)
	c.moved = make(chan struct{})
	c.caughtUp = c.caughtUp || sequence >= c.goal
}

// CatchUp returns once the follower has applied what this region's copy held when it began.
// It needs no other region, so a process can start while cut off.
func (c *Cursor) CatchUp(ctx context.Context) error {
	for {
		c.mu.Lock()
		caughtUp, moved := c.caughtUp, c.moved
		c.mu.Unlock()
		if caughtUp {
			return nil
		}
		if err := c.awaitMove(ctx, moved); err != nil {
			return err
		}
	}
}

// awaitMove also cuts short the rest of a paced follower.
func (c *Cursor) awaitMove(ctx context.Context, moved <-chan struct{}) error {
	select {
	case c.awaited <- struct{}{}:
	default:
	}
	select {
	case <-moved:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Sequence is the last applied.
func (c *Cursor) Sequence() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sequence
}

// Moved is closed at the next advance.
func (c *Cursor) Moved() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.moved
}

// Wait returns when the sequence is applied.
func (c *Cursor) Wait(ctx context.Context, sequence uint64) error {
	for {
		c.mu.Lock()
		applied, moved := c.sequence, c.moved
		c.mu.Unlock()
		if applied >= sequence {
			return nil
		}
		if err := c.awaitMove(ctx, moved); err != nil {
			return fmt.Errorf("at %d of %d in %s's log %s: %w", applied, sequence, c.Origin.Name, c.log, err)
		}
	}
}

// Sync returns when everything acknowledged before the call is applied. However many call it,
// one question to the origin is under way at a time.
func (c *Cursor) Sync(ctx context.Context) error {
	asked := c.nextProbe()
	select {
	case <-asked.done:
	case <-ctx.Done():
		return fmt.Errorf("region %s %w: %w", c.Origin.Name, ErrUnreachable, ctx.Err())
	}
	if asked.err != nil {
		return fmt.Errorf("region %s %w: %w", c.Origin.Name, ErrUnreachable, asked.err)
	}
	if err := c.Wait(ctx, asked.head.Sequence); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if asked.sent.After(c.fresh) {
		c.fresh = asked.sent
	}
	return nil
}

// nextProbe gives a probe that is sent after the call, so its answer covers every earlier append.
func (c *Cursor) nextProbe() *probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queued == nil {
		c.queued = &probe{done: make(chan struct{})}
	}
	if !c.probing {
		c.probing = true
		go c.sendProbes()
	}
	return c.queued
}

func (c *Cursor) sendProbes() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.queued != nil {
		asked := c.queued
		c.queued = nil
		c.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		asked.sent = time.Now()
		asked.head, asked.err = retry.Hedge(ctx, mesh.AskAgainEvery, func(ctx context.Context) (HeadInfo, error) {
			return Head(ctx, c.Origin, c.log)
		})
		cancel()
		c.mu.Lock()
		c.failing = asked.err != nil
		close(asked.done)
	}
	c.probing = false
}

// Reachable is false while the origin fails to answer.
func (c *Cursor) Reachable() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.failing
}

// FreshAsOf is a time such that every earlier event is applied. It is zero until the first Sync.
func (c *Cursor) FreshAsOf() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fresh
}

// Heartbeat keeps Reachable and FreshAsOf current until ctx ends.
func (c *Cursor) Heartbeat(ctx context.Context) error {
	for {
		syncing, cancel := context.WithTimeout(ctx, 5*time.Second)
		_ = c.Sync(syncing) // A failure shows in Reachable and FreshAsOf.
		cancel()
		if !retry.Tick(ctx, heartbeatEvery) {
			return ctx.Err()
		}
	}
}

// Cursors are a follower's places in one log of every origin.
type Cursors []*Cursor

// NewCursors starts at the beginning of each origin's log.
func NewCursors(m *mesh.Mesh, log Log) Cursors {
	cursors := make(Cursors, len(m.Origins))
	for i, origin := range m.Origins {
		cursors[i] = NewCursor(origin, log)
	}
	return cursors
}

// Of is an origin's cursor, or nil.
func (cs Cursors) Of(origin uint32) *Cursor {
	for _, c := range cs {
		if c.Origin.ID == origin {
			return c
		}
	}
	return nil
}

// Wait returns when a position is applied. One in another log is ignored.
func (cs Cursors) Wait(ctx context.Context, position *pb.Position) error {
	if c := cs.Of(position.GetOrigin()); c != nil && string(c.log) == position.GetLog() {
		return c.Wait(ctx, position.GetSequence())
	}
	return nil
}

// Sync catches up with every origin. Only one that is written in this region can make it fail.
func (cs Cursors) Sync(ctx context.Context) error {
	errs := make([]error, len(cs))
	var syncing sync.WaitGroup
	for i, c := range cs {
		if c.Origin.Hosted {
			syncing.Go(func() { errs[i] = c.Sync(ctx) })
		} else if c.Reachable() {
			syncing.Go(func() { _ = c.Sync(ctx) })
		}
	}
	syncing.Wait()
	return errors.Join(errs...)
}

// SyncWithin tries to catch up with every origin, and names each region that it could not catch up with in time.
func (cs Cursors) SyncWithin(ctx context.Context, limit time.Duration) (behind []string) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = cs.Sync(ctx) // A failure shows in FreshAsOf.
	for _, c := range cs {
		if c.FreshAsOf().Before(began) && !slices.Contains(behind, c.Origin.Name) {
			behind = append(behind, c.Origin.Name)
		}
	}
	return behind
}

// Positions gives the cursors' sequences in the form that is sent to other processes.
func (cs Cursors) Positions() []*pb.Position {
	positions := make([]*pb.Position, len(cs))
	for i, c := range cs {
		positions[i] = &pb.Position{Log: string(c.log), Origin: c.Origin.ID, Sequence: c.Sequence()}
	}
	return positions
}

// CatchUp waits for every cursor's CatchUp.
func (cs Cursors) CatchUp(ctx context.Context) error {
	for _, c := range cs {
		if err := c.CatchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}
