package decide

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxDomains      = 10_000
	maxDomainOwners = 1000
	maxHostBytes    = 253
	maxAppFileBytes = 32 << 10
)

// CodeStyles are the ways to mint a code.
var CodeStyles = []string{"snowflake", "short", "random"}

var hostName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,62}$`)

// CheckCodeStyle lets the empty style pass, which is the default.
func CheckCodeStyle(style string) error {
	if style != "" && !slices.Contains(CodeStyles, style) {
		return problem.Invalid("code_style", "code_style must be snowflake, short or random")
	}
	return nil
}

// domain gives a domain's next state.
func (c Context) domain(state Accounts, set *pb.SetDomain) (*pb.Domain, error) {
	next, err := c.domainToChange(set)
	if err != nil {
		return nil, err
	}
	given, host := set.GetValues(), next.GetHost()
	for _, field := range set.GetFields() {
		switch field {
		case "owners":
			next.Owners = slices.Compact(slices.Sorted(slices.Values(given.GetOwners())))
			err = checkDomainOwners(state, next.GetOwners())
		case "root_url":
			next.RootUrl, err = c.domainDestination(host, field, given.GetRootUrl())
		case "not_found_url":
			next.NotFoundUrl, err = c.domainDestination(host, field, given.GetNotFoundUrl())
		case "code_style":
			next.CodeStyle = given.GetCodeStyle()
			err = CheckCodeStyle(next.GetCodeStyle())
		case "apple_app_site_association":
			next.AppleAppSiteAssociation, err = checkAppFile(field, given.GetAppleAppSiteAssociation(), '{', "object")
		case "assetlinks":
			next.Assetlinks, err = checkAppFile(field, given.GetAssetlinks(), '[', "array")
		case "removed":
			next.Removed = true
			if host == link.DefaultDomain {
				err = problem.Conflict("", "the default domain cannot be removed")
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return next, nil
}

// domainToChange is a copy of the domain, or a blank one if it has never had a state.
func (c Context) domainToChange(set *pb.SetDomain) (*pb.Domain, error) {
	host := set.GetValues().GetHost()
	current, served := c.Domains[host], c.Domains.Serves(host)
	blank := &pb.Domain{Host: host, Home: set.GetValues().GetHome()}
	if !set.GetRegister() {
		if !served {
			return nil, problem.NotFound("there is no domain %.80q", host)
		}
		return proto.CloneOf(cmp.Or(current, blank)), nil // The default domain has no state until it is changed.
	}
	switch {
	case served:
		return nil, problem.Conflict("host", "this domain is registered already")
	case len(host) > maxHostBytes || !hostName.MatchString(host):
		return nil, problem.Invalid("host", "host must be a name such as go.example")
	case current != nil:
		// A removed domain comes back with its links, so it keeps its home, its owners and its other settings.
		revived := proto.CloneOf(current)
		revived.Removed = false
		return revived, nil
	case len(c.Domains) >= maxDomains:
		return nil, problem.Conflict("", "the limit of %d domains is reached", maxDomains)
	}
	return blank, nil
}

func checkDomainOwners(state Accounts, owners []string) error {
	if len(owners) > maxDomainOwners {
		return problem.Invalid("owners", "owners has more than the limit of %d names", maxDomainOwners)
	}
	for _, owner := range owners {
		if !state.HasOwner(owner) {
			return problem.Invalid("owners", "there is no owner %.80q", owner)
		}
	}
	return nil
}

func (c Context) domainDestination(host, field, given string) (string, error) {
	location, err := c.optionalDestination(field, given)
	if err == nil && host != link.DefaultDomain && link.HostOf(location) == host {
		return "", problem.Invalid(field, "%s is on the domain itself, so it could loop", field)
	}
	return location, err
}

// checkAppFile returns the JSON to serve, without its spacing. null removes the file.
func checkAppFile(field, given string, opening byte, kind string) (string, error) {
	if given == "" || given == "null" {
		return "", nil
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(given))
	switch {
	case err != nil || compact.Bytes()[0] != opening:
		return "", problem.Invalid(field, "%s must be a JSON %s", field, kind)
	case compact.Len() > maxAppFileBytes:
		return "", problem.Invalid(field, "%s is larger than the limit of %d KiB", field, maxAppFileBytes>>10)
	}
	return compact.String(), nil
}
