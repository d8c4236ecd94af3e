package control

import (
	"cmp"
	"container/heap"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// Key is an API key, without its token.
type Key struct {
	ID, Owner, Name string
	Scope           pb.Scope
	// MemberID is the membership of the person who made the key, directly or through other keys.
	MemberID  string
	CreatedAt time.Time
	// ExpiresAt is zero for a key without an expiry.
	ExpiresAt time.Time
	// RevokedAt is zero unless the key was revoked, by itself or with one of its makers.
	RevokedAt time.Time

	hash  []byte
	born  birth
	maker maker
	// parent is the id of the key that made it or, once that is forgotten, of the nearest one before.
	parent string
	// live means that State.liveKeys counts it, and retired that it is queued to be forgotten.
	live, retired bool
	// queuedAt is its index in State.expiring, while it is live and has an expiry.
	queuedAt int
	// permanent keeps a key from being forgotten. An operator can bring an admin key's token to any
	// region at any time, and its revocation must hold then too.
	permanent bool
}

// maker is what a key keeps of its event's actor.
type maker struct{ keyID, keyName, personID string }

// Maker is who made the key. It has no id for one that an operator made.
func (k Key) Maker() *pb.Actor {
	return &pb.Actor{KeyId: k.maker.keyID, KeyName: k.maker.keyName, PersonId: k.maker.personID}
}

// NewToken makes the secret of a new key.
func NewToken() string { return "wp_" + strings.ToLower(rand.Text()) }

// KeyFor describes a token's key for a create command. Only a keyed hash of the token is in it.
func (s *State) KeyFor(token, owner, name string, scope pb.Scope) *pb.ApiKey {
	hash := secret.MAC(s.hashKey, token)
	return &pb.ApiKey{Id: hex.EncodeToString(hash[:8]), Owner: owner, Name: name, Scope: scope, Hash: hash[:]}
}

// KeyCreated is the key that an event of either kind creates, or nil.
func KeyCreated(event *pb.ControlEvent) *pb.ApiKey {
	return cmp.Or(event.GetKeyCreated(), event.GetLimitedKeyCreated())
}

// SetKeyCreated makes an event create a key. One with limits that an earlier release would ignore gets
// a kind of event that the release skips.
func SetKeyCreated(event *pb.ControlEvent, key *pb.ApiKey) {
	if key.GetScope() == pb.Scope_SCOPE_LINKS || key.GetMemberId() != "" || key.GetExpiresAt() != nil {
		event.Change = &pb.ControlEvent_LimitedKeyCreated{LimitedKeyCreated: key}
		return
	}
	event.Change = &pb.ControlEvent_KeyCreated{KeyCreated: key}
}

// KeyIn is the key as its event creates it.
func KeyIn(event *pb.ControlEvent) Key {
	created, actor := KeyCreated(event), event.GetActor()
	key := Key{
		ID: created.GetId(), Owner: created.GetOwner(), Name: created.GetName(), Scope: created.GetScope(),
		MemberID: created.GetMemberId(), CreatedAt: event.GetAt().AsTime(),
		hash: created.GetHash(), permanent: created.GetScope() == pb.Scope_SCOPE_ADMIN, parent: parentIn(event),
		maker: maker{keyID: actor.GetKeyId(), keyName: actor.GetKeyName(), personID: actor.GetPersonId()},
	}
	if created.GetExpiresAt() != nil {
		key.ExpiresAt = created.GetExpiresAt().AsTime()
	}
	return key
}

func (s *State) addKey(event *pb.ControlEvent, born birth) {
	key := new(KeyIn(event))
	key.born = born
	key.RevokedAt = s.revoked[key.ID]
	// The owner's own event may still be on its way from another region, and FirstOwner has none.
	s.addOwner(key.Owner, key.CreatedAt)
	if known := s.keys[key.ID]; known != nil {
		// Several regions can add the operator's key. The earliest counts.
		known.permanent = true
		key.permanent = true
		if !key.CreatedAt.Before(known.CreatedAt) {
			return
		}
		s.removeKey(known)
	}
	s.putKey(key)
	if !key.RevokedAt.IsZero() {
		s.retireKey(key)
	}
	s.inheritRevocation(key)
	s.retireExpired()
}

func (s *State) putKey(key *Key) {
	s.keys[key.ID] = key
	addToSet(s.keysOf, key.Owner, key)
	s.lineage.add(key)
	key.live = true
	s.liveKeys++
	if !key.ExpiresAt.IsZero() {
		heap.Push(&s.expiring, key)
	}
}

func (s *State) removeKey(key *Key) {
	delete(s.keys, key.ID)
	removeFromSet(s.keysOf, key.Owner, key)
	s.lineage.remove(key)
	s.uncount(key)
}

// uncount gives back a key's place among the live ones.
func (s *State) uncount(key *Key) {
	if !key.live {
		return
	}
	key.live = false
	s.liveKeys--
	if !key.ExpiresAt.IsZero() {
		heap.Remove(&s.expiring, key.queuedAt)
	}
}

// revoke remembers the id, since a key can arrive after its revocation from another region.
func (s *State) revoke(event *pb.ControlEvent) {
	id, at := event.GetKeyRevoked().GetKeyId(), event.GetAt().AsTime()
	if event.GetKeyRevoked().GetDescendants() {
		s.revokeDescendants(id, at)
	}
	s.revoked[id] = earlier(s.revoked[id], at)
	key := s.keys[id]
	if key == nil {
		return
	}
	key.RevokedAt = earlier(key.RevokedAt, at)
	delete(s.lineage.unrecorded, key)
	s.retireKey(key)
}

// earlier takes a zero known time for none.
func earlier(known, at time.Time) time.Time {
	if known.IsZero() || at.Before(known) {
		return at
	}
	return known
}

// retireKey has a revoked or expired key forgotten in time.
func (s *State) retireKey(key *Key) {
	s.uncount(key)
	if key.permanent || key.retired {
		return
	}
	key.retired = true
	s.ended.add(key.born, func() {
		if !key.permanent { // It can have been added again since.
			s.removeKey(key)
			s.lineage.forget(key)
			delete(s.revoked, key.ID)
		}
	})
}

// Key finds a key by id. A revoked or expired one is found until it is forgotten.
func (s *State) Key(id string) (Key, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if key := s.keys[id]; key != nil {
		return *key, true
	}
	return Key{}, false
}

// Keys lists an owner's keys, or everyone's for "", oldest first.
func (s *State) Keys(owner string) []Key {
	s.mu.RLock()
	found, count := maps.Keys(s.keysOf[owner]), len(s.keysOf[owner])
	if owner == "" {
		found, count = maps.Values(s.keys), len(s.keys)
	}
	keys := slices.Grow([]Key(nil), count)
	for key := range found {
		keys = append(keys, *key)
	}
	s.mu.RUnlock() // Before sorting, since visits need the lock too.
	slices.SortFunc(keys, oldestKeyFirst)
	return keys
}

func oldestKeyFirst(a, b Key) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

// AdminKeys lists the ids of the keys that are let in as admins now.
func (s *State) AdminKeys() (ids []string) {
	s.mu.RLock()
	for id, key := range s.keys {
		if key.live && key.Scope == pb.Scope_SCOPE_ADMIN {
			ids = append(ids, id)
		}
	}
	s.mu.RUnlock()
	return slices.DeleteFunc(ids, func(id string) bool {
		who, err := s.PrincipalOf(&pb.Actor{KeyId: id})
		return err != nil || !access.May(who, access.Administer, access.Resource{})
	})
}

// LiveKeys counts an owner's keys that are not revoked or expired, nor tied to a membership that has ended.
func (s *State) LiveKeys(owner string) (live int) {
	now := time.Now()
	s.mu.RLock()
	defer s.mu.RUnlock()
	for key := range s.keysOf[owner] {
		if key.live && !key.Expired(now) && !s.lostItsMember(key) {
			live++
		}
	}
	return live
}

func (s *State) lostItsMember(key *Key) bool {
	member := s.members.byID[key.MemberID]
	return key.MemberID != "" && (member == nil || !member.inForce)
}

// HasKeys reports whether any key was ever made. The first is an admin's, which is never forgotten.
func (s *State) HasKeys() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.keys) > 0
}

// ErrUnknownKey means that no key has the token.
var ErrUnknownKey = problem.New(http.StatusUnauthorized, "", "this API key is not known")

// KeyOfToken finds the working key that a token opens. Its errors are problems with the status 401.
func (s *State) KeyOfToken(token string) (Key, error) {
	wanted := s.KeyFor(token, "", "", 0)
	key, known := s.Key(wanted.GetId())
	if !known || subtle.ConstantTimeCompare(key.hash, wanted.GetHash()) != 1 {
		return Key{}, ErrUnknownKey
	}
	if err := s.checkWorking(key); err != nil {
		return Key{}, err
	}
	return key, nil
}

func (s *State) checkWorking(key Key) error {
	if !key.RevokedAt.IsZero() {
		return problem.New(http.StatusUnauthorized, "", "this API key was revoked")
	}
	if _, erased := s.ErasureOf(Target{Owner: key.Owner}); erased {
		return problem.New(http.StatusUnauthorized, "", "this API key's owner was erased")
	}
	if key.Expired(time.Now()) {
		return problem.New(http.StatusUnauthorized, "", "this API key expired at %s", key.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}
