package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/node"
	"waypost/internal/base/flagsource"
	"waypost/notifier"
)

// serveAction receives the settings that `serve` has parsed. A reload passes one that starts no server.
type serveAction func(*cobra.Command, node.Config) error

// gcPercent lets the heap grow by half between collections, rather than double. Redirects allocate nothing.
const gcPercent = 50

func serve(cmd *cobra.Command, config node.Config) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	config.Switches = storesOnHangup(cmd.Context(), config.Logger)
	return node.Run(cmd.Context(), config, func(started node.Started) { cmd.Print(banner(started)) })
}

func serveCommand(action serveAction) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the server", Args: cobra.NoArgs}
	config := node.Config{Version: version()}
	flags := cmd.Flags()
	var level slog.Level
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8080", "`address` for visitors")
	flags.StringVar(&config.APIListen, "api-listen", "127.0.0.1:8081", "`address` of the API and the dashboard")
	flags.StringVar(&config.OpsListen, "ops-listen", "127.0.0.1:8082", "`address` of /healthz, /readyz, /metrics and pprof")
	flags.StringVar(&config.BaseURL, "base-url", "", "`URL` that short links begin with (default: from --listen)")
	flags.StringVar(&config.Domain, "domain", "", "`host` of the short links, served over HTTPS with automatic certificates")
	flags.StringVar(&config.ConsoleDomain, "console-domain", "", "`host` of the API, served likewise")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM `file` of your own certificate and its chain, for HTTPS; read again when it changes")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM `file` of that certificate's key")
	flags.StringVar(&config.HTTPListen, "http-listen", ":80", "`address` that port 80 reaches, with --domain, --console-domain or --tls-cert")
	flags.StringVar(&config.HTTPSListen, "https-listen", ":443", "`address` that port 443 reaches, with --domain, --console-domain or --tls-cert")
	flags.StringVar(&config.ACMEDirectory, "acme-directory", "https://acme-v02.api.letsencrypt.org/directory", "`URL` of the certificate authority, whose terms you accept")
	flags.StringVar(&config.ACMECA, "acme-ca", "", "PEM `file` of the roots to trust for a private authority")
	flags.StringVar(&config.ACMEEmail, "acme-email", "", "`address` that the authority can write to")
	flags.StringVar(&config.AdminKey, "admin-key", "", "admin `key` to use instead of a generated one; WAYPOST_ADMIN_KEY keeps it out of the process list")
	signOnFlags(flags, &config)
	origins := flags.StringSlice("cors-origins", nil, "`origins` of the web pages that may call the API with a key, such as https://app.example, or * for all")
	proxies := flags.StringSlice("trusted-proxies", nil, "`networks` whose forwarding headers are believed: CIDR ranges, loopback or private")
	flags.BoolVar(&config.ProxyProtocol, "proxy-protocol", false, "trusted proxies begin their connections with a PROXY header, version 1 or 2")
	flags.StringVar(&config.AddressHeader, "address-header", "", "the `header` that trusted proxies write, X-Forwarded-For (the default) or Forwarded")
	geoIP := flags.StringArray("geoip", nil, ".mmdb `file` that gives visitors' countries, and a second after a comma if AS numbers come apart")
	flags.StringVar(&config.CountryHeader, "country-header", "", "`header` in which a trusted proxy names the country, such as CF-IPCountry")
	flags.Var(flagsource.Size(&config.CacheBytes, "64MiB"), "cache-size", "memory for the edge's cache of links")
	flags.Var(flagsource.Size(&config.SpoolBytes, "1GiB"), "spool-size", "disk space in the data folder for clicks while NATS is away")
	flags.Float64Var(&config.HotRate, "hot-rate", 100, "clicks a second at one edge from which a link is pinned at all edges")
	flags.Float64Var(&config.MissRate, "miss-rate", 50, "unknown codes a second that one client can ask for; 0 for any number")
	flags.BoolVar(&config.ReadinessLoop, "readiness-loop", true, "on Linux, answer cached links from a loop for each core; false gives every connection a goroutine")
	flags.StringVar(&config.Redis, "redis", "", "`URL` of a Redis or Valkey that a large fleet of edges shares as a cache")
	flags.StringSliceVar(&config.AllowSchemes, "allow-schemes", nil, "`schemes` allowed in destinations beside http and https, such as mailto,tel")
	flags.StringSliceVar(&config.Lists.Allow, "allow-hosts", nil, "the only `hosts` that links may lead to, with their subdomains, or CIDR ranges")
	flags.StringSliceVar(&config.Lists.Deny, "deny-hosts", nil, "`hosts` that no link may lead to, with their subdomains, or CIDR ranges")
	flags.StringSliceVar(&config.Lists.Blocklists, "blocklist", nil, "`files` of hosts, CIDR ranges or URLs that no link may lead to; read again when they change")
	flags.Float64Var(&config.CreateRate, "create-rate", 100, "new links a second for each owner")
	flags.IntVar(&config.CreateBurst, "create-burst", 1000, "new links that an owner can make at once")
	flags.Float64Var(&config.AdminCreateRate, "admin-create-rate", 10000, "new links a second with admin keys, in bulk or by an import")
	config.Limits = limitFlags(flags)
	outbound := flags.StringSlice("outbound-allow", nil, "non-public `networks` that webhooks may reach: CIDR ranges, loopback or private")
	flags.Float64Var(&config.Notifier.SpikeRate, "spike-rate", notifier.DefaultSpikeRate, "people a minute below which a link raises no spike alert; 0 turns the alerts off")
	scanFlags(flags, &config)
	flags.Var(flagsource.Duration(&config.DetailRetention, "90d"), "detail-retention", "how long breakdowns are kept; totals stay")
	flags.Var(flagsource.Duration(&config.ConversionWindow, "90d"), "conversion-window", "how long after a click its conversions are accepted")
	flags.Var(flagsource.Duration(&config.CoarsenAfter, "0"), "coarsen-after",
		"age from which unique visitors are kept only for whole days, which saves space; 0 is never")
	flags.StringSliceVar(&config.Roles, "roles", node.AllRoles, "`roles` that this process runs")
	storageFlags(flags, &config.Storage)
	flags.Var(flagsource.Level(&level, "info"), "log-level", "debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		networks, err := flagsource.Networks(*proxies)
		if err != nil {
			return fmt.Errorf("--trusted-proxies: %w", err)
		}
		config.TrustedProxies = networks
		config.Notifier.OutboundAllow, err = flagsource.Networks(*outbound)
		if err != nil {
			return fmt.Errorf("--outbound-allow: %w", err)
		}
		config.CORSOrigins, err = flagsource.Origins(*origins)
		if err != nil {
			return fmt.Errorf("--cors-origins: %w", err)
		}
		config.GeoIPFile, config.SecondGeoIPFile, err = geoIPFiles(*geoIP)
		if err != nil {
			return err
		}
		config.Logger = newLogger(level)
		return action(cmd, config)
	}
	return cmd
}

// geoIPFiles splits the values of --geoip at commas, except one that is the name of a file as it stands.
func geoIPFiles(values []string) (first, second string, err error) {
	var paths []string
	for _, value := range values {
		if _, err := os.Stat(value); err == nil {
			paths = append(paths, value)
			continue
		}
		paths = append(paths, strings.FieldsFunc(value, func(r rune) bool { return r == ',' })...)
	}
	if len(paths) > 2 {
		return "", "", errors.New("--geoip takes at most two files: one of countries and one of AS numbers")
	}
	paths = append(paths, "", "")
	return paths[0], paths[1], nil
}
