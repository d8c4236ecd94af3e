// Package control is the state that the control logs add up to: owners, API keys, domains, blocks and
// erasures. The regions' logs give the same state however they are interleaved.
package control

import (
	"sync"
	"sync/atomic"
	"time"

	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// State is safe for concurrent use. Package controlview keeps one up to date.
type State struct {
	hashKey, sessionKey [32]byte
	blockWatchers       []func(Target)
	defaultHome         uint32
	domains             atomic.Pointer[snapshot]

	mu      sync.RWMutex
	owners  map[string]Owner
	keys    map[string]Key
	keyIDs  map[string][]string // By owner.
	revoked map[string]*pb.ControlEvent
	blocks  map[Target][]Block
	lifted  map[string]bool
	// restyled is when each domain's default code style last changed.
	restyled map[string]time.Time
	// spareDomains is nil, or equals the published domains and was never read.
	spareDomains Domains

	erasures  map[string]Erasure
	erased    map[Target]string // An erasure's id.
	confirmed map[confirmation]time.Time
}

// New makes an empty state. defaultHome is the id of the region that decides the default domain's codes.
func New(root secret.Root, defaultHome uint32) *State {
	s := &State{
		hashKey:     root.Key(secret.APIKeys),
		sessionKey:  root.Key(secret.Cookies),
		defaultHome: defaultHome,
		owners:      map[string]Owner{},
		keys:        map[string]Key{},
		keyIDs:      map[string][]string{},
		revoked:     map[string]*pb.ControlEvent{},
		blocks:      map[Target][]Block{},
		lifted:      map[string]bool{},
		restyled:    map[string]time.Time{},
		erasures:    map[string]Erasure{},
		erased:      map[Target]string{},
		confirmed:   map[confirmation]time.Time{},
	}
	s.domains.Store(&snapshot{domains: Domains{}})
	return s
}

// Apply adds an event to the state. Applying it again changes nothing.
func (s *State) Apply(event *pb.ControlEvent) {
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
		s.setDomain(change.DomainSet, event.GetAt().AsTime())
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
