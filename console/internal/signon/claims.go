package signon

import (
	"context"
	"errors"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// claims is what a provider says of a person.
type claims map[string]any

// claimsOf reads the ID token. Many providers tell the address or the groups only at their UserInfo endpoint.
func (c *Client) claimsOf(ctx context.Context, provider *oidc.Provider, token *oidc.IDToken, tokens *oauth2.Token) (claims, error) {
	var known, more claims
	if err := token.Claims(&known); err != nil {
		return nil, err
	}
	lacksEmail := known["email_verified"] == nil
	lacksGroups := len(c.grants) > 0 && known[c.config.GroupsClaim] == nil
	if !lacksEmail && !lacksGroups || provider.UserInfoEndpoint() == "" {
		return known, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, err
	}
	if info.Subject != token.Subject {
		return nil, errors.New("UserInfo names another subject than the ID token")
	}
	if err := info.Claims(&more); err != nil {
		return nil, err
	}
	if lacksEmail { // Both from one answer, or one address could borrow another's verification.
		known["email"] = more["email"]
		known["email_verified"] = more["email_verified"]
	}
	if lacksGroups {
		known[c.config.GroupsClaim] = more[c.config.GroupsClaim]
	}
	return known, nil
}

func (c claims) verifiedEmail() string {
	verified := c["email_verified"]
	if verified != true && verified != "true" { // Some providers send the word.
		return ""
	}
	email, _ := c["email"].(string)
	return email
}

// list reads a claim that is a list of texts, or one text.
func (c claims) list(name string) (texts []string) {
	values, isList := c[name].([]any)
	if !isList {
		values = []any{c[name]}
	}
	for _, value := range values {
		if text, isText := value.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}
