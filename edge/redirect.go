package edge

import (
	"strconv"
	"sync"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/forward"
)

var (
	locationHeader     = []byte("Location")
	cacheControlHeader = []byte("Cache-Control")
	noStore            = []byte("no-store")

	buffers = sync.Pool{New: func() any { return new([]byte) }}
)

// redirect sets Location itself, because ctx.Redirect would rewrite the URL.
func redirect(header *fasthttp.ResponseHeader, to *forward.Destination, query []byte, status int, cacheSeconds int64) {
	header.SetStatusCode(status)
	// Cache-Control is always set: without it, browsers keep a 301 for ever.
	if cacheSeconds > 0 {
		value := buffers.Get().(*[]byte)
		*value = strconv.AppendInt(append((*value)[:0], "public, max-age="...), cacheSeconds, 10)
		header.SetCanonical(cacheControlHeader, *value)
		buffers.Put(value)
	} else {
		header.SetCanonical(cacheControlHeader, noStore)
	}
	if len(query) == 0 {
		header.SetCanonical(locationHeader, to.URL())
		return
	}
	merged := buffers.Get().(*[]byte)
	*merged = to.AppendMerged((*merged)[:0], query)
	header.SetCanonical(locationHeader, *merged)
	buffers.Put(merged)
}
