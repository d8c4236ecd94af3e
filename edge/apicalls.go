package edge

import (
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/page"
	"waypost/edge/internal/target"
)

// Where clients of YOURLS and Shlink put their credentials. A redirect would pass the query on, and most clients their headers.
var (
	keyParameters = []string{"signature", "password", "apiKey"}
	keyHeaders    = []string{"X-Api-Key", fasthttp.HeaderAuthorization}
)

// findAtAPIPath is find for a path of YOURLS's or Shlink's API. A link that took it before it was reserved
// still gets the visits without a key. No prefix forwards it, and no not_found_url applies.
func (h *handler) findAtAPIPath(ctx *fasthttp.RequestCtx, domain string, code []byte, now time.Time) (*cache.Link, *page.Page) {
	if carriesKey(ctx) {
		return nil, page.NoAPI
	}
	found, refusal := h.find(ctx, domain, code, now)
	if refusal == page.NotFound {
		return nil, page.NoAPI
	}
	return found, refusal
}

func carriesKey(ctx *fasthttp.RequestCtx) bool {
	inHeader := func(name string) bool { return len(ctx.Request.Header.Peek(name)) > 0 }
	_, query := target.Split(ctx.Request.Header.RequestURI()) // The very bytes that would be forwarded.
	var parameters fasthttp.Args
	parameters.ParseBytes(query)
	return slices.ContainsFunc(keyParameters, parameters.Has) || slices.ContainsFunc(keyHeaders, inHeader)
}
