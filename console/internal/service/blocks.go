package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// Block stops a link, whatever its owner does.
func (s *Service) Block(ctx context.Context, who access.Principal, name api.LinkParams, reason string) (api.Link, error) {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return api.Link{}, err
	}
	err = s.sendHere(ctx, who, blockCommand(&pb.Block{Key: event.GetKey(), Reason: reason}))
	return s.currentLink(event), err
}

// Unblock lifts a link's blocks.
func (s *Service) Unblock(ctx context.Context, who access.Principal, name api.LinkParams) error {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return err
	}
	return s.sendHere(ctx, who, unblockCommand(&pb.Unblock{Key: event.GetKey()}))
}

// Suspend stops all of an owner's links and changes.
func (s *Service) Suspend(ctx context.Context, who access.Principal, owner api.OwnerParams, reason string) error {
	return s.sendHere(ctx, who, blockCommand(&pb.Block{Owner: owner.Name, Reason: reason}))
}

// Reinstate lifts a suspension.
func (s *Service) Reinstate(ctx context.Context, who access.Principal, owner api.OwnerParams) error {
	if err := access.Check(who, access.Administer, access.Resource{}); err != nil {
		return err
	}
	if !s.control.HasOwner(owner.Name) {
		return problem.NotFound("there is no owner %.80q", owner.Name)
	}
	return s.sendHere(ctx, who, unblockCommand(&pb.Unblock{Owner: owner.Name}))
}

func blockCommand(block *pb.Block) *pb.Command {
	return &pb.Command{Action: &pb.Command_BlockLink{BlockLink: block}}
}

func unblockCommand(unblock *pb.Unblock) *pb.Command {
	return &pb.Command{Action: &pb.Command_UnblockLink{UnblockLink: unblock}}
}

func within[T any](all []T, params api.RangeParams) []T {
	all = all[min(params.Offset, len(all)):]
	return all[:min(params.Limit, len(all))]
}

func (s *Service) subjectOf(target control.Target) api.Subject {
	if target.Owner != "" {
		return api.Subject{Owner: target.Owner}
	}
	return api.Subject{Link: new(s.CodeOf(target.Key))}
}

// Blocks lists the blocked links and suspended owners, the latest first.
func (s *Service) Blocks(_ context.Context, who access.Principal, in api.RangeParams) (api.BlockList, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.BlockList{}, err
	}
	targets := s.control.Blocked()
	list := api.BlockList{Blocks: []api.BlockRecord{}, Total: len(targets)}
	for _, target := range within(targets, in) {
		if blocks := s.control.Blocks(target); len(blocks) > 0 {
			last := blocks[len(blocks)-1]
			list.Blocks = append(list.Blocks, api.BlockRecord{
				Subject: s.subjectOf(target), Reason: last.Reason, At: last.At, By: s.actorOf(last.By),
			})
		}
	}
	return list, nil
}
