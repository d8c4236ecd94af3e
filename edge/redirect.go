package edge

import (
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
)

var (
	locationHeader     = []byte("Location")
	cacheControlHeader = []byte("Cache-Control")
	noStore            = []byte("no-store")

	buffers = sync.Pool{New: func() any { return new([]byte) }}
)

// redirect sets Location itself, because ctx.Redirect would rewrite the URL.
func redirect(ctx *fasthttp.RequestCtx, to *cache.Link, query []byte, now time.Time) {
	header := &ctx.Response.Header
	header.SetStatusCode(to.Status)
	// Always one or the other: without either, browsers keep a 301 for ever.
	if seconds := to.CacheSeconds(now); seconds > 0 {
		value := buffers.Get().(*[]byte)
		*value = strconv.AppendInt(append((*value)[:0], "public, max-age="...), seconds, 10)
		header.SetCanonical(cacheControlHeader, *value)
		buffers.Put(value)
	} else {
		header.SetCanonical(cacheControlHeader, noStore)
	}
	if len(query) == 0 || to.DropQuery {
		header.SetCanonical(locationHeader, to.Destination.URL())
		return
	}
	merged := buffers.Get().(*[]byte)
	*merged = to.Destination.AppendMerged((*merged)[:0], query)
	header.SetCanonical(locationHeader, *merged)
	buffers.Put(merged)
}
