// Package control holds owners, API keys, domains, blocks and erasures in memory, folded from every
// origin's control log. The fold gives the same state in any order, so any region may append.
package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// State is the fold of the control logs. It is safe for concurrent use.
type State struct {
	// Cursors pass an event only after the subscribers have had it.
	Cursors eventlog.Cursors

	hashKey, sessionKey [32]byte
	logger              *slog.Logger
	blockWatchers       []func(Target)
	defaultHome         uint32
	domains             atomic.Pointer[Domains]

	mu      sync.RWMutex
	unready error
	owners  map[string]Owner
	keys    map[string]Key
	revoked map[string]*pb.ControlEvent
	blocks  map[Target][]Block
	lifted  map[string]bool

	erasures  map[string]Erasure
	erased    map[Target]string // An erasure's id.
	confirmed map[confirmation]time.Time
}

var errCatchingUp = errors.New("catching up with the control log")

// New makes a state that answers once Run has caught up.
func New(m *mesh.Mesh, root secret.Root, logger *slog.Logger) *State {
	s := &State{
		Cursors:    eventlog.NewCursors(m, eventlog.Control),
		hashKey:    root.Key(secret.APIKeys),
		sessionKey: root.Key(secret.Cookies),
		logger:     logger,
		unready:    errCatchingUp,
		owners:     map[string]Owner{},
		keys:       map[string]Key{},
		revoked:    map[string]*pb.ControlEvent{},
		blocks:     map[Target][]Block{},
		lifted:     map[string]bool{},

		erasures: map[string]Erasure{}, erased: map[Target]string{}, confirmed: map[confirmation]time.Time{},
	}
	if len(m.Origins) > 0 {
		s.defaultHome = m.DefaultHome().ID
	}
	return s
}

// Run follows the logs until ctx ends.
func (s *State) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, cursor := range s.Cursors {
		group.Go(func() error { return cursor.Heartbeat(ctx) })
		group.Go(func() error { return s.follow(ctx, cursor) })
	}
	group.Go(func() error {
		err := s.Cursors.CatchUp(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil && errors.Is(s.unready, errCatchingUp) {
			s.unready = nil
		}
		return err
	})
	return group.Wait()
}

// follow stops at an event that it cannot read, which could be one that takes a right away.
func (s *State) follow(ctx context.Context, cursor *eventlog.Cursor) error {
	err := eventlog.Follow(ctx, s.logger, cursor.Origin, eventlog.Control, 0, func(batch []eventlog.Message) error {
		for _, message := range batch {
			event := new(pb.ControlEvent)
			if err := errors.Join(proto.Unmarshal(message.Data, event), link.CheckReader(event.GetMinReader())); err != nil {
				return fmt.Errorf("event %d of %s's control log: %w", message.Sequence, cursor.Origin.Name, err)
			}
			s.apply(event)
			cursor.Advance(message.Sequence)
		}
		return nil
	})
	if ctx.Err() == nil {
		s.logger.Error("stopped following the control log", "error", err)
		s.mu.Lock()
		s.unready = err
		s.mu.Unlock()
	}
	return ctx.Err()
}

func (s *State) apply(event *pb.ControlEvent) {
	var changed Target
	s.mu.Lock()
	switch change := event.GetChange().(type) {
	case *pb.ControlEvent_OwnerCreated:
		s.addOwner(change.OwnerCreated.GetName(), event.GetAt().AsTime())
	case *pb.ControlEvent_KeyCreated:
		s.addKey(event)
	case *pb.ControlEvent_KeyRevoked:
		s.revoke(event)
	case *pb.ControlEvent_LinkBlocked:
		s.block(event)
		changed = TargetOf(change.LinkBlocked)
	case *pb.ControlEvent_LinkUnblocked:
		s.unblock(change.LinkUnblocked)
		changed = TargetOf(change.LinkUnblocked)
	case *pb.ControlEvent_DomainSet:
		s.setDomain(change.DomainSet)
	case *pb.ControlEvent_ErasureAsked:
		s.erase(event)
		changed = TargetOf(change.ErasureAsked)
	case *pb.ControlEvent_ErasureConfirmed:
		s.confirm(event)
	}
	s.mu.Unlock()
	if changed != (Target{}) {
		for _, watcher := range s.blockWatchers {
			watcher(changed)
		}
	}
}

// Ready is nil while the state can be trusted.
func (s *State) Ready() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.unready
}
