package edge

import (
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/clicks"
	"waypost/edge/internal/page"
	"waypost/edge/internal/scan"
	"waypost/edge/internal/target"
	"waypost/internal/link"
)

// robots lets crawlers in, since chat previews obey it too.
const robots = "User-agent: *\nAllow: /\n"

type handler struct {
	links     *cache.Cache
	clicks    *clicks.Recorder
	scans     *scan.Guard
	visitors  *visitors
	responses *responses
}

func (h *handler) serve(ctx *fasthttp.RequestCtx) {
	if !ctx.IsGet() && !ctx.IsHead() {
		h.show(ctx, page.BadMethod)
		return
	}
	// Not ctx.Path, which resolves dots and merges slashes.
	path, query := target.Split(ctx.Request.Header.RequestURI())
	switch string(path) {
	case "", "/":
		h.show(ctx, page.Home)
	case "/robots.txt":
		ctx.SetContentType("text/plain; charset=utf-8")
		ctx.SetBodyString(robots)
		h.responses.count(fasthttp.StatusOK)
	case "/favicon.ico":
		ctx.SetStatusCode(fasthttp.StatusNoContent)
		ctx.Response.Header.Set("Cache-Control", "max-age=86400")
		h.responses.count(fasthttp.StatusNoContent)
	default:
		h.visit(ctx, path, query)
	}
}

func (h *handler) visit(ctx *fasthttp.RequestCtx, path, query []byte) {
	var buffer [target.MaxCodeBytes]byte
	code := target.Code(&buffer, path)
	if code == nil {
		h.show(ctx, page.NotFound)
		return
	}
	now := ctx.Time()
	found, cached := h.links.Get(link.DefaultDomain, code, now)
	var refusal *page.Page
	if !cached {
		found, refusal = h.load(ctx, link.Key{Domain: link.DefaultDomain, Code: string(code)}, now)
	}
	switch {
	case refusal != nil:
		h.show(ctx, refusal)
	case found == nil:
		h.show(ctx, page.NotFound)
	case found.Blocked:
		h.show(ctx, page.Blocked)
	case found.Deleted:
		h.show(ctx, page.Deleted)
	case found.Expired(now):
		h.show(ctx, page.Expired)
	default:
		redirect(ctx, found, query, now)
		click := clicks.Click{Link: found.Key, Owner: found.Owner, At: now, Campaign: found.Destination.Campaign(query)}
		h.visitors.describe(ctx, &click)
		h.clicks.Record(ctx.ConnID(), &click)
		h.responses.count(found.Status)
	}
}

// load is the way of a code that is not cached. It gives a link, or the page to show instead.
func (h *handler) load(ctx *fasthttp.RequestCtx, requested link.Key, now time.Time) (*cache.Link, *page.Page) {
	address, _ := h.visitors.addressOf(ctx)
	client, verdict := h.scans.Admit(address, now)
	switch verdict {
	case scan.Limit:
		return nil, page.Scanning
	case scan.Shed:
		return nil, page.Unavailable
	}
	found, err := h.links.Load(requested, now)
	// A scanner also pays for lookups that fail, or a slow store would set it free.
	if found == nil && (err == nil || client.Suspect) {
		h.scans.Missed(client, now)
	}
	if err != nil {
		return nil, page.Unavailable
	}
	return found, nil
}

func (h *handler) show(ctx *fasthttp.RequestCtx, p *page.Page) {
	p.Write(ctx)
	h.responses.count(p.Status)
}
