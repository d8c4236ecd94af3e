package edge

import (
	"github.com/valyala/fasthttp"

	"waypost/edge/internal/page"
	"waypost/edge/internal/server"
)

// wantsCard reports whether the link has a card, and the visit is a chat's request for a preview.
func (h *handler) wantsCard(ctx *fasthttp.RequestCtx, v *visit) bool {
	if v.link.Extras.Card == nil || ctx.IsPost() {
		return false
	}
	class, _ := h.clicks.Classify(&v.click)
	return class.Previews(ctx.Request.Header.UserAgent())
}

// card returns the link's card, unless the link is used up. The visit counts as a bot's, unless a form would have stopped it.
func (h *handler) card(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	extras := v.link.Extras
	h.gates.counts.refresh(v.link)
	if extras.UsedUp.Load() {
		return page.UsedUp
	}
	if extras.PasswordHash == "" && !extras.Confirm {
		h.clicks.Record(server.Lane(ctx), &v.click)
	}
	return extras.Card
}
