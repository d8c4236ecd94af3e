package pull

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
)

// CheckSummary is what Check found.
type CheckSummary struct {
	// Same counts the codes that lead to the same place, or nowhere at both.
	Same uint64 `json:"same"`
	// Limited counts the links with a click limit that are live at both. Waypost shows HEAD no destination for them.
	Limited uint64 `json:"limited"`
	// Different counts the codes that are reported.
	Different uint64 `json:"different"`
}

// Check asks both shorteners for every code, with HEAD. edge is where Waypost's visitors are
// served. If it is empty, that is each link's own domain.
func (p *Pull) Check(ctx context.Context, edge string) (*CheckSummary, error) {
	ours := &server{http: p.server.http}
	for _, host := range p.domains {
		if err := ours.confirmWaypost(ctx, p.edgeFor(edge, host), host); err != nil {
			return nil, err
		}
	}
	var summary CheckSummary
	var counting sync.Mutex
	check := func(ctx context.Context, l *foreignLink) error {
		before, after, err := p.askBoth(ctx, ours, edge, l)
		if err != nil {
			return err
		}
		counting.Lock()
		defer counting.Unlock()
		switch {
		case before.isLike(after):
			summary.Same++
		case before.target != "" && after.status == http.StatusOK && l.Portable.MaxClicks != nil && !l.leftOut:
			summary.Limited++
		default:
			summary.Different++
			p.report("differs", l, fmt.Sprintf("there it %s, and here it %s", before, after))
		}
		p.config.Progress("checking", summary.Same+summary.Limited+summary.Different, p.links)
		return nil
	}
	err := p.spool.eachPage(ctx, func(links []*foreignLink) error { return each(ctx, links, check) })
	return &summary, err
}

func (p *Pull) edgeFor(edge, host string) string {
	return strings.TrimRight(cmp.Or(edge, p.scheme+"://"+host), "/")
}

// confirmWaypost keeps the check from asking the other shortener twice, and so finding no difference.
func (s *server) confirmWaypost(ctx context.Context, edge, host string) error {
	const advice = "give an address of Waypost's redirects with --edge, or pass --no-check"
	got, err := s.head(ctx, edge+"/robots.txt", host)
	if err != nil {
		return fmt.Errorf("cannot reach %s (%w): %s", edge, err, advice)
	}
	if !got.isWaypost {
		return fmt.Errorf("%s does not lead to Waypost: %s", edge, advice)
	}
	return nil
}

func (p *Pull) askBoth(ctx context.Context, ours *server, edge string, l *foreignLink) (before, after outcome, err error) {
	// The link's own domain may lead to Waypost already, so ask where the API is.
	theirHost := ""
	if l.OwnDomain {
		theirHost = l.Portable.Domain
	}
	before, err = p.server.head(ctx, p.server.base.String()+l.path(), theirHost)
	if err != nil {
		return before, after, p.explain(err)
	}
	ourHost := p.domains[l.Portable.Domain]
	edge = p.edgeFor(edge, ourHost)
	after, err = ours.head(ctx, edge+l.path(), ourHost)
	if err != nil {
		return before, after, fmt.Errorf("cannot reach Waypost's edge at %s (--edge): %w", edge, err)
	}
	return before, after, nil
}

// outcome is what a visit gets. target is empty unless it is redirected.
type outcome struct {
	status    int
	target    string
	isWaypost bool
}

func (s *server) head(ctx context.Context, address, host string) (outcome, error) {
	request, err := http.NewRequest(http.MethodHead, address, nil)
	if err != nil {
		return outcome{}, err
	}
	request.Host = host
	got, err := s.exchange(ctx, request)
	if err != nil {
		return outcome{}, err
	}
	return outcome{status: got.status, target: got.header.Get("Location"), isWaypost: got.header.Get(api.EdgeHeader) != ""}, nil
}

func (o outcome) String() string {
	if o.target != "" {
		return fmt.Sprintf("leads to %.300s", o.target)
	}
	return fmt.Sprintf("answers %d", o.status)
}

// isLike ignores the kind of redirect, and whether a link is missing or gone.
func (o outcome) isLike(other outcome) bool {
	if o.target != "" {
		return other.target != "" && canonical(o.target) == canonical(other.target)
	}
	return o.leadsNowhere() && other.leadsNowhere()
}

func (o outcome) leadsNowhere() bool {
	return o.status == http.StatusNotFound || o.status == http.StatusGone
}

// canonical undoes the differences in spelling that a browser would not make: a host's case
// or script, an empty path, and whether characters outside ASCII are escaped.
func canonical(target string) string {
	var escaped strings.Builder
	for _, b := range []byte(target) {
		if b <= ' ' || b > '~' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	parsed, err := url.Parse(escaped.String())
	if err != nil || parsed.Host == "" {
		return escaped.String()
	}
	host := cmp.Or(link.Host(parsed.Hostname()), parsed.Hostname())
	return fmt.Sprintf("%s://%s@%s:%s%s?%s#%s", parsed.Scheme, parsed.User, host, parsed.Port(),
		cmp.Or(parsed.EscapedPath(), "/"), parsed.RawQuery, parsed.EscapedFragment())
}
