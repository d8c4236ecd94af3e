package control

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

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
	// RevokedAt is zero for a key that works.
	RevokedAt time.Time

	hash []byte
	born birth
	// permanent keeps a key from being forgotten. An operator can bring an admin key's token to any
	// region at any time, and its revocation must hold then too.
	permanent bool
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
	if key.GetScope() == pb.Scope_SCOPE_LINKS || key.GetMemberId() != "" {
		event.Change = &pb.ControlEvent_LimitedKeyCreated{LimitedKeyCreated: key}
		return
	}
	event.Change = &pb.ControlEvent_KeyCreated{KeyCreated: key}
}

func (s *State) addKey(event *pb.ControlEvent, born birth) {
	created, at := KeyCreated(event), event.GetAt().AsTime()
	// The owner's own event may still be on its way from another region, and FirstOwner has none.
	s.addOwner(created.GetOwner(), at)
	key := &Key{
		ID: created.GetId(), Owner: created.GetOwner(), Name: created.GetName(), Scope: created.GetScope(),
		MemberID: created.GetMemberId(), CreatedAt: at, RevokedAt: s.revoked[created.GetId()],
		hash: created.GetHash(), born: born, permanent: created.GetScope() == pb.Scope_SCOPE_ADMIN,
	}
	if known := s.keys[key.ID]; known != nil {
		// Several regions can add the operator's key. The earliest counts.
		known.permanent = true
		key.permanent = true
		if at.Before(known.CreatedAt) {
			s.removeKey(known)
			s.putKey(key)
		}
		return
	}
	s.putKey(key)
	if key.RevokedAt.IsZero() {
		s.liveKeys++
	} else {
		s.retireKey(key)
	}
}

func (s *State) putKey(key *Key) {
	s.keys[key.ID] = key
	owned := s.keysOf[key.Owner]
	if owned == nil {
		owned = map[*Key]struct{}{}
		s.keysOf[key.Owner] = owned
	}
	owned[key] = struct{}{}
}

func (s *State) removeKey(key *Key) {
	delete(s.keys, key.ID)
	delete(s.keysOf[key.Owner], key)
}

// revoke remembers the id, since a key can arrive after its revocation from another region.
func (s *State) revoke(event *pb.ControlEvent) {
	id, at := event.GetKeyRevoked().GetKeyId(), event.GetAt().AsTime()
	earlier, repeated := s.revoked[id]
	if repeated && !at.Before(earlier) {
		return
	}
	s.revoked[id] = at
	key := s.keys[id]
	if key == nil {
		return
	}
	key.RevokedAt = at
	if !repeated {
		s.liveKeys--
		s.retireKey(key)
	}
}

// retireKey has a revoked key forgotten in time.
func (s *State) retireKey(key *Key) {
	if key.permanent {
		return
	}
	s.ended.add(key.born, func() {
		if !key.permanent { // It can have been added again since.
			s.removeKey(key)
			delete(s.revoked, key.ID)
		}
	})
}

// Key finds a key by id. A revoked one is found until it is forgotten.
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
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return keys
}

// LiveKeys counts an owner's keys that are not revoked.
func (s *State) LiveKeys(owner string) (live int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for key := range s.keysOf[owner] {
		if key.RevokedAt.IsZero() {
			live++
		}
	}
	return live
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
	return nil
}
