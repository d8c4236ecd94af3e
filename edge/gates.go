package edge

import (
	"errors"
	"net/http"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/page"
	"waypost/edge/internal/server"
	"waypost/internal/domain/agent"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
)

const maxReferrerBytes = 512

// gates stand between a visitor and a link with a password, a button or a limit.
type gates struct {
	mesh        *mesh.Mesh
	passwords   *passwords
	uses        *useQueues
	counts      *useCounts
	submissions submissions
}

func newGates(config Config) *gates {
	return &gates{
		mesh: config.Mesh, passwords: newPasswords(config.Budgets), uses: newUseQueues(config.Budgets), counts: newUseCounts(config),
	}
}

// pass returns the form or refusal that stops the visitor, or nil to let them through. It takes no use.
func (h *handler) pass(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	extras := v.link.Extras
	if ctx.IsPost() {
		v.click.Referrer = ctx.PostArgs().Peek("referrer")
	}
	referrer := string(v.click.Referrer[:min(len(v.click.Referrer), maxReferrerBytes)])
	class, _ := h.clicks.Classify(&v.click)
	// An app or a page that fetches the link may only want a preview, so it spends no use without the button.
	opening := class.InBrowser() && !v.click.Hints.Embedded()
	switch {
	case !ctx.IsPost() && (extras.PasswordHash != "" || extras.Confirm || !opening):
		return h.formFor(ctx, v, class, referrer)
	case extras.PasswordHash != "":
		return h.gates.checkPassword(v, string(ctx.PostArgs().Peek("password")), referrer)
	}
	return nil
}

// formFor returns the page with the gate's form, unless the link is used up.
func (h *handler) formFor(ctx *fasthttp.RequestCtx, v *visit, class agent.Class, referrer string) *page.Page {
	extras := v.link.Extras
	h.gates.counts.refresh(v.link)
	switch {
	case extras.UsedUp.Load():
		return page.UsedUp
	case extras.PasswordHash != "":
		return page.Password(referrer, false)
	case !extras.Confirm && class.IsBot(): // It gets this page in place of a redirect, so it counts as one.
		h.clicks.Record(server.Lane(ctx), &v.click)
	}
	return page.Confirm(referrer)
}

func (g *gates) checkPassword(v *visit, given, referrer string) *page.Page {
	// A wrong password would bring the form back, although no password opens a link that is used up.
	g.counts.refresh(v.link)
	if v.link.Extras.UsedUp.Load() {
		return page.UsedUp
	}
	right, err := g.passwords.check(v.link, v.click.Address, given)
	switch {
	case errors.Is(err, errGuessing):
		return page.Guessing
	case err != nil:
		return failurePage(err)
	case !right:
		return page.Password(referrer, true)
	}
	return nil
}

// use takes one of a link's uses, or returns the page that says why it could not.
func (g *gates) use(l *cache.Link) *page.Page {
	home := g.mesh.Origin(l.Extras.Home)
	if home == nil {
		return page.Unavailable
	}
	spent, err := g.uses.take(limitedLink{l.Key, l.Owner, home})
	refusal := problem.As(err)
	switch {
	case err == nil:
		l.Extras.NoteUses(spent)
		return nil
	case refusal != nil && refusal.Status == http.StatusGone:
		l.Extras.UsedUp.Store(true)
		return page.UsedUp
	case refusal != nil && refusal.Status == http.StatusTooManyRequests:
		return page.OverLimit(refusal.Message)
	}
	return page.HomeAway(home.Name)
}
