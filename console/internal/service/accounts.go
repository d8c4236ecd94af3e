package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

// Me describes the principal, and this server.
func (s *Service) Me(_ context.Context, who access.Principal) (api.Me, error) {
	var regions []string
	for _, region := range s.mesh.Origins {
		if !region.Retired() {
			regions = append(regions, region.Name)
		}
	}
	return api.Me{
		Regions: regions, Notice: s.notice,
		Owner: who.Owner, Scope: access.ScopeName(who.Scope), KeyID: who.KeyID, KeyName: who.KeyName,
		Region: s.mesh.Local.Name, BaseURL: s.Base.String(), Person: s.personOf(s.control.Person(who.PersonID)),
		DefaultDomain: s.control.DefaultDomainOf(who.Owner),
	}, nil
}
