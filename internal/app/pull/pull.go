// Package pull moves links and their past from a running Shlink or YOURLS into Waypost, through both APIs.
// Waypost itself records what has arrived, so a pull keeps no state and can be run again from anywhere.
package pull

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// concurrentReads is low, since the other shortener still serves its visitors.
const concurrentReads = 4

// Config describes a pull.
type Config struct {
	// Product is "shlink" or "yourls". Address is where it runs, and Key its API key or signature.
	Product, Address, Key string
	// Zone is that of YOURLS's times, which name none.
	Zone *time.Location
	// NoVisits brings only Shlink's totals, as for YOURLS.
	NoVisits bool
	Waypost  *client.Client
	// Progress and Report can be called concurrently.
	Progress func(step string, done, total uint64)
	Report   func(Finding)
}

// Finding is something about one link that the user must know.
type Finding struct {
	// Kind is "rule", "visits" or "differs".
	Kind string `json:"kind"`
	// Link is its address at the other shortener, without a scheme.
	Link   string `json:"link"`
	Detail string `json:"detail"`
}

// shortener is the product that is pulled from.
type shortener interface {
	// page gives the links from an offset on, which is a multiple of size, and how many there are in all.
	page(ctx context.Context, offset, size int) (links []*foreignLink, total int, err error)
	// complete adds what a page leaves out. It names what Waypost cannot take.
	complete(ctx context.Context, l *foreignLink) (lost []string, err error)
}

// foreignLink is a link at the other shortener.
type foreignLink struct {
	// Portable has the link's host there as its domain.
	Portable api.Portable
	// OwnDomain is set unless that host is the shortener's default one.
	OwnDomain bool
	// Visits is how many visits there are to pull. It is zero if only totals are wanted or known.
	Visits uint64
	// MayHaveRules means that its rules must be asked for, in a request of their own.
	MayHaveRules bool

	// line is its place in the spool and in the import, from 1.
	line    int64
	leftOut bool
}

func (l *foreignLink) String() string { return l.Portable.Domain + "/" + l.Portable.Code }

// path is the link's code as the end of a URL.
func (l *foreignLink) path() string { return (&url.URL{Path: "/" + l.Portable.Code}).EscapedPath() }

// Pull is one run. Its steps are List, Import, Visits and Check, in that order.
type Pull struct {
	config    Config
	server    *server
	shortener shortener
	spool     *spool
	links     uint64
	// domains gives the host here for each host there, and scheme is that of short URLs here. Import sets them.
	domains map[string]string
	scheme  string
}

// New checks the configuration. The caller must Close the result.
func New(ctx context.Context, config Config) (*Pull, error) {
	base, err := url.Parse(config.Address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.RawQuery != "" || base.User != nil {
		return nil, fmt.Errorf("the address of %s must be one such as https://s.example.com, without a query or a password", config.Product)
	}
	p := &Pull{config: config, scheme: "https", server: &server{base: base, http: &http.Client{
		Timeout: requestTimeout,
		// A redirect must not take the key elsewhere, and the check wants to see it.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: concurrentReads},
	}}}
	// People paste the API's own address as often as the site's.
	base.Path = strings.TrimRight(base.Path, "/")
	for _, ending := range []string{"/yourls-api.php", "/admin", "/v3", "/rest"} {
		base.Path = strings.TrimSuffix(base.Path, ending)
	}
	switch strings.ToLower(config.Product) {
	case "shlink":
		p.shortener = &shlink{server: p.server, key: config.Key, totalsOnly: config.NoVisits}
	case "yourls":
		p.shortener = &yourls{server: p.server, signature: config.Key, zone: config.Zone}
	default:
		return nil, fmt.Errorf("--from takes shlink or yourls, not %q", config.Product)
	}
	p.spool, err = openSpool(ctx)
	return p, err
}

// Close removes the temporary file.
func (p *Pull) Close() {
	p.spool.close()
	p.server.http.CloseIdleConnections()
}

func (p *Pull) report(kind string, l *foreignLink, detail string) {
	p.config.Report(Finding{Kind: kind, Link: l.String(), Detail: detail})
}
