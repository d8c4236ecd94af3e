package signon

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	"waypost/internal/domain/access"
	pb "waypost/proto"
)

// Config holds the --oidc flags. Without an Issuer there is no sign-on.
type Config struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid.
	Scopes []string
	// Groups are written GROUP=OWNER:ROLE.
	Groups      []string
	GroupsClaim string
}

// Check names the flag at fault.
func (c Config) Check() error {
	if c.Issuer == "" {
		if c.ClientID != "" || c.ClientSecret != "" || len(c.Groups) > 0 {
			return errors.New("--oidc-client-id, --oidc-client-secret and --oidc-groups need --oidc-issuer")
		}
		return nil
	}
	if !isSafeIssuer(c.Issuer) {
		return errors.New("--oidc-issuer must be an https URL, such as https://login.example; http works only on loopback")
	}
	if c.ClientID == "" {
		return errors.New("--oidc-issuer needs --oidc-client-id")
	}
	_, err := parseGrants(c.Groups)
	return err
}

func isSafeIssuer(issuer string) bool {
	parsed, err := url.Parse(issuer)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	onLoopback := address.IsLoopback() || parsed.Hostname() == "localhost"
	return parsed.Scheme == "https" || parsed.Scheme == "http" && onLoopback
}

// grant gives a group's people a role in an owner.
type grant struct {
	group, owner string
	role         pb.Scope
}

// A group's name can hold = and : itself, as a directory's do.
var grantForm = regexp.MustCompile(`^(.+)=([^=:\s]+):(viewer|editor|manager)$`)

func parseGrants(texts []string) (grants []grant, _ error) {
	for _, text := range texts {
		parts := grantForm.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("--oidc-groups: %q must be GROUP=OWNER:ROLE, with the role viewer, editor or manager", text)
		}
		grants = append(grants, grant{group: parts[1], owner: parts[2], role: access.RoleNamed(parts[3])})
	}
	return grants, nil
}

// rolesOf is the highest role that the groups give in each owner.
func rolesOf(groups []string, grants []grant) map[string]pb.Scope {
	roles := map[string]pb.Scope{}
	for _, grant := range grants {
		if slices.Contains(groups, grant.group) && !access.Includes(roles[grant.owner], grant.role) {
			roles[grant.owner] = grant.role
		}
	}
	return roles
}
