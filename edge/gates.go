package edge

import (
	"context"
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
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	maxAskedUses     = 1024
	passwordPatience = 2500 * time.Millisecond
	turnPatience     = time.Second
	maxReferrerBytes = 512
)

// gates stand between a visitor and a link with a password, a button or a limit.
type gates struct {
	mesh     *mesh.Mesh
	hasher   *password.Hasher
	attempts *scan.Attempts
	asking   chan struct{}
}

func newGates(m *mesh.Mesh) *gates {
	return &gates{mesh: m, hasher: password.NewHasher(), attempts: scan.NewAttempts(), asking: make(chan struct{}, maxAskedUses)}
}

// pass gives nil if the visitor may go on, and by then has taken a use.
func (h *handler) pass(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	x := v.link.Extras
	if ctx.IsPost() {
		v.click.Referrer = ctx.PostArgs().Peek("referrer")
	}
	referrer := string(v.click.Referrer[:min(len(v.click.Referrer), maxReferrerBytes)])
	switch {
	case !ctx.IsPost() && x.PasswordHash != "":
		return page.Password(referrer, false)
	case !ctx.IsPost() && x.Confirm:
		return page.Confirm(referrer)
	case !ctx.IsPost():
		if class, _ := h.clicks.Identify(&v.click, true); class == agent.Bot || v.click.Automatic {
			h.clicks.Record(ctx.ConnID(), &v.click)
			return page.Confirm(referrer)
		} else if class == 0 {
			return page.Confirm(referrer)
		}
	case x.PasswordHash != "":
		if refusal := h.gates.checkPassword(v, string(ctx.PostArgs().Peek("password")), referrer); refusal != nil {
			return refusal
		}
	}
	if x.Limited {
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
	right, err := g.hasher.Matches(ctx, v.link.Extras.PasswordHash, given)
	if err == nil && !right {
		return page.Password(referrer, true)
	}
	if refund(); err != nil {
		return page.Unavailable
	}
	return nil
}

// use asks the link's home. Without an answer the use may be spent, so a limit is never exceeded.
func (g *gates) use(l *cache.Link) *page.Page {
	home := g.mesh.Origin(l.Extras.Home)
	if home == nil {
		return page.Unavailable
	}
	select {
	case g.asking <- struct{}{}:
		defer func() { <-g.asking }()
	default:
		return page.Unavailable
	}
	patience := time.NewTimer(turnPatience)
	defer patience.Stop()
	select {
	case l.Extras.Asking <- struct{}{}:
		defer func() { <-l.Extras.Asking }()
	case <-patience.C:
		return page.Unavailable
	}
	if l.Extras.UsedUp.Load() {
		return page.UsedUp
	}
	_, err := rpc.Send(context.Background(), home, &pb.Command{Actor: rpc.Itself(), Action: &pb.Command_UseLink{UseLink: l.Key.Proto()}})
	if refusal := problem.As(err); refusal != nil && refusal.Status == http.StatusGone {
		l.Extras.UsedUp.Store(true)
		return page.UsedUp
	}
	if err != nil {
		return page.HomeAway(home.Name)
	}
	return nil
}
