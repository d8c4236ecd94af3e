package edge

import (
	"github.com/valyala/fasthttp"

	"waypost/edge/internal/page"
)

// showAppFile answers with a file that lets an app open a domain's links. Without one it answers 404
// even if the domain has a not_found_url, since neither iOS nor Android accepts a redirect here.
func (h *handler) showAppFile(ctx *fasthttp.RequestCtx, content string) {
	switch {
	case ctx.IsPost():
		h.show(ctx, page.BadMethod)
	case content == "":
		h.show(ctx, page.NotFound)
	default:
		ctx.SetContentType("application/json")
		ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
		ctx.SetBodyString(content)
		h.responses.count(fasthttp.StatusOK)
	}
}
