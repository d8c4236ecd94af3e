package edge

import (
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/page"
	"waypost/edge/internal/scan"
	"waypost/edge/internal/server"
	"waypost/internal/domain/link"
)

// loader looks up what a visit needs and the cache lacks. The scan guard judges the visit once, however many loads it takes.
type loader struct {
	*handler
	ctx *fasthttp.RequestCtx
	now time.Time

	missed, admitted bool
	client           scan.Client
	clientName       string
}

// admit returns the page to show if the visit may not load anything.
func (l *loader) admit() *page.Page {
	if l.admitted {
		return nil
	}
	if !server.MayWait(l.ctx) {
		return wouldWait
	}
	l.missed = true
	address, _ := l.visitors.addressOf(l.ctx)
	client, verdict := l.scans.Admit(address, l.now)
	switch verdict {
	case scan.Limit:
		return page.Scanning
	case scan.Shed:
		return page.Unavailable
	}
	l.admitted, l.client, l.clientName = true, client, scan.ClientOf(address)
	return nil
}

// load returns the link, nil if there is none, or the page to show instead.
func (l *loader) load(domain string, code []byte, reach cache.Reach) (*cache.Link, *page.Page) {
	if refusal := l.admit(); refusal != nil {
		return nil, refusal
	}
	found, err := l.links.LoadFor(l.clientName, link.Key{Domain: domain, Code: string(code)}, reach, l.now)
	if err != nil {
		return nil, failurePage(err)
	}
	return found, nil
}

// get is load, unless the cache has an answer.
func (l *loader) get(domain string, code []byte, reach cache.Reach) (*cache.Link, *page.Page) {
	found, cached, confirmed := l.links.Peek(domain, code, l.now)
	if confirmed || cached && reach != cache.Confirmed {
		return found, nil
	}
	return l.load(domain, code, reach)
}

// settle charges the client if the visit's loads led to no link.
func (l *loader) settle(found *cache.Link, failure *page.Page) {
	// A suspected scanner is charged for failed lookups too, or a slow store would lift its limit.
	if l.admitted && found == nil && (failure == nil || l.client.Suspect) {
		l.scans.Missed(l.client, l.now)
	}
}
