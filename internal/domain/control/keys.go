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

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// Key is an API key, without its token.
type Key struct {
	ID, Owner, Name string
	Scope           pb.Scope
	CreatedAt       time.Time
	// RevokedAt is zero for a key that works.
	RevokedAt time.Time

	hash []byte
}

// Principal is who acts with the key.
func (k Key) Principal() access.Principal {
	return access.Principal{Owner: k.Owner, KeyID: k.ID, KeyName: k.Name, Scope: k.Scope}
}

// NewToken makes the secret of a new key.
func NewToken() string { return "wp_" + strings.ToLower(rand.Text()) }

// KeyFor describes a token's key for a create command. Only a keyed hash of the token is in it.
func (s *State) KeyFor(token, owner, name string, scope pb.Scope) *pb.ApiKey {
	hash := secret.MAC(s.hashKey, token)
	return &pb.ApiKey{Id: hex.EncodeToString(hash[:8]), Owner: owner, Name: name, Scope: scope, Hash: hash[:]}
}

func (s *State) addKey(event *pb.ControlEvent) {
	created, at := event.GetKeyCreated(), event.GetAt().AsTime()
	// The owner's own event may still be on its way from another region, and FirstOwner has none.
	s.addOwner(created.GetOwner(), at)
	known, isKnown := s.keys[created.GetId()]
	if !isKnown || at.Before(known.CreatedAt) {
		if isKnown {
			s.keyIDs[known.Owner] = slices.DeleteFunc(s.keyIDs[known.Owner], func(id string) bool { return id == known.ID })
		}
		s.keyIDs[created.GetOwner()] = append(s.keyIDs[created.GetOwner()], created.GetId())
		s.keys[created.GetId()] = Key{
			ID: created.GetId(), Owner: created.GetOwner(), Name: created.GetName(), Scope: created.GetScope(),
			CreatedAt: at, hash: created.GetHash(),
		}
	}
}

func (s *State) revoke(event *pb.ControlEvent) {
	id := event.GetKeyRevoked().GetKeyId()
	if known := s.revoked[id]; known == nil || event.GetAt().AsTime().Before(known.GetAt().AsTime()) {
		s.revoked[id] = event
	}
}

func (s *State) withRevocation(key Key) Key {
	if revocation := s.revoked[key.ID]; revocation != nil {
		key.RevokedAt = revocation.GetAt().AsTime()
	}
	return key
}

// Key finds a key by id, revoked or not.
func (s *State) Key(id string) (Key, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	key, ok := s.keys[id]
	return s.withRevocation(key), ok
}

// Works reports whether a key is known, and neither revoked nor of an erased owner.
func (s *State) Works(id string) bool {
	key, known := s.Key(id)
	return known && s.checkWorking(key) == nil
}

// Keys lists an owner's keys, or everyone's for "", oldest first.
func (s *State) Keys(owner string) []Key {
	s.mu.RLock()
	ids := s.keyIDs[owner]
	if owner == "" {
		ids = slices.Collect(maps.Keys(s.keys))
	}
	keys := slices.Grow([]Key(nil), len(ids))
	for _, id := range ids {
		keys = append(keys, s.withRevocation(s.keys[id]))
	}
	s.mu.RUnlock() // Before sorting, since visits need the lock too.
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return keys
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

// PrincipalOf is who acts with the working key of this id, with their suspension if they have one.
// Its errors are problems with the status 401.
func (s *State) PrincipalOf(keyID string) (access.Principal, error) {
	key, known := s.Key(keyID)
	if !known {
		return access.Principal{}, ErrUnknownKey
	}
	if err := s.checkWorking(key); err != nil {
		return access.Principal{}, err
	}
	principal := key.Principal()
	if blocks := s.Blocks(Target{Owner: key.Owner}); len(blocks) > 0 {
		principal.Suspension = &access.Suspension{Reason: blocks[len(blocks)-1].Reason}
	}
	return principal, nil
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
