package service

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// ownerPatience bounds a look at a link's owner, by callers that work without the link store.
const ownerPatience = 250 * time.Millisecond

// handover is a principal's wish to give links to an owner.
type handover struct {
	*Service
	who          access.Principal
	to           string
	dryRun, bulk bool
}

// HandOver gives a link and its extra codes to another owner. Repeating it finishes what was interrupted.
func (s *Service) HandOver(ctx context.Context, who access.Principal, name api.LinkParams, ifMatch *pb.Precondition, request api.Handover) (api.Link, error) {
	h := handover{Service: s, who: who, to: request.Owner, dryRun: request.DryRun}
	event, err := s.findOnDomain(ctx, who, name, func(key link.Key) (*pb.LinkEvent, error) { return h.findInAnyOwner(ctx, key) })
	if err == nil && event.GetSameAs() != nil {
		event, err = h.findInAnyOwner(ctx, link.KeyOf(event.GetSameAs()))
	}
	if err != nil {
		return api.Link{}, err
	}
	moved, err := h.moveLink(ctx, event, ifMatch)
	if err != nil {
		return api.Link{}, err
	}
	return s.linkWithWarnings(moved), nil
}

// findInAnyOwner is findKey among all of a person's owners, so that a repeat finds the link that has moved.
func (h handover) findInAnyOwner(ctx context.Context, key link.Key) (*pb.LinkEvent, error) {
	event, err := h.resolve(ctx, h.who, key)
	if err != nil {
		return nil, err
	}
	if !access.MaySee(h.control.ActingFor(h.who, event.GetOwner()), event) {
		return nil, noSuchLink(key)
	}
	return event, nil
}

// moveLink moves the link's own code last. So the link stays in its owner's lists until all of it has moved.
func (h handover) moveLink(ctx context.Context, event *pb.LinkEvent, ifMatch *pb.Precondition) (*pb.LinkEvent, error) {
	extra, err := h.codesLeft(ctx, event)
	if err != nil {
		return nil, err
	}
	if h.dryRun || len(extra) > 0 {
		// One code that cannot move must keep the others from moving.
		trial := h
		trial.dryRun = true
		moved, err := trial.moveCode(ctx, event, ifMatch)
		if err == nil {
			err = trial.moveExtraCodes(ctx, extra)
		}
		if err != nil || h.dryRun {
			return moved, err
		}
	}
	if err := h.moveExtraCodes(ctx, extra); err != nil {
		return nil, err
	}
	moved, err := h.moveCode(ctx, event, ifMatch)
	if err != nil {
		return nil, err
	}
	addedMeanwhile, err := h.codesLeft(ctx, event)
	if err != nil {
		return nil, err
	}
	return moved, h.moveExtraCodes(ctx, addedMeanwhile)
}

// codesLeft lists a link's extra codes, deleted ones too, that the new owner does not have yet.
func (h handover) codesLeft(ctx context.Context, of *pb.LinkEvent) (left []*pb.LinkEvent, err error) {
	keys, err := h.view.ExtraCodes(ctx, link.KeyOf(of.GetKey()))
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		extra, err := h.view.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		erased := !proto.Equal(extra.GetSameAs(), of.GetKey()) || h.control.Erased(key, extra.GetOwner())
		if !erased && extra.GetOwner() != h.to {
			left = append(left, extra)
		}
	}
	return left, nil
}

func (h handover) moveExtraCodes(ctx context.Context, codes []*pb.LinkEvent) error {
	for _, code := range codes {
		// A 429 is waited out here, since starting a link with many codes again would meet the same limit.
		err := WaitOutLimits(ctx, handoverWait, func() error {
			_, err := h.moveCode(ctx, code, nil)
			return err
		})
		if refusal := problem.As(err); refusal != nil {
			named := *refusal
			named.Message = fmt.Sprintf("the extra code %s: %s", h.CodeOf(link.KeyOf(code.GetKey())).ShortURL, refusal.Message)
			return &named
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h handover) moveCode(ctx context.Context, code *pb.LinkEvent, ifMatch *pb.Precondition) (*pb.LinkEvent, error) {
	action := &pb.HandOverLink{Key: code.GetKey(), IfMatch: ifMatch, Owner: h.to, From: code.GetOwner()}
	command := &pb.Command{DryRun: h.dryRun, Bulk: h.bulk, Action: &pb.Command_HandOverLink{HandOverLink: action}}
	result, err := h.sendAndWait(ctx, h.mesh.Origin(code.GetOrigin()), h.who, command)
	return result.GetLink(), err
}

// presentOwner is the owner of a link that has been handed over. It is "" for any other link, and while it cannot be read.
func (s *Service) presentOwner(ctx context.Context, who access.Principal, key link.Key) string {
	ctx, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	event, _ := s.view.Get(ctx, key)
	s.chargeIfLarge(who, event)
	if !link.HandedOver(event) {
		return ""
	}
	return event.GetOwner()
}
