package console

import (
	"context"
	"net/http"
	"time"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/problem"
)

// sessionForm has the fields of every form that signs someone in. Each route reads its own.
type sessionForm struct {
	Email           string `json:"email,omitempty"`
	Password        string `json:"password,omitempty"`
	CurrentPassword string `json:"current_password,omitempty"`
	// Token is an invitation's, or a reset's.
	Token string `json:"token,omitempty"`
	Owner string `json:"owner,omitempty"`
}

func (f sessionForm) attempt(b rest.Browser) service.Attempt {
	return service.Attempt{From: b.Network(), Password: f.Password}
}

// sessionState tells the dashboard whether to ask for a sign-in, and which kinds to offer.
type sessionState struct {
	SignedIn  bool `json:"signed_in"`
	Passwords bool `json:"passwords"`
	SignOn    bool `json:"sign_on"`
	// People is false until the first has joined. Until then only a key can sign in.
	People bool `json:"people"`
	// Failure says why the sign-on that has just ended failed.
	Failure string `json:"failure,omitempty"`
}

func (c *Console) addSessionRoutes() {
	c.api.AddSessionRoute("GET /session", c.describeSession)
	c.api.AddSessionRoute("POST /session", c.signInWithKey)
	c.api.AddSessionRoute("DELETE /session", c.signOut)
	c.api.AddSessionRoute("POST /session/invitation", c.describeInvitation)
	c.addSessionForm("POST /session/sign-in", c.signInWithPassword)
	c.addSessionForm("POST /session/join", c.join)
	c.addSessionForm("POST /session/reset", c.useReset)
	c.addSessionForm("POST /session/password", c.changePassword)
	c.addSessionForm("POST /session/owner", c.switchOwner)
}

// addSessionForm serves a form whose result is a session.
func (c *Console) addSessionForm(pattern string, submit func(context.Context, rest.Browser, sessionForm) (service.Session, error)) {
	c.api.AddSessionRoute(pattern, func(ctx context.Context, b rest.Browser) error {
		form, err := rest.ReadForm[sessionForm](ctx, b)
		if err != nil {
			return err
		}
		session, err := submit(ctx, b, form)
		if err != nil {
			return err
		}
		keep(b, session)
		return nil
	})
}

func keep(b rest.Browser, session service.Session) {
	b.SetSession(session.Token, session.Until)
	b.W.WriteHeader(http.StatusNoContent)
}

func (c *Console) describeSession(_ context.Context, b rest.Browser) error {
	_, err := b.Who()
	if err != nil && problem.Status(err) != http.StatusUnauthorized {
		return err
	}
	b.Answer(sessionState{
		SignedIn: err == nil, Passwords: !c.config.NoPasswords, SignOn: c.signOn != nil, People: c.config.Control.HasPeople(),
		Failure: rest.Recall[string](b, failureMemo),
	})
	return nil
}

func (c *Console) signInWithKey(_ context.Context, b rest.Browser) error {
	b.R.Header.Del("Cookie") // A session cannot prolong itself.
	who, err := b.Who()
	if err != nil {
		return err
	}
	keep(b, c.service.BeginSession(who))
	return nil
}

// signOut drops the cookie even if the server cannot end the session, since the computer can be a shared one.
func (c *Console) signOut(ctx context.Context, b rest.Browser) error {
	if err := b.CheckOwnPage(); err != nil {
		return err
	}
	b.SetSession("", time.Time{})
	who, err := b.Session()
	if err == nil {
		err = c.service.SignOut(ctx, who)
	}
	if err != nil && problem.Status(err) != http.StatusUnauthorized {
		return err
	}
	b.W.WriteHeader(http.StatusNoContent)
	return nil
}

func (c *Console) describeInvitation(ctx context.Context, b rest.Browser) error {
	form, err := rest.ReadForm[sessionForm](ctx, b)
	if err != nil {
		return err
	}
	invitation, err := c.service.Invitation(ctx, form.Token)
	if err != nil {
		return err
	}
	b.Answer(invitation)
	return nil
}

func (c *Console) signInWithPassword(ctx context.Context, b rest.Browser, form sessionForm) (service.Session, error) {
	return c.service.SignIn(ctx, form.Email, form.attempt(b))
}

// join accepts an invitation with a password, or without one as the person who is signed in.
func (c *Console) join(ctx context.Context, b rest.Browser, form sessionForm) (service.Session, error) {
	if form.Password != "" {
		return c.service.JoinWithPassword(ctx, form.Token, form.attempt(b))
	}
	who, err := b.Who()
	if err != nil {
		return service.Session{}, err
	}
	return c.service.JoinAs(ctx, who, form.Token)
}

func (c *Console) useReset(ctx context.Context, b rest.Browser, form sessionForm) (service.Session, error) {
	return c.service.UseReset(ctx, form.Token, form.attempt(b))
}

func (c *Console) changePassword(ctx context.Context, b rest.Browser, form sessionForm) (service.Session, error) {
	who, err := b.Who()
	if err != nil {
		return service.Session{}, err
	}
	return c.service.ChangePassword(ctx, who, form.CurrentPassword, form.attempt(b))
}

func (c *Console) switchOwner(_ context.Context, b rest.Browser, form sessionForm) (service.Session, error) {
	who, err := b.Who()
	if err != nil {
		return service.Session{}, err
	}
	return c.service.SwitchOwner(who, form.Owner)
}
