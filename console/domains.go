package console

import (
	"cmp"
	"context"
	"slices"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// HostParams name a domain.
type HostParams struct {
	Host string `path:"host"`
}

func (c *Console) listDomains(_ context.Context, caller control.Key, _ *struct{}) (*rest.Output[api.DomainList], error) {
	list, domains := api.DomainList{Domains: []api.Domain{}}, c.control.Domains()
	for _, identity := range domains.Identities() {
		if domains.Serves(identity) && domains.Open(identity, caller.Actor()) {
			list.Domains = append(list.Domains, c.domainOf(domains[identity], caller))
		}
	}
	return rest.Answer(list)
}

// domainOf takes nil for the default domain without settings.
func (c *Console) domainOf(domain *pb.Domain, caller control.Key) api.Domain {
	shown := api.Domain{
		Host: c.hostOf(domain.GetHost()), Default: domain.GetHost() == link.DefaultDomain, Owners: []string{},
		HomeRegion: c.mesh.RegionName(domain.GetHome()), RootURL: domain.GetRootUrl(), NotFoundURL: domain.GetNotFoundUrl(),
		CodeStyle: cmp.Or(domain.GetCodeStyle(), "snowflake"),
	}
	if shown.Default {
		shown.HomeRegion = c.mesh.DefaultHome().Name
	}
	if caller.Scope == admin {
		shown.Owners = append(shown.Owners, domain.GetOwners()...)
	}
	return shown
}

type addDomainInput struct{ Body rest.Body[api.NewDomain] }

func (c *Console) addDomain(ctx context.Context, caller control.Key, in *addDomainInput) (*rest.Output[api.Domain], error) {
	request := in.Body.Object.Value
	domain := domainValues(cmp.Or(link.Host(request.Host), link.HostOf(request.Host)), request.DomainSettings)
	home := slices.IndexFunc(c.mesh.Origins, func(o *mesh.Origin) bool { return o.Name == cmp.Or(request.HomeRegion, c.mesh.Local.Name) })
	switch {
	case domain.GetHost() == "":
		return nil, problem.Invalid("host", "host must be a name such as go.example")
	case domain.GetHost() == link.Host(c.base.Hostname()):
		return nil, problem.Conflict("host", "this is the default domain")
	case home < 0:
		return nil, problem.Invalid("home_region", "there is no region %.80q", request.HomeRegion)
	}
	domain.Home = c.mesh.Origins[home].ID
	return c.setDomain(ctx, caller, &pb.SetDomain{Values: domain, Fields: in.Body.Object.Set, Register: true})
}

type editDomainInput struct {
	HostParams
	Body rest.Body[api.DomainSettings]
}

func (c *Console) editDomain(ctx context.Context, caller control.Key, in *editDomainInput) (*rest.Output[api.Domain], error) {
	return c.changeDomain(ctx, caller, in.Host, in.Body.Object.Value, slices.Concat(in.Body.Object.Set, in.Body.Object.Null))
}

func (c *Console) removeDomain(ctx context.Context, caller control.Key, in *HostParams) (*struct{}, error) {
	_, err := c.changeDomain(ctx, caller, in.Host, api.DomainSettings{}, []string{"removed"})
	return nil, err
}

func (c *Console) changeDomain(ctx context.Context, caller control.Key, host string, settings api.DomainSettings, fields []string,
) (*rest.Output[api.Domain], error) {
	identity, err := c.domain(ctx, host)
	if err != nil {
		return nil, problem.NotFound("there is no domain %.80q", host)
	}
	return c.setDomain(ctx, caller, &pb.SetDomain{Values: domainValues(identity, settings), Fields: fields})
}

func domainValues(identity string, settings api.DomainSettings) *pb.Domain {
	return &pb.Domain{
		Host: identity, Owners: settings.Owners, RootUrl: parse.Value(settings.RootURL),
		NotFoundUrl: parse.Value(settings.NotFoundURL), CodeStyle: parse.Value(settings.CodeStyle),
	}
}

// setDomain goes to the first region, so that two never both register a domain.
func (c *Console) setDomain(ctx context.Context, caller control.Key, set *pb.SetDomain) (*rest.Output[api.Domain], error) {
	result, err := c.send(ctx, c.mesh.DefaultHome(), caller, &pb.Command{Action: &pb.Command_SetDomain{SetDomain: set}})
	if err != nil {
		return nil, err
	}
	return rest.Answer(c.domainOf(result.GetControl().GetDomainSet(), caller))
}
