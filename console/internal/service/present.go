package service

import (
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

func (s *Service) actorOf(actor *pb.Actor) api.Actor {
	return api.Actor{
		ID: access.ActorID(actor), Name: s.control.NameOf(actor), Owner: actor.GetOwner(), Key: actor.GetKeyName(),
		Undoing: actor.GetUndoing().GetActorId(),
	}
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// currentLink is the link as it is now, with the block or blocklist entry that stops it, if any.
func (s *Service) currentLink(event *pb.LinkEvent) api.Link {
	shown := s.LinkAt(event, time.Now())
	if shown.Erased {
		return shown
	}
	shown.BlockReason, shown.Blocked = s.control.Stopped(link.KeyOf(event.GetKey()), event.GetOwner())
	if refusal := s.lists.Refusal(link.Destinations(event.GetSettings())...); refusal != "" && !shown.Blocked {
		shown.BlockReason, shown.Blocked = "it "+refusal, true
	}
	return shown
}

// linkWithWarnings is currentLink for an answer about one link. Lists do without, since warnings take time to work out.
func (s *Service) linkWithWarnings(event *pb.LinkEvent) api.Link {
	shown := s.currentLink(event)
	shown.Warnings = api.Warnings(event.GetSettings(), time.Now(), s.countries.exist)
	return shown
}
