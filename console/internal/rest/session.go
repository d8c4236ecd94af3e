package rest

import (
	"context"
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
)

const (
	// csrfHeader cannot be sent by another origin's page, since no preflight allows it.
	// SameSite alone would trust a sibling subdomain, and another port.
	csrfHeader = "X-Waypost-Dashboard"
	// principalHeader names the key or the person that a tab shows as signed in, and ownerHeader the owner.
	// Tabs share the cookie, so another can have replaced it.
	principalHeader = "X-Waypost-Key-Id"
	ownerHeader     = "X-Waypost-Owner"
)

// Resume finds who acts with a session's token.
type Resume func(ctx context.Context, token string) (access.Principal, error)

func (a *API) resumeSession(r *http.Request, cookie *http.Cookie) (access.Principal, error) {
	if err := checkOwnPage(r); err != nil {
		return access.Principal{}, err
	}
	who, err := a.resume(r.Context(), cookie.Value)
	if err != nil {
		return access.Principal{}, err
	}
	if expected := r.Header.Get(principalHeader); expected != "" && expected != who.ID() {
		return access.Principal{}, problem.New(http.StatusUnauthorized, "", "this browser has since signed in with another key, or as someone else")
	}
	if expected := r.Header.Get(ownerHeader); expected != "" && expected != who.Owner {
		return access.Principal{}, problem.New(http.StatusUnauthorized, "", "this browser has since switched to another owner")
	}
	return who, nil
}

func checkOwnPage(r *http.Request) error {
	site := r.Header.Get("Sec-Fetch-Site")
	fromElsewhere := site != "" && site != "same-origin" && site != "none"
	unmarkedChange := r.Method != http.MethodGet && r.Header.Get(csrfHeader) == ""
	if fromElsewhere || unmarkedChange {
		return problem.Forbidden("a session works only from the dashboard's own pages: send an API key instead")
	}
	return nil
}

// AddDashboard serves the dashboard's files, and has the API accept its sessions. tag names this system.
func (a *API) AddDashboard(tag string, resume Resume, files http.Handler) {
	// Cookies ignore ports, so two systems on one host need two names.
	a.cookie = "waypost_" + tag
	a.resume = resume
	a.mux.Handle("GET /{$}", compressed(files))
	a.mux.Handle("GET /app/{file}", compressed(files))
}
