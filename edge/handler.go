package edge

import (
	"sync"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/clicks"
	"waypost/edge/internal/page"
	"waypost/edge/internal/target"
	"waypost/internal/link"
)

// robots lets crawlers in, since chat previews obey it too.
const robots = "User-agent: *\nAllow: /\n"

var (
	locationHeader     = []byte("Location")
	cacheControlHeader = []byte("Cache-Control")
	noStore            = []byte("no-store")

	locations = sync.Pool{New: func() any { return new([]byte) }}
)

type handler struct {
	links     *cache.Cache
	clicks    *clicks.Recorder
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
	switch found, err := h.links.Get(link.DefaultDomain, code, now); {
	case err != nil:
		h.show(ctx, page.Unavailable)
	case found == nil:
		h.show(ctx, page.NotFound)
	case found.Blocked:
		h.show(ctx, page.Blocked)
	case found.Deleted:
		h.show(ctx, page.Deleted)
	case found.Expired(now):
		h.show(ctx, page.Expired)
	default:
		redirect(ctx, found, query)
		click := clicks.Click{Link: found.Key, Owner: found.Owner, At: now, Campaign: found.Destination.Campaign(query)}
		h.visitors.describe(ctx, &click)
		h.clicks.Record(ctx.ConnID(), &click)
		h.responses.redirects.Inc()
	}
}

// redirect sets Location itself, because ctx.Redirect would rewrite the URL.
func redirect(ctx *fasthttp.RequestCtx, to *cache.Link, query []byte) {
	header := &ctx.Response.Header
	header.SetStatusCode(fasthttp.StatusFound)
	header.SetCanonical(cacheControlHeader, noStore)
	if len(query) == 0 || to.DropQuery {
		header.SetCanonical(locationHeader, to.Destination.URL())
		return
	}
	merged := locations.Get().(*[]byte)
	*merged = to.Destination.AppendMerged((*merged)[:0], query)
	header.SetCanonical(locationHeader, *merged)
	locations.Put(merged)
}

func (h *handler) show(ctx *fasthttp.RequestCtx, p *page.Page) {
	p.Write(ctx)
	h.responses.count(p.Status)
}
