package console

import (
	"context"
	"net"
	"strings"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// The groups of parameters are exported because huma fills no other embedded struct.

// LinkParams name a link.
type LinkParams struct {
	Code   string `path:"code"`
	Domain string `query:"domain" doc:"The short domain. Without it, the default one."`
}

// find reads a link, deleted or not, by any of its codes. Another owner's gets the same answer as none.
func (c *Console) find(ctx context.Context, caller control.Key, params LinkParams) (*pb.LinkEvent, error) {
	event, err := c.findCode(ctx, caller, params)
	if err != nil || event.GetSameAs() == nil || event.GetDeleted() {
		return event, err
	}
	return c.findKey(ctx, caller, link.KeyOf(event.GetSameAs()))
}

// findCode is find, except that an extra code stands for itself.
func (c *Console) findCode(ctx context.Context, caller control.Key, params LinkParams) (*pb.LinkEvent, error) {
	domain, err := c.domain(ctx, params.Domain)
	if err != nil {
		return nil, err
	}
	return c.findKey(ctx, caller, link.NewKey(domain, params.Code))
}

func (c *Console) findKey(ctx context.Context, caller control.Key, key link.Key) (*pb.LinkEvent, error) {
	answer, err := c.view.Resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	if !link.VisibleTo(answer.Link, caller.Actor()) {
		return nil, problem.NotFound("there is no link %.128q", key.Code)
	}
	return answer.Link, nil
}

// domain turns a host name into a domain's identity. A removed domain's links can still be read.
func (c *Console) domain(ctx context.Context, host string) (string, error) {
	domain, known := c.knownDomain(host)
	if !known {
		// It may have been registered a moment ago, through another process.
		ctx, cancel := context.WithTimeout(ctx, ownWritesDelay)
		defer cancel()
		_ = c.control.Cursors.Sync(ctx)
		domain, known = c.knownDomain(host)
	}
	if !known {
		return "", problem.Invalid("domain", "domain %.128q is not a short domain of this server, whose own is %s", host, c.base.Host)
	}
	return domain, nil
}

// knownDomain takes a host with or without the base URL's port.
func (c *Console) knownDomain(host string) (domain string, known bool) {
	host = strings.TrimSuffix(host, ":"+c.base.Port())
	if _, _, err := net.SplitHostPort(host); err == nil {
		return "", false
	}
	name := link.Host(host)
	if name != "" && c.control.Domains().Serves(name) {
		return name, true
	}
	if host == "" || name == link.Host(c.base.Hostname()) {
		return link.DefaultDomain, true
	}
	return name, name != "" && c.control.Domains()[name] != nil
}

func (c *Console) homeOf(domain string) *mesh.Origin { return c.mesh.Origin(c.control.HomeOf(domain)) }

// ownerFilter is whose things a caller asks for: "" means everyone's, which only admins get.
func (c *Console) ownerFilter(caller control.Key, wanted string) (string, error) {
	switch {
	case caller.Scope == admin && wanted != "" && !c.control.HasOwner(wanted):
		return "", problem.Invalid("owner", "there is no owner %.128q", wanted)
	case caller.Scope == admin:
		return wanted, nil
	case wanted != "" && wanted != caller.Owner:
		refusal := problem.Forbidden("only an admin key can name another owner")
		refusal.Field = "owner"
		return "", refusal
	}
	return caller.Owner, nil
}
