package shlink

import (
	"context"
	"net/http"
	"slices"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

type domain struct {
	Domain    string    `json:"domain"`
	IsDefault bool      `json:"isDefault"`
	Redirects redirects `json:"redirects"`
}

// redirects has two addresses for what is not found, where Waypost has one.
type redirects struct {
	BaseURL         *string `json:"baseUrlRedirect"`
	Regular404      *string `json:"regular404Redirect"`
	InvalidShortURL *string `json:"invalidShortUrlRedirect"`
}

func redirectsOf(d api.Domain) redirects {
	return redirects{BaseURL: unlessEmpty(d.RootURL), Regular404: unlessEmpty(d.NotFoundURL), InvalidShortURL: unlessEmpty(d.NotFoundURL)}
}

func (s *server) listDomains(r *http.Request, who access.Principal) (any, error) {
	if err := queryOf(r).check(); err != nil {
		return nil, err
	}
	list, err := s.service.Domains(r.Context(), who)
	defaultHost := s.defaultHost(r.Context(), who)
	domains := make([]domain, len(list.Domains))
	for i, d := range list.Domains {
		domains[i] = domain{Domain: d.Host, IsDefault: d.Host == defaultHost, Redirects: redirectsOf(d)}
	}
	// No domain falls back on another's redirects.
	return map[string]any{"domains": map[string]any{"data": domains, "defaultRedirects": redirects{}}}, err
}

type redirectsBody struct {
	Domain          string `json:"domain"`
	BaseURL         string `json:"baseUrlRedirect,omitempty"`
	Regular404      string `json:"regular404Redirect,omitempty"`
	InvalidShortURL string `json:"invalidShortUrlRedirect,omitempty"`
}

func (s *server) editDomain(r *http.Request, who access.Principal) (any, error) {
	body, err := readBody[redirectsBody](r)
	if err != nil {
		return nil, err
	}
	current, err := s.findDomain(r.Context(), who, body.Value.Domain)
	if err != nil {
		return nil, err
	}
	settings, fields, err := domainEdit(body, current)
	if err != nil || len(fields) == 0 {
		return redirectsOf(current), err
	}
	edited, err := s.service.EditDomain(r.Context(), who, api.HostParams{Host: current.Host}, settings, fields)
	return redirectsOf(edited), err
}

func (s *server) findDomain(ctx context.Context, who access.Principal, host string) (api.Domain, error) {
	missing := newFailure(http.StatusNotFound, "domain-not-found", map[string]any{"authority": host},
		"the domain %.128q is not registered: add it with POST /v1/domains", host)
	identity, err := s.service.Domain(ctx, host)
	if host == "" || err != nil {
		return api.Domain{}, missing
	}
	list, err := s.service.Domains(ctx, who)
	if err != nil {
		return api.Domain{}, err
	}
	for _, d := range list.Domains {
		if d.Host == s.service.HostOf(identity) {
			return d, nil
		}
	}
	return api.Domain{}, missing
}

func domainEdit(body parse.Object[redirectsBody], current api.Domain) (settings api.DomainSettings, fields []string, err error) {
	given := slices.Concat(body.Set, body.Null)
	regular, invalid := current.NotFoundURL, current.NotFoundURL
	if slices.Contains(given, "regular404Redirect") {
		regular = body.Value.Regular404
	}
	if slices.Contains(given, "invalidShortUrlRedirect") {
		invalid = body.Value.InvalidShortURL
	}
	if regular != invalid {
		return settings, nil, problem.Invalid("regular404Redirect",
			"regular404Redirect and invalidShortUrlRedirect are one setting in Waypost: give both the same value")
	}
	if slices.Contains(given, "regular404Redirect") {
		settings.NotFoundURL, fields = &regular, append(fields, "not_found_url")
	}
	if slices.Contains(given, "baseUrlRedirect") {
		settings.RootURL, fields = &body.Value.BaseURL, append(fields, "root_url")
	}
	return settings, fields, nil
}
