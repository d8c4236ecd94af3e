package console

import (
	"context"
	"strings"

	"golang.org/x/net/idna"

	"waypost/internal/control"
	"waypost/internal/link"
	"waypost/internal/problem"
	pb "waypost/proto"
)

// The groups of parameters are exported because huma fills no other embedded struct.

// LinkParams name a link.
type LinkParams struct {
	Code   string `path:"code"`
	Domain string `query:"domain" doc:"The short domain. Without it, the default one."`
}

// find reads a link, deleted or not. Another owner's gets the same answer as none.
func (c *Console) find(ctx context.Context, caller control.Key, params LinkParams) (*pb.LinkEvent, error) {
	domain, err := c.domain(params.Domain)
	if err != nil {
		return nil, err
	}
	answer, err := c.view.Resolve(ctx, link.NewKey(domain, params.Code))
	if err != nil {
		return nil, err
	}
	if !link.VisibleTo(answer.Link, caller.Actor()) {
		return nil, problem.NotFound("there is no link %.128q", params.Code)
	}
	return answer.Link, nil
}

// domain turns a host name, with or without the base URL's port, into a domain's identity.
func (c *Console) domain(host string) (string, error) {
	name := asciiHost(strings.TrimSuffix(host, ":"+c.base.Port()))
	if host == "" || strings.EqualFold(host, c.base.Host) || name == asciiHost(c.base.Hostname()) {
		return link.DefaultDomain, nil
	}
	return "", problem.Invalid("domain", "domain %.128q is not a short domain of this server, whose own is %s", host, c.base.Host)
}

func asciiHost(host string) string {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		return ascii
	}
	return strings.ToLower(host)
}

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
