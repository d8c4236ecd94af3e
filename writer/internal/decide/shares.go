package decide

import (
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxLiveShares     = 1000
	maxShareNameBytes = 64
)

// shareState is the part of Accounts that decisions about shares read.
type shareState interface {
	Share(id string) (control.Share, bool)
	Shares(owner string) []control.Share
	Erased(key link.Key, owner string) bool
}

// newShare gives the share to record, which also ends those of its owner that can never work again.
func (c Context) newShare(state Accounts, asked *pb.Share) (*pb.Share, error) {
	if err := access.Check(c.Principal, access.CreateShare, access.Resource{Owner: asked.GetOwner()}); err != nil {
		return nil, err
	}
	if err := c.checkNewShare(state, asked); err != nil {
		return nil, err
	}
	share := proto.CloneOf(asked)
	share.Tag, share.LapsedIds = "", nil
	if share.GetKey() == nil {
		tags, err := checkTags([]string{asked.GetTag()})
		if err != nil {
			return nil, problem.Invalid("tag", "%s", problem.As(err).Message)
		}
		share.Tag = tags[0]
	}
	held := state.Shares(share.GetOwner())
	for _, earlier := range held {
		if earlier.Expired(c.Now) || state.Erased(earlier.Link, earlier.Owner) {
			share.LapsedIds = append(share.LapsedIds, earlier.ID)
		}
	}
	if len(held)-len(share.LapsedIds) >= maxLiveShares {
		return nil, problem.Conflict("", "this owner has reached the limit of %d shares: revoke one", maxLiveShares)
	}
	return share, nil
}

func (c Context) checkNewShare(state Accounts, share *pb.Share) error {
	_, exists := state.Share(share.GetId())
	switch name := share.GetName(); {
	case len(name) > maxShareNameBytes || strings.ContainsFunc(name, unicode.IsControl):
		return problem.Invalid("name", "a share's name is up to %d bytes, with no control characters", maxShareNameBytes)
	case share.GetExpiresAt() != nil && !share.GetExpiresAt().AsTime().After(c.Now):
		return problem.Invalid("expires_at", "expires_at is in the past")
	case share.GetExpiresAt() != nil && !share.GetExpiresAt().IsValid():
		return problem.Invalid("expires_at", "expires_at is after the year 9999")
	case !state.HasOwner(share.GetOwner()):
		return problem.Invalid("owner", "there is no owner %.80q", share.GetOwner())
	case state.Erased(link.KeyOf(share.GetKey()), share.GetOwner()):
		return problem.Conflict("", "what was erased cannot be shared")
	case exists:
		return problem.Conflict("", "this share already exists")
	}
	return nil
}

// shareRevocation reports another owner's share as missing.
func (c Context) shareRevocation(state Accounts, asked *pb.ShareRevocation) (*pb.ShareRevocation, error) {
	if len(asked.GetShareIds()) != 1 {
		return nil, problem.Invalid("id", "name one share to revoke")
	}
	share, found := state.Share(asked.GetShareIds()[0])
	if !found || !access.May(c.Principal, access.RevokeShare, access.Resource{Owner: share.Owner}) {
		return nil, problem.NotFound("there is no such share")
	}
	return &pb.ShareRevocation{ShareIds: []string{share.ID}, Owner: share.Owner}, nil
}
