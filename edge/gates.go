package edge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/agent"
	"waypost/edge/internal/cache"
	"waypost/edge/internal/page"
	"waypost/edge/internal/scan"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
)

const (
	passwordPatience = 2500 * time.Millisecond
	maxReferrerBytes = 512
)

// gates stand between a visitor and a link with a password, a button or a limit.
type gates struct {
	mesh     *mesh.Mesh
	hasher   *password.Hasher
	attempts *scan.Attempts
	uses     *useQueues
}

func newGates(m *mesh.Mesh) *gates {
	return &gates{mesh: m, hasher: password.New(nil), attempts: scan.NewAttempts(), uses: newUseQueues()}
}

// pass returns the page that stops the visitor, or nil to let them through. In that case it has taken
// one of a limited link's uses.
func (h *handler) pass(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	extras := v.link.Extras
	if ctx.IsPost() {
		v.click.Referrer = ctx.PostArgs().Peek("referrer")
	}
	referrer := string(v.click.Referrer[:min(len(v.click.Referrer), maxReferrerBytes)])
	switch {
	case !ctx.IsPost() && extras.PasswordHash != "":
		return page.Password(referrer, false)
	case !ctx.IsPost() && extras.Confirm:
		return page.Confirm(referrer)
	case !ctx.IsPost():
		// Only a person may spend a use. Bots, and clients that could not be classified, get the button.
		class, _ := h.clicks.Identify(&v.click, true)
		if class == agent.Bot || v.click.Automatic {
			h.clicks.Record(ctx.ConnID(), &v.click)
			return page.Confirm(referrer)
		}
		if class == 0 {
			return page.Confirm(referrer)
		}
	case extras.PasswordHash != "":
		if refusal := h.gates.checkPassword(v, string(ctx.PostArgs().Peek("password")), referrer); refusal != nil {
			return refusal
		}
	}
	if extras.Limited {
		return h.gates.use(v.link)
	}
	return nil
}

func (g *gates) checkPassword(v *visit, given, referrer string) *page.Page {
	refund := g.attempts.Take(v.link.Key, v.click.Address, v.click.At)
	if refund == nil {
		return page.Guessing
	}
	ctx, cancel := context.WithTimeout(context.Background(), passwordPatience)
	defer cancel()
	right, err := g.hasher.Matches(ctx, v.link.Owner, v.link.Extras.PasswordHash, given)
	if err == nil && !right {
		return page.Password(referrer, true)
	}
	refund() // Only a wrong password counts as a guess.
	if err != nil {
		return page.Unavailable
	}
	return nil
}

// use takes one of a link's uses, or returns the page that says why it could not.
func (g *gates) use(l *cache.Link) *page.Page {
	home := g.mesh.Origin(l.Extras.Home)
	if home == nil {
		return page.Unavailable
	}
	err := g.uses.take(home, l.Key)
	switch refusal := problem.As(err); {
	case err == nil:
		return nil
	case refusal != nil && refusal.Status == http.StatusGone:
		l.Extras.UsedUp.Store(true)
		return page.UsedUp
	case errors.Is(err, errTooManyUses):
		return page.Unavailable
	}
	return page.HomeAway(home.Name)
}
