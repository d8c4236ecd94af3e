package decide

import (
	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

func (c Context) setOwner(state Accounts, event *pb.ControlEvent, wanted *pb.OwnerSettings) (*pb.ControlEvent, error) {
	owner, domain := wanted.GetOwner(), wanted.GetDefaultDomain()
	if err := access.Check(c.Principal, access.SetOwner, access.Resource{Owner: owner}); err != nil {
		return nil, err
	}
	_, erased := state.ErasureOf(control.Target{Owner: owner})
	current := state.SettingsOf(owner)
	switch {
	case !state.HasOwner(owner):
		return nil, problem.NotFound("there is no owner %.80q", owner)
	case erased:
		return nil, problem.Conflict("", "the owner %q was erased", owner)
	case domain != link.DefaultDomain && !c.Domains.OpenTo(domain, owner):
		return nil, problem.Invalid("default_domain", "the domain %.128q is removed, or kept for other owners", domain)
	case domain == current.GetDefaultDomain():
		return nil, nil
	}
	event.Change = &pb.ControlEvent_OwnerSet{OwnerSet: &pb.OwnerSettings{Owner: owner, Version: current.GetVersion() + 1, DefaultDomain: domain}}
	return event, nil
}
