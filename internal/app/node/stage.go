package node

import (
	"context"
	"errors"
	"sync"
)

// stage is a set of components that stop together.
type stage struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
	// failed gets the error of each component that ends without being told to.
	failed chan error
}

func startStage(components ...func(context.Context) error) *stage {
	ctx, cancel := context.WithCancel(context.Background())
	s := &stage{cancel: cancel, failed: make(chan error, len(components))}
	for _, run := range components {
		s.running.Go(func() {
			if err := run(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
				s.failed <- err
			}
		})
	}
	return s
}

func (s *stage) stop() {
	s.cancel()
	s.running.Wait()
}

// errors lists the failures that nobody has taken yet.
func (s *stage) errors() (err error) {
	for len(s.failed) > 0 {
		err = errors.Join(err, <-s.failed)
	}
	return err
}
