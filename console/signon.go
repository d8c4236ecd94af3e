package console

import (
	"context"
	"net/http"
	"strings"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/console/internal/signon"
)

// SignOn describes the OpenID Connect provider, if there is one.
type SignOn = signon.Config

// returnPath is what the provider must allow as this client's redirect URI.
const returnPath = "/session/sign-on/return"

// The names of what the browser remembers.
const (
	pendingMemo = "sign_on"
	failureMemo = "failure"
)

// pendingSignOn is a sign-on that is under way.
type pendingSignOn struct {
	signon.Flow
	Invitation string
}

func (c *Console) addSignOnRoutes() (err error) {
	if c.config.SignOn.Issuer == "" {
		return nil
	}
	c.signOn, err = signon.New(c.config.SignOn, c.config.Logger)
	c.api.AddSessionRoute("POST /session/sign-on", c.beginSignOn)
	c.api.AddSessionRoute("GET "+returnPath, c.returnFromSignOn)
	return err
}

func (c *Console) beginSignOn(ctx context.Context, b rest.Browser) error {
	form, err := rest.ReadForm[sessionForm](ctx, b)
	if err != nil {
		return err
	}
	if err := c.service.CountAttempt(b.Network()); err != nil {
		return err
	}
	page, flow, err := c.signOn.Begin(ctx, b.ConsoleURL()+returnPath)
	if err != nil {
		return err
	}
	b.Remember(pendingMemo, pendingSignOn{Flow: flow, Invitation: form.Token})
	b.Answer(map[string]string{"url": page})
	return nil
}

// returnFromSignOn sends the person on to the dashboard, which shows a failure.
func (c *Console) returnFromSignOn(ctx context.Context, b rest.Browser) error {
	pending := rest.Recall[pendingSignOn](b, pendingMemo)
	b.HTTPS = b.HTTPS || strings.HasPrefix(pending.ReturnURL, "https://")
	session, err := c.finishSignOn(ctx, b, pending)
	if err != nil {
		b.Remember(failureMemo, c.api.Problem(ctx, err).Detail)
	} else {
		b.SetSession(session.Token, session.Until)
	}
	http.Redirect(b.W, b.R, "/#/", http.StatusSeeOther)
	return nil
}

func (c *Console) finishSignOn(ctx context.Context, b rest.Browser, pending pendingSignOn) (service.Session, error) {
	if err := c.service.CountAttempt(b.Network()); err != nil {
		return service.Session{}, err
	}
	identity, err := c.signOn.Finish(ctx, pending.Flow, b.R.URL.Query())
	if err != nil {
		return service.Session{}, err
	}
	return c.service.SignOn(ctx, identity, pending.Invitation)
}
