package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console/internal/keyuses"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// expiredKeysListed is how long an expired key stays in the list, to explain why something has stopped.
	expiredKeysListed    = 30 * 24 * time.Hour
	maxListedDescendants = 1000
)

// Keys lists the keys that work, and those that have lately expired.
func (s *Service) Keys(ctx context.Context, who access.Principal, in api.KeyListParams) (api.KeyList, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.KeyList{}, err
	}
	list := api.KeyList{Keys: []api.Key{}}
	for _, key := range s.control.Keys(owner) {
		if s.control.Works(key.ID) || s.latelyExpired(key) {
			list.Keys = append(list.Keys, s.keyOf(key))
		}
	}
	list.MissingRegions = s.addLastUses(ctx, list.Keys)
	return list, nil
}

func (s *Service) latelyExpired(key control.Key) bool {
	_, ownerErased := s.control.ErasureOf(control.Target{Owner: key.Owner})
	_, makerBelongs := s.control.Member(key.MemberID)
	if !key.RevokedAt.IsZero() || ownerErased || key.MemberID != "" && !makerBelongs {
		return false
	}
	return key.Expired(time.Now()) && time.Since(key.ExpiresAt) < expiredKeysListed
}

func (s *Service) keyOf(key control.Key) api.Key {
	return api.Key{
		ID: key.ID, Name: key.Name, Owner: key.Owner, Scope: access.ScopeName(key.Scope), CreatedAt: key.CreatedAt,
		CreatedBy: api.KeyMaker{ID: access.ActorID(key.Maker()), Name: s.control.NameOf(key.Maker())},
		ExpiresAt: unlessZero(key.ExpiresAt), Expired: key.Expired(time.Now()),
	}
}

// addLastUses never fails, since the list is the way to a revocation. It names the regions that it had to leave out.
func (s *Service) addLastUses(ctx context.Context, keys []api.Key) (missing []string) {
	owners := make([]string, len(keys))
	for i, key := range keys {
		owners[i] = key.Owner
	}
	reachable, missing := s.reachableRegions()
	uses, silent := keyuses.Read(ctx, reachable, owners)
	for _, region := range silent {
		missing = append(missing, region.Name)
	}
	for i, key := range keys {
		keys[i].LastUsedAt = unlessZero(uses.Of(key.ID))
	}
	return missing
}

// CreateKey makes the token here, so that only its hash crosses NATS.
func (s *Service) CreateKey(ctx context.Context, who access.Principal, request api.NewKey) (api.CreatedKey, error) {
	token := control.NewToken()
	wanted := s.control.KeyFor(token, cmp.Or(request.Owner, who.Owner), request.Name, access.ScopeNamed(request.Scope))
	if request.ExpiresAt != nil {
		wanted.ExpiresAt = timestamppb.New(*request.ExpiresAt)
	}
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, &pb.Command{Action: &pb.Command_CreateKey{CreateKey: wanted}})
	if err != nil {
		return api.CreatedKey{}, err
	}
	event := result.GetControl()
	if event.GetKeyCreated().GetExpiresAt() != nil {
		// An earlier release's writer has stored it in the form that its own consoles would honour for good.
		_ = s.RevokeKey(ctx, who, api.RevokeParams{KeyParams: api.KeyParams{ID: wanted.GetId()}}) // Nobody gets the token either way.
		return api.CreatedKey{}, problem.Unavailable("a key that expires needs a newer writer")
	}
	return api.CreatedKey{Token: token, Key: s.keyOf(control.KeyIn(event))}, nil
}

// PreviewRevocation says what revoking a key would end. It also answers for a key that is revoked already,
// whose descendants may still work.
func (s *Service) PreviewRevocation(ctx context.Context, who access.Principal, in api.KeyParams) (api.RevocationPreview, error) {
	key, known := s.control.Key(in.ID)
	if !known {
		return api.RevocationPreview{}, problem.NotFound("there is no such key")
	}
	if err := access.Check(who, access.RevokeKey, access.Resource{Owner: key.Owner, KeyScope: key.Scope}); err != nil {
		return api.RevocationPreview{}, err
	}
	shown := []api.Key{s.keyOf(key)}
	ending := map[string]bool{}
	for _, made := range s.control.Descendants(key.ID) {
		if !s.control.Works(made.ID) {
			continue
		}
		ending[made.ID] = true
		if len(ending) <= maxListedDescendants {
			shown = append(shown, s.keyOf(made))
		}
	}
	s.addLastUses(ctx, shown)
	preview := api.RevocationPreview{Key: shown[0], Descendants: shown[1:], TotalDescendants: len(ending)}
	if access.May(who, access.Oversee, access.Resource{}) {
		admins := s.control.AdminKeys()
		survives := func(id string) bool { return id != key.ID && !ending[id] }
		preview.LastAdmin = slices.Equal(admins, []string{key.ID})
		preview.LastAdminWithDescendants = len(admins) > 0 && !slices.ContainsFunc(admins, survives)
	}
	return preview, nil
}

// RevokeKey ends a key, and its sessions.
func (s *Service) RevokeKey(ctx context.Context, who access.Principal, in api.RevokeParams) error {
	revocation := &pb.Revocation{KeyId: in.ID, Descendants: in.Descendants}
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_RevokeKey{RevokeKey: revocation}})
}
