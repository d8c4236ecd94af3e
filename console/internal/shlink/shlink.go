// Package shlink serves Shlink's REST API over the console's service, so that its clients work unchanged.
// What Waypost cannot give or do is refused in Shlink's form, and never left out in silence.
package shlink

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
)

const (
	keyHeader = "X-Api-Key"
	// apiLevel is the release of Shlink whose API this follows. Clients choose their features by it.
	apiLevel = "4.6.0+waypost"
)

type server struct {
	api     *rest.API
	service *service.Service
}

// handler gives the document to answer with, or nil for none.
type handler func(*http.Request, access.Principal) (any, error)

// Add serves the API under /rest/. ready is what its health route reports.
func Add(api *rest.API, service *service.Service, ready func() error) {
	s := &server{api: api, service: service}
	for _, base := range []string{"/rest/v1", "/rest/v2", "/rest/v3"} { // Older clients ask for the same routes by a lower number.
		s.addRoutes(base)
		s.addOpen("GET "+base+"/health", health(ready))
	}
	s.addOpen("GET /rest/health", health(ready))
	s.addOpen("/rest/", func(_ http.ResponseWriter, r *http.Request, _ access.Principal) error {
		return noRoute(r)
	})
}

func noRoute(r *http.Request) error {
	return problem.NotFound("Shlink's API has no route %.16s %.128q here", r.Method, r.URL.Path)
}

func (s *server) addRoutes(base string) {
	add := func(method, path string, action access.Action, handle handler) {
		route := rest.Foreign{Pattern: method + " " + base + path, Identify: byHeader(action), Serve: serve(handle), Refuse: refuse}
		if method != http.MethodGet && method != http.MethodDelete {
			route.Body = rest.JSONBody
		}
		s.api.AddForeign(route)
	}
	add("GET", "/short-urls", access.Read, s.list)
	add("POST", "/short-urls", access.CreateLink, s.create)
	add("GET", "/short-urls/{path...}", access.Read, aboutLink(parts{"": s.get, rulesPart: s.getRules, visitsPart: noVisitRows}))
	add("PATCH", "/short-urls/{path...}", access.ChangeLink, aboutLink(parts{"": s.edit}))
	add("POST", "/short-urls/{path...}", access.ChangeLink, aboutLink(parts{rulesPart: s.setRules}))
	add("DELETE", "/short-urls/{path...}", access.ChangeLink, aboutLink(parts{"": s.delete, visitsPart: noVisitRows}))
	s.api.AddForeign(rest.Foreign{Pattern: "GET " + base + "/short-urls/shorten", Identify: byQuery, Serve: s.shorten, Refuse: refuseAsAsked})

	add("GET", "/tags", access.Read, s.listTags)
	add("GET", "/tags/stats", access.Read, s.listTagStats)
	add("PUT", "/tags", access.ChangeLink, s.renameTag)
	add("DELETE", "/tags", access.ChangeLink, s.deleteTags)

	add("GET", "/domains", access.Read, s.listDomains)
	add("PATCH", "/domains/redirects", access.Administer, s.editDomain)

	add("GET", "/visits", access.Read, s.visitTotals)
	for _, path := range []string{"/visits/orphan", "/visits/non-orphan", "/tags/{tag}/visits", "/domains/{domain}/visits"} {
		add("GET", path, access.Read, noVisitRows)
	}
	add("DELETE", "/visits/orphan", access.ChangeLink, noVisitRows)
	add("GET", "/mercure-info", access.Read, noMercure)
}

func (s *server) addOpen(pattern string, serve func(http.ResponseWriter, *http.Request, access.Principal) error) {
	s.api.AddForeign(rest.Foreign{Pattern: pattern, Serve: serve, Refuse: refuse})
}

func byHeader(action access.Action) func(*http.Request) (string, access.Action, error) {
	return func(r *http.Request) (string, access.Action, error) {
		key := r.Header.Get(keyHeader)
		if key == "" {
			return "", 0, problem.New(http.StatusUnauthorized, keyHeader, "send a Waypost API key in the header %s", keyHeader)
		}
		return key, action, nil
	}
}

func byQuery(r *http.Request) (string, access.Action, error) {
	key := cmp.Or(r.Form.Get("apiKey"), r.Header.Get(keyHeader))
	if key == "" {
		return "", 0, problem.New(http.StatusUnauthorized, "apiKey", "send a Waypost API key in the parameter apiKey")
	}
	return key, access.CreateLink, nil
}

func serve(handle handler) func(http.ResponseWriter, *http.Request, access.Principal) error {
	return func(w http.ResponseWriter, r *http.Request, who access.Principal) error {
		document, err := handle(r, who)
		if known, isKnown := errors.AsType[*failure](err); isKnown {
			known.write(w)
			return nil
		}
		switch {
		case err != nil:
			return err
		case document == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			writeJSON(w, http.StatusOK, "application/json", document)
		}
		return nil
	}
}

func writeJSON(w http.ResponseWriter, status int, contentType string, document any) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(document) // Never fails for texts, numbers and structs of them.
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(text.Bytes()) // fails only if the caller has gone
}

func health(ready func() error) func(http.ResponseWriter, *http.Request, access.Principal) error {
	return func(w http.ResponseWriter, _ *http.Request, _ access.Principal) error {
		status, word := http.StatusOK, "pass"
		if ready() != nil {
			status, word = http.StatusServiceUnavailable, "fail"
		}
		links := map[string]string{"about": "https://shlink.io", "project": "https://github.com/shlinkio/shlink"}
		writeJSON(w, status, "application/health+json", map[string]any{"status": word, "version": apiLevel, "links": links})
		return nil
	}
}
