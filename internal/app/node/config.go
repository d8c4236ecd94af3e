package node

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"waypost/console"
	"waypost/internal/domain/policy"
	"waypost/notifier"
)

const minAdminKeyLength = 24

const (
	roleEdge      = "edge"
	roleWriter    = "writer"
	roleProjector = "projector"
	roleAnalytics = "analytics"
	roleConsole   = "console"
	roleNotifier  = "notifier"
)

// AllRoles is what a process runs unless it is told otherwise.
var AllRoles = []string{roleEdge, roleWriter, roleProjector, roleAnalytics, roleConsole, roleNotifier}

// Config is the settings of `waypost serve`, which documents each of them.
type Config struct {
	Storage
	HTTPS
	// Switches names the stores to move to while running.
	Switches <-chan Stores

	Roles                        []string
	Listen, APIListen, OpsListen string
	BaseURL                      string
	AdminKey                     string
	ReadinessLoop                bool

	TrustedProxies               []netip.Prefix
	ProxyProtocol                bool
	AddressHeader, CountryHeader string
	GeoIPFile, SecondGeoIPFile   string
	CacheBytes, SpoolBytes       int64
	HotRate, MissRate            float64
	Redis                        string

	Lists                       policy.Config
	AllowSchemes                []string
	CreateRate, AdminCreateRate float64
	CreateBurst                 int
	// Limits replaces the defaults of those of budget.Limits that it names.
	Limits map[string]float64

	DetailRetention, CoarsenAfter time.Duration
	// ConversionWindow is how long after a click its conversions are accepted.
	ConversionWindow time.Duration

	SignOn      console.SignOn
	NoPasswords bool
	CORSOrigins []string

	Notifier notifier.Settings

	// Notice is shown on every page of the dashboard.
	Notice  string
	Version string
	Logger  *slog.Logger
}

// check refuses what it can before anything is created.
func (c *Config) check() error {
	for _, check := range []func() error{c.checkRoles, c.checkHTTPS, c.checkProxies, c.SignOn.Check, c.Notifier.Scan.Check} {
		if err := check(); err != nil {
			return err
		}
	}
	c.AdminKey = strings.TrimSpace(c.AdminKey)
	switch {
	case c.AdminKey != "" && len(c.AdminKey) < minAdminKeyLength:
		return fmt.Errorf("WAYPOST_ADMIN_KEY must have %d characters or more", minAdminKeyLength)
	case strings.ContainsFunc(c.AdminKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("WAYPOST_ADMIN_KEY must be ASCII without spaces, since it is sent in a header")
	case !(c.CreateRate > 0 && c.AdminCreateRate > 0 && c.CreateBurst > 0):
		return errors.New("--create-rate, --admin-create-rate and --create-burst must be above zero")
	case !(c.HotRate > 0 && (c.MissRate == 0 || c.MissRate >= 0.001)):
		return errors.New("--hot-rate must be above zero, and --miss-rate zero or at least 0.001")
	case !(c.Notifier.SpikeRate >= 0):
		return errors.New("--spike-rate must be zero or more")
	case c.DetailRetention <= 0:
		return errors.New("--detail-retention must be above zero")
	case c.ConversionWindow <= 0:
		return errors.New("--conversion-window must be above zero")
	case c.CacheBytes < 1<<20:
		return errors.New("--cache-size must be 1 MiB or more")
	case c.BaseURL == "" && !c.has(roleEdge) && c.has(roleWriter, roleConsole, roleNotifier):
		return errors.New("without the edge role, give the address of the short links, as in --base-url https://s.example")
	case c.BaseURL == "" && c.has(roleEdge) && isWildcard(c.Listen):
		return fmt.Errorf("--listen %s does not tell the address of the short links: give it, as in --base-url https://s.example", c.Listen)
	case c.BaseURL == "":
		return nil
	}
	base, err := url.Parse(strings.TrimRight(c.BaseURL, "/"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" ||
		*base != (url.URL{Scheme: base.Scheme, Host: base.Host}) {
		return errors.New("--base-url must be a scheme and a host with nothing after it, such as https://s.example")
	}
	c.BaseURL = base.String()
	return nil
}

// has reports whether the process runs any of the roles.
func (c *Config) has(roles ...string) bool {
	return slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(c.Roles, role) })
}

func (c *Config) usesLinks() bool {
	return c.has(roleEdge, roleWriter, roleProjector, roleConsole, roleNotifier)
}

func (c *Config) checkRoles() error {
	for _, role := range c.Roles {
		if !slices.Contains(AllRoles, role) {
			return fmt.Errorf("--roles: %q is none of %s", role, strings.Join(AllRoles, ", "))
		}
	}
	// No other role needs a notifier.
	whole := !slices.ContainsFunc(AllRoles, func(role string) bool { return role != roleNotifier && !c.has(role) })
	switch {
	case len(c.Roles) == 0:
		return errors.New("--roles names no role")
	case !whole && c.NATS.URL == "":
		return errors.New("--roles needs --nats, where the processes meet")
	case c.usesLinks() && !c.has(roleProjector) && c.Cassandra == "":
		return errors.New("nothing would fill this process's link store: share one with --cassandra, or add the projector role")
	}
	return nil
}

func (c *Config) checkProxies() error {
	switch {
	case !slices.Contains([]string{"", "x-forwarded-for", "forwarded"}, strings.ToLower(c.AddressHeader)):
		return errors.New("--address-header must be X-Forwarded-For or Forwarded")
	case len(c.TrustedProxies) > 0:
		return nil
	case c.CountryHeader != "":
		return errors.New("--country-header is believed only from a proxy: name yours with --trusted-proxies")
	case c.AddressHeader != "":
		return errors.New("--address-header is believed only from a proxy: name yours with --trusted-proxies")
	case c.ProxyProtocol:
		return errors.New("--proxy-protocol is believed only from a proxy: name yours with --trusted-proxies")
	}
	return nil
}

func isWildcard(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && (host == "" || net.ParseIP(host).IsUnspecified())
}
