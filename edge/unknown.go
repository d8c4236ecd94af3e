package edge

import (
	"context"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/clicks"
	"waypost/edge/internal/unknown"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/unknowncodes"
)

func newUnknownCounter(config Config) *unknown.Counter {
	return unknown.New(unknown.Config{
		Save: func(ctx context.Context, day unknowncodes.Day, change unknowncodes.Change) (int, error) {
			return unknowncodes.Save(ctx, config.Mesh, day, change)
		},
		MarkKey: config.Secret.Key(secret.UnknownCodes), Logger: config.Logger, Metrics: config.Metrics,
	})
}

// noteUnknown counts a request for a code without a link, if a person made it.
func (h *handler) noteUnknown(ctx *fasthttp.RequestCtx, domain string, code []byte) {
	if !ctx.IsGet() {
		return
	}
	var click clicks.Click
	h.visitors.describe(ctx, &click)
	if class, _ := h.clicks.Classify(&click); !class.IsBot() {
		h.unknown.Note(domain, code, click.Address, ctx.Time())
	}
}
