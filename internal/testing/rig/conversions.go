package rig

import (
	"context"
	"fmt"
	"net/url"

	"waypost/internal/domain/clicktoken"
)

// ClickForToken visits a link as a person, and gives the token in the redirect.
func (s *System) ClickForToken(ctx context.Context, code string, header Header) (string, error) {
	response, err := s.Visit(ctx, Request{Target: "/" + code, Header: header})
	if err != nil {
		return "", err
	}
	location, err := url.Parse(response.Location())
	if err != nil || !location.Query().Has(clicktoken.Parameter) {
		return "", fmt.Errorf("/%s answered %d %q, without a token", code, response.Status, response.Location())
	}
	return location.Query().Get(clicktoken.Parameter), nil
}
