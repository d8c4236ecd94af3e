package decide

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// settleExpiry keeps a new key from outliving the key that makes it. Without an expiry it gets its maker's.
func (c Context) settleExpiry(state Accounts, key *pb.ApiKey) error {
	maker, _ := state.Key(c.Principal.KeyID)
	makerExpires := !maker.ExpiresAt.IsZero()
	if key.GetExpiresAt() == nil {
		if makerExpires {
			key.ExpiresAt = timestamppb.New(maker.ExpiresAt)
		}
		return nil
	}
	switch wanted := key.GetExpiresAt().AsTime(); {
	case !wanted.After(c.Now):
		return problem.Invalid("expires_at", "expires_at must be in the future")
	case !key.GetExpiresAt().IsValid():
		return problem.Invalid("expires_at", "expires_at must be before the year 10000")
	case makerExpires && wanted.After(maker.ExpiresAt):
		return problem.Invalid("expires_at", "expires_at cannot be after %s, when the key that makes this one expires", maker.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}

// revokeKey checks only the key that is named. Whoever may revoke it may revoke all that it could make.
func (c Context) revokeKey(state Accounts, event *pb.ControlEvent, revocation *pb.Revocation) (*pb.ControlEvent, error) {
	key, known := state.Key(revocation.GetKeyId())
	if !known {
		return nil, problem.NotFound("there is no such key")
	}
	if err := access.Check(c.Principal, access.RevokeKey, access.Resource{Owner: key.Owner, KeyScope: key.Scope}); err != nil {
		return nil, err
	}
	if state.HasRevocation(key.ID, revocation.GetDescendants()) {
		return nil, nil
	}
	event.Change = &pb.ControlEvent_KeyRevoked{KeyRevoked: revocation}
	return event, nil
}
