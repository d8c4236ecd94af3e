// Package signon asks an OpenID Connect provider who someone is, by the code flow with PKCE.
// It keeps nothing between the two halves of a sign-on, so any console can finish what another began.
package signon

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"waypost/console/internal/service"
	"waypost/internal/domain/problem"
)

const providerTimeout = 10 * time.Second

var errNotBegunHere = problem.Forbidden("this sign-on did not begin in this browser, or took too long: try again")

// Client is safe for concurrent use.
type Client struct {
	config Config
	grants []grant
	http   *http.Client
	logger *slog.Logger

	// The provider is discovered at the first sign-on, so that its outage never keeps Waypost from starting.
	provider    atomic.Pointer[oidc.Provider]
	discovering singleflight.Group
}

// New makes a client, without calling the provider.
func New(config Config, logger *slog.Logger) (*Client, error) {
	grants, err := parseGrants(config.Groups)
	if err != nil {
		return nil, err
	}
	return &Client{config: config, grants: grants, http: &http.Client{Timeout: providerTimeout}, logger: logger}, nil
}

// Flow is what the browser keeps while the person is at the provider.
type Flow struct {
	State, Nonce, Verifier string
	ReturnURL              string
}

// Begin gives the provider's page, from which the person comes back to returnURL.
func (c *Client) Begin(ctx context.Context, returnURL string) (page string, _ Flow, _ error) {
	provider, err := c.discover(ctx)
	if err != nil {
		return "", Flow{}, c.failed("could not be reached", err)
	}
	flow := Flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), ReturnURL: returnURL}
	page = c.oauth(provider, flow).AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier))
	return page, flow, nil
}

// Finish checks the query that the person has come back with, and says who they are.
func (c *Client) Finish(ctx context.Context, flow Flow, answer url.Values) (service.Identity, error) {
	if flow.State == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(flow.State)) != 1 {
		return service.Identity{}, errNotBegunHere
	}
	if refusal := answer.Get("error"); refusal != "" {
		return service.Identity{}, problem.Forbidden("the sign-on provider answered %.64q", refusal)
	}
	provider, err := c.discover(ctx)
	if err != nil {
		return service.Identity{}, c.failed("could not be reached", err)
	}
	ctx = oidc.ClientContext(ctx, c.http)
	tokens, err := c.oauth(provider, flow).Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(flow.Verifier))
	if err != nil {
		return service.Identity{}, c.failed("did not confirm the sign-on", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: c.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return service.Identity{}, c.failed("gave an ID token that is not valid", err)
	}
	if token.Nonce != flow.Nonce {
		return service.Identity{}, errNotBegunHere
	}
	claims, err := c.claimsOf(ctx, provider, token, tokens)
	if err != nil {
		return service.Identity{}, c.failed("did not describe the person", err)
	}
	return service.Identity{
		Issuer: c.config.Issuer, Subject: token.Subject, VerifiedEmail: claims.verifiedEmail(),
		Roles: rolesOf(claims.list(c.config.GroupsClaim), c.grants),
	}, nil
}

func (c *Client) discover(ctx context.Context) (*oidc.Provider, error) {
	if provider := c.provider.Load(); provider != nil {
		return provider, nil
	}
	_, err, _ := c.discovering.Do("", func() (any, error) {
		// Others can be waiting for this call, so it outlasts its caller.
		provider, err := oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), c.http), c.config.Issuer)
		c.provider.CompareAndSwap(nil, provider)
		return nil, err
	})
	return c.provider.Load(), err
}

func (c *Client) oauth(provider *oidc.Provider, flow Flow) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.config.ClientID, ClientSecret: c.config.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: flow.ReturnURL, Scopes: append([]string{oidc.ScopeOpenID}, c.config.Scopes...),
	}
}

// failed keeps the cause for the operator, since it can name hosts.
func (c *Client) failed(what string, cause error) error {
	c.logger.Warn("the sign-on provider "+what, "error", fmt.Sprintf("%.500v", cause))
	return problem.Unavailable("the sign-on provider %s; the server's log has the cause", what)
}
