package service

import (
	"cmp"
	"context"
	"slices"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// Domains lists the domains that the principal's owner can use.
func (s *Service) Domains(_ context.Context, who access.Principal) (api.DomainList, error) {
	list := api.DomainList{Domains: []api.Domain{}}
	domains := s.control.Domains()
	for _, identity := range domains.Identities() {
		if domains.Serves(identity) && access.May(who, access.Read, access.Resource{Domain: domains[identity]}) {
			list.Domains = append(list.Domains, s.domainOf(domains[identity], who))
		}
	}
	return list, nil
}

// domainOf describes a domain. The default domain is nil until it gets settings.
func (s *Service) domainOf(domain *pb.Domain, who access.Principal) api.Domain {
	shown := api.Domain{
		Host: s.HostOf(domain.GetHost()), Default: domain.GetHost() == link.DefaultDomain, Owners: []string{},
		HomeRegion: s.mesh.RegionName(domain.GetHome()), RootURL: domain.GetRootUrl(), NotFoundURL: domain.GetNotFoundUrl(),
		CodeStyle:               cmp.Or(domain.GetCodeStyle(), "snowflake"),
		AppleAppSiteAssociation: []byte(domain.GetAppleAppSiteAssociation()), AssetLinks: []byte(domain.GetAssetlinks()),
	}
	if shown.Default {
		shown.HomeRegion = s.mesh.DefaultHome().Name
	}
	if access.May(who, access.Oversee, access.Resource{}) {
		shown.Owners = append(shown.Owners, domain.GetOwners()...)
	}
	return shown
}

// AddDomain registers a domain. fields names the settings that are given.
func (s *Service) AddDomain(ctx context.Context, who access.Principal, request api.NewDomain, fields []string) (api.Domain, error) {
	domain := domainValues(cmp.Or(link.Host(request.Host), link.HostOf(request.Host)), request.DomainSettings)
	home := slices.IndexFunc(s.mesh.Origins, func(o *mesh.Origin) bool { return o.Name == cmp.Or(request.HomeRegion, s.mesh.Local.Name) })
	switch {
	case domain.GetHost() == "":
		return api.Domain{}, problem.Invalid("host", "host must be a name such as go.example")
	case domain.GetHost() == link.Host(s.Base.Hostname()):
		return api.Domain{}, problem.Conflict("host", "this is the default domain")
	case home < 0:
		return api.Domain{}, problem.Invalid("home_region", "there is no region %.80q", request.HomeRegion)
	}
	domain.Home = s.mesh.Origins[home].ID
	return s.setDomain(ctx, who, &pb.SetDomain{Values: domain, Fields: fields, Register: true})
}

// RemoveDomain stops serving a domain, and keeps its links.
func (s *Service) RemoveDomain(ctx context.Context, who access.Principal, name api.HostParams) error {
	_, err := s.EditDomain(ctx, who, name, api.DomainSettings{}, []string{"removed"})
	return err
}

// EditDomain changes the settings that fields names.
func (s *Service) EditDomain(ctx context.Context, who access.Principal, name api.HostParams, settings api.DomainSettings, fields []string) (api.Domain, error) {
	identity, err := s.Domain(ctx, name.Host)
	if err != nil {
		return api.Domain{}, problem.NotFound("there is no domain %.80q", name.Host)
	}
	return s.setDomain(ctx, who, &pb.SetDomain{Values: domainValues(identity, settings), Fields: fields})
}

func domainValues(identity string, settings api.DomainSettings) *pb.Domain {
	return &pb.Domain{
		Host: identity, Owners: settings.Owners, RootUrl: parse.Value(settings.RootURL),
		NotFoundUrl: parse.Value(settings.NotFoundURL), CodeStyle: parse.Value(settings.CodeStyle),
		AppleAppSiteAssociation: string(settings.AppleAppSiteAssociation), Assetlinks: string(settings.AssetLinks),
	}
}

// setDomain goes to the first region, so that two never both register a domain.
func (s *Service) setDomain(ctx context.Context, who access.Principal, set *pb.SetDomain) (api.Domain, error) {
	result, err := s.sendAndWait(ctx, s.mesh.DefaultHome(), who, &pb.Command{Action: &pb.Command_SetDomain{SetDomain: set}})
	if err != nil {
		return api.Domain{}, err
	}
	return s.domainOf(result.GetControl().GetDomainSet(), who), nil
}
