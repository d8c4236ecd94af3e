package edge

import (
	"github.com/valyala/fasthttp"

	"waypost/edge/internal/forward"
	"waypost/edge/internal/geo"
	"waypost/internal/domain/clicktoken"
)

// redirectTracked is redirect for a link with track_conversions: a person's gains a token.
func (h *handler) redirectTracked(header *fasthttp.ResponseHeader, v *visit, to *forward.Destination, forwarded []byte, status int) {
	query := buffers.Get().(*[]byte)
	defer buffers.Put(query)
	// A token in the visit is another click's, and the destination would take it for this one's.
	*query = forward.AppendWithout((*query)[:0], forwarded, clicktoken.Parameter)
	class, _ := h.clicks.Classify(&v.click)
	if !class.IsBot() {
		if v.click.Country == (geo.Country{}) {
			v.click.Country = h.countries.LookupNow(v.click.Address)
		}
		*query = append(*query, "&"+clicktoken.Parameter+"="...)
		*query = h.tokens.Append(*query, &clicktoken.Click{
			Link: v.click.Link, Owner: v.click.Owner, At: v.click.At,
			Variant: v.click.Variant, Country: v.click.Country, Device: class.Device(),
		})
	}
	redirect(header, to, *query, status, 0)
}
