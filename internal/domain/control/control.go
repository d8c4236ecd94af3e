// Package control is the state that the control logs add up to: owners, people, API keys, domains,
// blocks and erasures. The regions' logs give the same state however they are interleaved.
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
	hashKey, sessionKey, peopleKey [32]byte
	blockWatchers                  []func(Target)
	defaultHome                    uint32
	domains                        atomic.Pointer[snapshot]

	mu      sync.RWMutex
	owners  map[string]Owner
	keys    map[string]*Key
	keysOf  map[string]map[*Key]struct{} // By owner.
	revoked map[string]time.Time
	lineage lineage
	// expiring holds the keys that are still counted as live, and have an expiry.
	expiring expiryQueue
	settings map[string]*pb.ControlEvent // By owner, the event that counts.
	blocks   map[Target][]Block
	// lifted is true for a block that has arrived, and false for one that is still on its way.
	lifted map[string]bool
	// overruled has the findings of lifted blocks. They are never forgotten, and only an admin's unblock adds any.
	overruled map[string]bool
	// liveKeys and liveBlocks count those that have not ended.
	liveKeys, liveBlocks int
	ended                endedRecords

	people        people
	members       members
	endedSessions endedSessions
	shares        shareRecords
	webhooks      webhookRecords

	domainEvents map[string]domainEvents
	// spareDomains is nil, or equals the published domains and was never read.
	spareDomains Domains

	erasures  map[string]Erasure
	erased    map[Target]string // An erasure's id.
	confirmed map[confirmation]time.Time
	// hasErasedOwners is true once any erasure covers a whole owner.
	hasErasedOwners bool
}

// New makes an empty state. defaultHome is the id of the region that decides the default domain's codes.
func New(root secret.Root, defaultHome uint32) *State {
	s := &State{
		hashKey:       root.Key(secret.APIKeys),
		sessionKey:    root.Key(secret.Cookies),
		peopleKey:     root.Key(secret.People),
		people:        newPeople(),
		members:       newMembers(),
		endedSessions: endedSessions{of: map[string][]int64{}},
		defaultHome:   defaultHome,
		owners:        map[string]Owner{},
		keys:          map[string]*Key{},
		keysOf:        map[string]map[*Key]struct{}{},
		revoked:       map[string]time.Time{},
		lineage:       newLineage(),
		settings:      map[string]*pb.ControlEvent{},
		blocks:        map[Target][]Block{},
		lifted:        map[string]bool{},
		overruled:     map[string]bool{},
		ended:         endedRecords{margin: forgetMargin, origins: map[uint32]*originRecords{}},
		domainEvents:  map[string]domainEvents{},
		shares:        newShareRecords(root),
		webhooks:      newWebhookRecords(root),
		erasures:      map[string]Erasure{},
		erased:        map[Target]string{},
		confirmed:     map[confirmation]time.Time{},
	}
	s.domains.Store(&snapshot{domains: Domains{}})
	return s
}

// Expect makes room for about so many events, most of which are keys in a large state. It must be called
// before the first Apply.
func (s *State) Expect(events int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = make(map[string]*Key, events)
}

// Apply adds an event to the state. Each origin's events must come in the order of its log. A repeat
// that follows within forgetMargin events changes nothing.
func (s *State) Apply(event *pb.ControlEvent) {
	var changed Target
	s.mu.Lock()
	birth := s.ended.count(event.GetOrigin())
	switch change := event.GetChange().(type) {
	case *pb.ControlEvent_OwnerCreated:
		s.addOwner(change.OwnerCreated.GetName(), event.GetAt().AsTime())
	case *pb.ControlEvent_OwnerSet:
		s.setOwner(event)
	case *pb.ControlEvent_KeyCreated, *pb.ControlEvent_LimitedKeyCreated:
		s.addKey(event, birth)
	case *pb.ControlEvent_KeyRevoked:
		s.revoke(event)
	case *pb.ControlEvent_LinkBlocked:
		s.block(event, birth)
		changed = TargetOf(change.LinkBlocked)
	case *pb.ControlEvent_LinkUnblocked:
		s.unblock(change.LinkUnblocked)
		changed = TargetOf(change.LinkUnblocked)
	case *pb.ControlEvent_ShareCreated:
		s.addShare(event, birth)
	case *pb.ControlEvent_ShareRevoked:
		s.endShares(change.ShareRevoked.GetShareIds())
	case *pb.ControlEvent_WebhookSet:
		s.setWebhook(event, birth)
	case *pb.ControlEvent_WebhookDeleted:
		s.endWebhook(change.WebhookDeleted.GetId())
	case *pb.ControlEvent_WebhookNoted:
		s.noteWebhook(event)
	case *pb.ControlEvent_DomainSet:
		s.noteDomainEvent(event)
		s.setDomain(change.DomainSet)
	case *pb.ControlEvent_ErasureAsked:
		s.erase(event)
		changed = TargetOf(change.ErasureAsked)
	case *pb.ControlEvent_ErasureConfirmed:
		s.confirm(event)
	case *pb.ControlEvent_MemberInvited:
		s.invite(event, birth)
	case *pb.ControlEvent_MemberJoined:
		s.join(event, birth)
	case *pb.ControlEvent_RoleChanged:
		s.changeRole(change.RoleChanged)
	case *pb.ControlEvent_MemberRemoved:
		s.removeMembers(change.MemberRemoved.GetMemberIds())
	case *pb.ControlEvent_PersonChanged:
		s.people.set(change.PersonChanged, event.GetId())
	case *pb.ControlEvent_SessionEnded:
		s.endSession(event)
	case *pb.ControlEvent_PersonErased:
		s.erasePerson(event)
	}
	s.mu.Unlock()
	if changed != (Target{}) {
		for _, watcher := range s.blockWatchers {
			watcher(changed)
		}
	}
}

// Live counts the owners, domains, people, and the keys, shares, webhooks, blocks and memberships in force. Erasures are
// left out, since nothing could make room again.
func (s *State) Live() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retireExpired()
	return len(s.owners) + len(s.domainEvents) + s.liveKeys + s.liveBlocks + len(s.people.byID) + s.members.live + len(s.shares.live) + s.webhooks.live
}
