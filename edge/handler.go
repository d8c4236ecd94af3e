package edge

import (
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/clicks"
	"waypost/edge/internal/forward"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/page"
	"waypost/edge/internal/scan"
	"waypost/edge/internal/server"
	"waypost/edge/internal/target"
	"waypost/edge/internal/unknown"
	"waypost/internal/domain/api"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/problem"
	"waypost/internal/views/controlview"
)

// robots allows all crawlers, because chat apps obey robots.txt when they preview a link.
const robots = "User-agent: *\nAllow: /\n"

// wouldWait stands in for a page, when a readiness loop cannot answer a visit at once.
var wouldWait = new(page.Page)

type handler struct {
	links     *cache.Cache
	control   *controlview.View
	clicks    *clicks.Recorder
	countries *geo.DB
	scans     *scan.Guard
	unknown   *unknown.Counter
	gates     *gates
	visitors  *visitors
	responses *responses
	tokens    *clicktoken.Sealer
	lists     *policy.Policy // Can be nil.
}

// visit is a request for a link that exists.
type visit struct {
	link  *cache.Link
	query []byte
	click clicks.Click
	// extraPath follows the code of a link that forwards its path. It is still encoded.
	extraPath []byte
}

func (h *handler) serve(ctx *fasthttp.RequestCtx) {
	h.answer(ctx)
	if shouldTime() && !server.Postponed(ctx) {
		h.responses.observeSince(ctx.Time())
	}
}

func (h *handler) answer(ctx *fasthttp.RequestCtx) {
	if !ctx.IsGet() && !ctx.IsHead() && !ctx.IsPost() {
		h.show(ctx, page.BadMethod)
		return
	}
	// Not ctx.Path, which resolves dots and merges slashes.
	path, query := target.Split(ctx.Request.Header.RequestURI())
	domains := h.control.Domains()
	domain := domainOf(ctx, domains)
	if domains[domain].GetRemoved() {
		// Falling back to the default domain would send visitors to other people's links.
		h.show(ctx, page.NotFound)
		return
	}
	switch string(path) {
	case "", "/":
		h.showOrRedirect(ctx, page.Home, domains[domain].GetRootUrl())
	case "/robots.txt":
		ctx.SetContentType("text/plain; charset=utf-8")
		ctx.SetBodyString(robots)
		ctx.Response.Header.Set(api.EdgeHeader, "1")
		h.responses.count(fasthttp.StatusOK)
	case "/.well-known/apple-app-site-association":
		h.showAppFile(ctx, domains[domain].GetAppleAppSiteAssociation())
	case "/.well-known/assetlinks.json":
		h.showAppFile(ctx, domains[domain].GetAssetlinks())
	case "/favicon.ico":
		ctx.SetStatusCode(fasthttp.StatusNoContent)
		ctx.Response.Header.Set("Cache-Control", "max-age=86400")
		h.responses.count(fasthttp.StatusNoContent)
	default:
		refusal := h.visit(ctx, domain, path, query)
		switch refusal {
		case nil:
		case wouldWait:
			server.Postpone(ctx)
		case page.NotFound:
			h.showOrRedirect(ctx, refusal, domains[domain].GetNotFoundUrl())
		default:
			h.show(ctx, refusal)
		}
	}
}

// domainOf returns the request's domain. A host that was never registered counts as the default domain.
func domainOf(ctx *fasthttp.RequestCtx, domains control.Domains) string {
	if len(domains) > 0 {
		var buffer [256]byte
		return domains[string(target.Host(&buffer, ctx.Request.Header.Host()))].GetHost()
	}
	return link.DefaultDomain
}

// visit redirects, or returns the page to show instead.
func (h *handler) visit(ctx *fasthttp.RequestCtx, domain string, path, query []byte) *page.Page {
	var buffer [target.MaxCodeBytes]byte
	code := target.Code(&buffer, path)
	if len(code) == 0 {
		return page.NotFound
	}
	now := ctx.Time()
	found, extraPath, refusal := h.findByPath(ctx, domain, code, path, now)
	if refusal != nil {
		if refusal == page.NotFound {
			h.noteUnknown(ctx, domain, code)
		}
		return refusal
	}
	shown, preview := target.CutPreviewMark(code, found.Key.Code)
	if len(extraPath) > 0 {
		if forward.Climbs(extraPath) {
			return page.NotFound
		}
		preview = false // The mark belongs to the path, as in /docs/c++.
	}
	if found.Extras != nil && found.Extras.SameAs != nil {
		primary := found.Extras.SameAs
		// The rest of buffer holds the second code, to avoid an allocation.
		primaryCode := append(buffer[len(code):len(code)], primary.Code...)
		found, refusal = h.find(ctx, primary.Domain, primaryCode, now)
		if refusal != nil {
			return refusal
		}
	}
	if preview {
		h.gates.counts.refresh(found)
		return previewOf(found, string(shown), now)
	}
	v := visit{link: found, extraPath: extraPath, click: clicks.Click{Link: found.Key, Owner: found.Owner, At: now}}
	v.query, v.click.Scanned = target.CutQRMark(query)
	h.visitors.describe(ctx, &v.click)
	switch {
	case found.Extras != nil && ctx.IsPost():
		return h.submit(ctx, &v)
	case found.Extras != nil:
		return h.visitWithExtras(ctx, &v)
	case ctx.IsPost():
		return page.BadMethod
	case found.Expired(now):
		return page.Expired
	}
	h.send(ctx, &v, &found.Destination, found.Status, found.CacheSeconds(now))
	return nil
}

// find returns a link that is neither blocked nor deleted, or the page to show instead.
func (h *handler) find(ctx *fasthttp.RequestCtx, domain string, code []byte, now time.Time) (*cache.Link, *page.Page) {
	if !server.MayWait(ctx) {
		found, cached := h.links.GetInstant(domain, code, now)
		if !cached {
			return nil, wouldWait
		}
		return found, refusalOf(found)
	}
	found, cached := h.links.Get(domain, code, now)
	if !cached {
		l := loader{handler: h, ctx: ctx, now: now}
		var refusal *page.Page
		found, refusal = l.load(domain, code, cache.Confirmed)
		l.settle(found, refusal)
		if refusal != nil {
			return nil, refusal
		}
	}
	return found, refusalOf(found)
}

func refusalOf(found *cache.Link) *page.Page {
	switch {
	case found == nil:
		return page.NotFound
	case found.Blocked:
		return page.Blocked
	case found.Deleted:
		return page.Deleted
	}
	return nil
}

// send redirects a visit and counts it.
func (h *handler) send(ctx *fasthttp.RequestCtx, v *visit, to *forward.Destination, status int, cacheSeconds int64) {
	v.click.Campaign = to.Campaign(v.query)
	forwarded := v.query
	if v.link.DropQuery {
		forwarded = nil
	}
	if extras := v.link.Extras; extras != nil && extras.Tracked {
		h.redirectTracked(&ctx.Response.Header, v, to, forwarded, status)
	} else {
		redirect(&ctx.Response.Header, to, forwarded, status, cacheSeconds)
	}
	h.clicks.Record(server.Lane(ctx), &v.click)
	h.responses.count(status)
}

// showOrRedirect redirects to url, which a domain can set in place of the page. If url is empty it shows the page.
func (h *handler) showOrRedirect(ctx *fasthttp.RequestCtx, p *page.Page, url string) {
	switch {
	case ctx.IsPost():
		h.show(ctx, page.BadMethod)
	case url == "":
		h.show(ctx, p)
	default:
		redirect(&ctx.Response.Header, new(forward.NewDestination(url)), nil, fasthttp.StatusFound, 0)
		h.responses.count(fasthttp.StatusFound)
	}
}

// failurePage is a 429 if one of the owner's limits caused err, and otherwise a 503.
func failurePage(err error) *page.Page {
	if refusal := problem.As(err); refusal != nil && refusal.Status == fasthttp.StatusTooManyRequests {
		return page.OverLimit(refusal.Message)
	}
	return page.Unavailable
}

func (h *handler) show(ctx *fasthttp.RequestCtx, p *page.Page) {
	p.Write(ctx)
	h.responses.count(p.Status)
}
