package service

import (
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// HostOf is a domain's name for people. Every domain has the base URL's scheme and port.
func (s *Service) HostOf(domain string) string {
	if domain == link.DefaultDomain {
		return s.base.Host
	}
	return domain
}

// CodeOf is a key as people see it.
func (s *Service) CodeOf(key link.Key) api.Code {
	authority := s.HostOf(key.Domain)
	if key.Domain != link.DefaultDomain && s.base.Port() != "" {
		authority += ":" + s.base.Port()
	}
	return api.Code{ShortURL: s.base.Scheme + "://" + authority + link.Path(key.Code), Code: key.Code, Domain: s.HostOf(key.Domain)}
}

// linkAt is the link as an event left it. at is the time that decides whether it has expired.
func (s *Service) linkAt(event *pb.LinkEvent, at time.Time) api.Link {
	code := s.CodeOf(link.KeyOf(event.GetKey()))
	shown := api.Link{
		ShortURL: code.ShortURL, Code: code.Code, Domain: code.Domain, Owner: event.GetOwner(),
		Deleted: event.GetDeleted(), Erased: link.Erased(event), Expired: link.Expired(event, at), ImportedClicks: event.GetImportedClicks(),
		Version: event.GetVersion(), HomeRegion: s.mesh.RegionName(event.GetOrigin()),
		CreatedAt: event.GetCreatedAt().AsTime(), UpdatedAt: event.GetAt().AsTime(),
	}
	shown.SetSettings(event.GetSettings())
	return shown
}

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
	shown := s.linkAt(event, time.Now())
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
