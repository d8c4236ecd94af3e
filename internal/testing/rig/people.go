package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// Password is that of every person whom NewPerson adds.
const Password = "correct horse battery"

// Cookie is a session, as a Cookie header holds it. It is also a transport that sends it as the dashboard does.
type Cookie string

// Header is what the dashboard's requests carry.
func (c Cookie) Header() Header { return Header{"Cookie": string(c), "X-Waypost-Dashboard": "1"} }

// RoundTrip implements http.RoundTripper.
func (c Cookie) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range c.Header() {
		request.Header.Set(name, value)
	}
	return transport.RoundTrip(request)
}

// As is a client that calls with a session.
func (s *System) As(cookie Cookie) *client.Client {
	browser := s.Client("")
	browser.HTTP.Transport = cookie
	return browser
}

// Form holds the fields of a session's form.
type Form map[string]string

// Submit posts a form to a route under /session/, and gives the new session. A refusal is an *api.Problem.
func (s *System) Submit(ctx context.Context, cookie Cookie, route string, form Form) (Cookie, error) {
	body, err := json.Marshal(form)
	if err != nil {
		return "", err
	}
	response, err := Send(ctx, s.APIURL, Request{Method: http.MethodPost, Target: "/session/" + route, Header: cookie.Header(), Body: string(body)})
	if err != nil {
		return "", err
	}
	if response.Status != http.StatusNoContent {
		refusal := new(api.Problem)
		if err := json.Unmarshal([]byte(response.Body), refusal); err != nil {
			return "", fmt.Errorf("/session/%s answered %d: %s", route, response.Status, response.Body)
		}
		return "", refusal
	}
	return response.Cookie(), nil
}

// Cookie is the session that an answer sets.
func (r *Response) Cookie() Cookie {
	cookie, _, _ := strings.Cut(r.Header.Get("Set-Cookie"), ";")
	return Cookie(cookie)
}

// TokenIn reads the token of an invitation's or a reset's link.
func TokenIn(link string) string {
	_, token, _ := strings.Cut(link, "token=")
	return token
}

// Person is someone who has joined an owner, and is signed in.
type Person struct {
	*client.Client
	ID, MemberID, Email string
	Cookie              Cookie
}

// NewPerson has an admin invite someone, who joins with Password.
func (s *System) NewPerson(ctx context.Context, owner, email, role string) (*Person, error) {
	invited, err := s.Admin().Invite(ctx, owner, email, role)
	if err != nil {
		return nil, fmt.Errorf("invite %s: %w", email, err)
	}
	cookie, err := s.Submit(ctx, "", "join", Form{"token": TokenIn(invited.InviteURL), "password": Password})
	if err != nil {
		return nil, fmt.Errorf("join as %s: %w", email, err)
	}
	me, err := s.As(cookie).Me(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask who %s is: %w", email, err)
	}
	return &Person{Client: s.As(cookie), ID: me.Person.ID, MemberID: invited.ID, Email: email, Cookie: cookie}, nil
}
