package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// Owners lists the owners by name.
func (s *Service) Owners(_ context.Context, who access.Principal, in api.OwnerListParams) (api.OwnerList, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.OwnerList{}, err
	}
	search := strings.ToLower(strings.TrimSpace(in.Search))
	owners := slices.DeleteFunc(s.control.Owners(), func(owner control.Owner) bool { return !strings.Contains(owner.Name, search) })
	list := api.OwnerList{Owners: []api.Owner{}, Total: len(owners)}
	owners = owners[min(in.Offset, len(owners)):]
	if in.Limit > 0 {
		owners = owners[:min(in.Limit, len(owners))]
	}
	for _, owner := range owners {
		list.Owners = append(list.Owners, s.ownerOf(owner))
	}
	return list, nil
}

func (s *Service) ownerOf(owner control.Owner) api.Owner {
	target := control.Target{Owner: owner.Name}
	_, erased := s.control.ErasureOf(target)
	return api.Owner{
		Name: owner.Name, CreatedAt: owner.CreatedAt, Suspended: len(s.control.Blocks(target)) > 0, Erased: erased,
		DefaultDomain: s.control.DefaultDomainOf(owner.Name),
	}
}

// CreateOwner adds a person or a team.
func (s *Service) CreateOwner(ctx context.Context, who access.Principal, request api.NewOwner) (api.Owner, error) {
	owner := &pb.Owner{Name: request.Name}
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, &pb.Command{Action: &pb.Command_CreateOwner{CreateOwner: owner}})
	if err != nil {
		return api.Owner{}, err
	}
	event := result.GetControl()
	return s.ownerOf(control.Owner{Name: event.GetOwnerCreated().GetName(), CreatedAt: event.GetAt().AsTime()}), nil
}

// EditOwner changes the settings that fields names.
func (s *Service) EditOwner(ctx context.Context, who access.Principal, name api.OwnerParams, settings api.OwnerSettings, fields []string) (api.Owner, error) {
	who = s.control.ActingFor(who, name.Name)
	if err := access.Check(who, access.SetOwner, access.Resource{Owner: name.Name}); err != nil {
		return api.Owner{}, err
	}
	if slices.Contains(fields, "default_domain") {
		if err := s.setDefaultDomain(ctx, who, name.Name, parse.Value(settings.DefaultDomain)); err != nil {
			return api.Owner{}, err
		}
	}
	owner, known := s.control.Owner(name.Name)
	if !known {
		return api.Owner{}, problem.NotFound("there is no owner %.80q", name.Name)
	}
	return s.ownerOf(owner), nil
}

func (s *Service) setDefaultDomain(ctx context.Context, who access.Principal, owner, host string) error {
	domain, err := s.Domain(ctx, host)
	if err != nil {
		return problem.Invalid("default_domain", "%.128q is not a short domain of this server", host)
	}
	settings := &pb.OwnerSettings{Owner: owner, DefaultDomain: domain}
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_SetOwner{SetOwner: settings}})
}

// DomainForNewLinks is Domain, except that no host means the default domain of the links' owner. An
// empty owner is the principal's own.
func (s *Service) DomainForNewLinks(ctx context.Context, who access.Principal, owner, host string) (string, error) {
	// Whoever may not name the owner is refused later, and learns nothing of its domain until then.
	if host != "" || !access.May(who, access.Read, access.Resource{Owner: owner}) {
		return s.Domain(ctx, host)
	}
	return s.control.DefaultDomainOf(cmp.Or(owner, who.Owner)), nil
}

// HasOwnDefaultDomain reports whether an owner's new links go elsewhere than to the server's default domain.
func (s *Service) HasOwnDefaultDomain(owner string) bool {
	return s.control.DefaultDomainOf(owner) != link.DefaultDomain
}
