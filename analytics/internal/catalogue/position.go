package catalogue

import (
	"context"
	"sync"
)

// position is how far one link log has been stored.
type position struct {
	mu       sync.Mutex
	sequence uint64
	moved    chan struct{} // closed and replaced with each move
	goal     uint64        // the log's head when following began
	wasThere bool
	wanted   chan struct{} // holds a token if someone has waited since the last write
}

func newPosition() *position {
	return &position{moved: make(chan struct{}), wanted: make(chan struct{}, 1)}
}

func (p *position) start(sequence, head uint64) {
	p.mu.Lock()
	p.goal = head
	p.mu.Unlock()
	p.move(sequence)
}

func (p *position) move(sequence uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sequence = sequence
	p.wasThere = p.wasThere || sequence >= p.goal
	close(p.moved)
	p.moved = make(chan struct{})
}

// awaitGoal reports whether the goal was reached before ctx ended.
func (p *position) awaitGoal(ctx context.Context) bool {
	return p.until(ctx, func() bool { return p.wasThere })
}

// await returns when the sequence is stored or ctx ends.
func (p *position) await(ctx context.Context, sequence uint64) {
	p.until(ctx, func() bool { return p.sequence >= sequence })
}

func (p *position) until(ctx context.Context, done func() bool) bool {
	for {
		p.mu.Lock()
		reached, moved := done(), p.moved
		p.mu.Unlock()
		if reached {
			return true
		}
		select {
		case p.wanted <- struct{}{}:
		default:
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return false
		}
	}
}
