package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// ShareLink shares a link's stats. The share's URL is page with the token after it.
func (s *Service) ShareLink(ctx context.Context, who access.Principal, name api.LinkParams, request api.NewShare, page string) (api.CreatedShare, error) {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return api.CreatedShare{}, err
	}
	return s.createShare(ctx, who, &pb.Share{Owner: event.GetOwner(), Key: event.GetKey()}, request, page)
}

// ShareTag is ShareLink for the links that have a tag, now or later.
func (s *Service) ShareTag(ctx context.Context, who access.Principal, in api.SharedTagParams, request api.NewShare, page string) (api.CreatedShare, error) {
	return s.createShare(ctx, who, &pb.Share{Owner: cmp.Or(in.Owner, who.Owner), Tag: in.Tag}, request, page)
}

// createShare makes the token here, so that only its hash crosses NATS.
func (s *Service) createShare(ctx context.Context, who access.Principal, share *pb.Share, request api.NewShare, page string) (api.CreatedShare, error) {
	token := control.NewShareToken()
	share.Id, share.Hash = s.control.HashShareToken(token)
	share.Name, share.Conversions = request.Name, request.Conversions
	if request.ExpiresAt != nil {
		share.ExpiresAt = timestamppb.New(*request.ExpiresAt)
	}
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, &pb.Command{Action: &pb.Command_CreateShare{CreateShare: share}})
	if err != nil {
		return api.CreatedShare{}, err
	}
	return api.CreatedShare{Share: s.shareOf(control.ShareCreated(result.GetControl())), URL: page + token}, nil
}

// RevokeShare ends a share.
func (s *Service) RevokeShare(ctx context.Context, who access.Principal, in api.ShareParams) error {
	if err := s.control.AwaitShare(ctx, in.ID); err != nil {
		return err
	}
	revocation := &pb.ShareRevocation{ShareIds: []string{in.ID}}
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_RevokeShare{RevokeShare: revocation}})
}

// Shares lists the shares of an owner, or for an admin everyone's.
func (s *Service) Shares(ctx context.Context, who access.Principal, in api.ShareListParams) (api.ShareList, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.ShareList{}, err
	}
	return s.listShares(ctx, who, owner, in.RangeParams, func(control.Share) bool { return true })
}

// LinkShares lists a link's shares. Those of an earlier owner are not among them.
func (s *Service) LinkShares(ctx context.Context, who access.Principal, in api.LinkSharesParams) (api.ShareList, error) {
	event, err := s.find(ctx, who, in.LinkParams)
	if err != nil {
		return api.ShareList{}, err
	}
	key := link.KeyOf(event.GetKey())
	return s.listShares(ctx, who, event.GetOwner(), in.RangeParams, func(share control.Share) bool { return share.Link == key })
}

// TagShares lists a tag's shares.
func (s *Service) TagShares(ctx context.Context, who access.Principal, in api.TagSharesParams) (api.ShareList, error) {
	owner, err := s.ownerFilter(who, cmp.Or(in.Owner, who.Owner))
	if err != nil {
		return api.ShareList{}, err
	}
	tag := api.FoldTag(in.Tag)
	return s.listShares(ctx, who, owner, in.RangeParams, func(share control.Share) bool {
		return share.Tag != "" && api.FoldTag(share.Tag) == tag
	})
}

func (s *Service) listShares(ctx context.Context, who access.Principal, owner string, part api.RangeParams, wanted func(control.Share) bool) (api.ShareList, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list := api.ShareList{Shares: []api.Share{}}
	err := s.reads.turns.Do(ctx, who.Owner, func() error {
		now := time.Now()
		shares := slices.DeleteFunc(s.control.Shares(owner), func(share control.Share) bool { return share.Expired(now) || !wanted(share) })
		list.Total = len(shares)
		for _, share := range within(shares, part) {
			shown := s.shareOf(share)
			if shown.Stopped == "" && s.linkHasMoved(ctx, share) {
				shown.Stopped = "its link has moved to another owner"
			}
			list.Shares = append(list.Shares, shown)
		}
		return nil
	})
	return list, err
}

// linkHasMoved is false if it cannot tell, since a share must be listed to be revoked.
func (s *Service) linkHasMoved(ctx context.Context, share control.Share) bool {
	if share.Tag != "" {
		return false
	}
	event, err := s.view.Get(ctx, share.Link)
	return err == nil && event != nil && event.GetOwner() != share.Owner
}

func (s *Service) shareOf(share control.Share) api.Share {
	return api.Share{
		ID: share.ID, Name: share.Name, Owner: share.Owner, Shared: s.sharedBy(share), CreatedAt: share.CreatedAt,
		MakerID: access.ActorID(share.By), MakerName: s.control.NameOf(share.By), Stopped: s.control.WhyStopped(share, time.Now()),
	}
}
