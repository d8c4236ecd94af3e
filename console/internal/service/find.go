package service

import (
	"context"
	"net"
	"net/http"
	"strings"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// find reads a link, deleted or not, by any of its codes. Another owner's link is reported as missing.
func (s *Service) find(ctx context.Context, who access.Principal, params api.LinkParams) (*pb.LinkEvent, error) {
	event, err := s.findCode(ctx, who, params)
	if err != nil || event.GetSameAs() == nil || event.GetDeleted() {
		return event, err
	}
	return s.findKey(ctx, who, link.KeyOf(event.GetSameAs()))
}

// findCode is find, except that an extra code stands for itself.
func (s *Service) findCode(ctx context.Context, who access.Principal, params api.LinkParams) (*pb.LinkEvent, error) {
	return s.findOnDomain(ctx, who, params, func(key link.Key) (*pb.LinkEvent, error) { return s.findKey(ctx, who, key) })
}

// findOnDomain looks for a code without a domain where the owner's new links go, and then where earlier ones went.
func (s *Service) findOnDomain(ctx context.Context, who access.Principal, params api.LinkParams, find func(link.Key) (*pb.LinkEvent, error)) (*pb.LinkEvent, error) {
	if own := s.control.DefaultDomainOf(who.Owner); params.Domain == "" && own != link.DefaultDomain {
		event, err := find(link.NewKey(own, params.Code))
		if problem.Status(err) != http.StatusNotFound {
			return event, err
		}
	}
	domain, err := s.Domain(ctx, params.Domain)
	if err != nil {
		return nil, err
	}
	return find(link.NewKey(domain, params.Code))
}

func (s *Service) findKey(ctx context.Context, who access.Principal, key link.Key) (*pb.LinkEvent, error) {
	event, err := s.resolve(ctx, who, key)
	if err != nil {
		return nil, err
	}
	if !access.MaySee(who, event) {
		return nil, noSuchLink(key)
	}
	return event, nil
}

func noSuchLink(key link.Key) error { return problem.NotFound("there is no link %.128q", key.Code) }

// resolve reads anyone's link at the principal's cost. It is nil if there is none.
func (s *Service) resolve(ctx context.Context, who access.Principal, key link.Key) (*pb.LinkEvent, error) {
	if err := s.reads.largeLinks.Spend(ctx, who.Account(), 0, largeLinkPatience); err != nil {
		return nil, err
	}
	answer, err := s.view.Resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	s.chargeIfLarge(who, answer.Link)
	return answer.Link, nil
}

func (s *Service) chargeIfLarge(who access.Principal, event *pb.LinkEvent) {
	if size := proto.Size(event); size >= largeLinkBytes {
		s.reads.largeLinks.Charge(who.Account(), size)
	}
}

// Domain turns a host name into a domain's identity. A removed domain's links can still be read.
func (s *Service) Domain(ctx context.Context, host string) (string, error) {
	domain, known := s.knownDomain(host)
	if !known {
		// It may have been registered a moment ago, through another process.
		ctx, cancel := context.WithTimeout(ctx, ownWritesDelay)
		defer cancel()
		_ = s.control.Cursors.Sync(ctx)
		domain, known = s.knownDomain(host)
	}
	if !known {
		return "", problem.Invalid("domain", "domain %.128q is not a short domain of this server, whose own is %s", host, s.Base.Host)
	}
	return domain, nil
}

// ServedDomain is the identity of the domain that serves a host now, if one does.
func (s *Service) ServedDomain(host string) (domain string, served bool) {
	domain, known := s.knownDomain(host)
	return domain, known && s.control.Domains().Serves(domain)
}

// knownDomain takes a host with or without the base URL's port.
func (s *Service) knownDomain(host string) (domain string, known bool) {
	host = strings.TrimSuffix(host, ":"+s.Base.Port())
	if _, _, err := net.SplitHostPort(host); err == nil {
		return "", false
	}
	name := link.Host(host)
	if name != "" && s.control.Domains().Serves(name) {
		return name, true
	}
	if host == "" || name == link.Host(s.Base.Hostname()) {
		return link.DefaultDomain, true
	}
	return name, name != "" && s.control.Domains()[name] != nil
}

func (s *Service) homeOf(domain string) *mesh.Origin { return s.mesh.Origin(s.control.HomeOf(domain)) }

// ownerFilter is whose things to show a principal who asks for wanted's. "" means everyone's.
func (s *Service) ownerFilter(who access.Principal, wanted string) (string, error) {
	if err := access.Check(who, access.Read, access.Resource{Owner: wanted}); err != nil {
		return "", err
	}
	if !access.May(who, access.Oversee, access.Resource{}) {
		return who.Owner, nil
	}
	if wanted != "" && !s.control.HasOwner(wanted) {
		return "", problem.Invalid("owner", "there is no owner %.128q", wanted)
	}
	return wanted, nil
}

// selection is the links that a principal means by the parameters.
func (s *Service) selection(ctx context.Context, who access.Principal, params api.AmongParams) (*pb.LinkSelection, error) {
	owner, err := s.ownerFilter(who, params.Owner)
	if err != nil {
		return nil, err
	}
	if params.Domain == "" || params.Domain == everyDomain {
		return &pb.LinkSelection{Owner: owner}, nil
	}
	domain, err := s.Domain(ctx, params.Domain)
	return &pb.LinkSelection{Owner: owner, Domain: &domain}, err
}
