package rest

import (
	"net/http"
	"slices"
	"strings"

	"waypost/internal/domain/api"
)

const (
	// preflight is the route label of a browser's question whether a page may make a call.
	preflight = "preflight"

	corsMethods = "GET, POST, PUT, PATCH, DELETE"
	// corsRequestHeaders must never have csrfHeader.
	corsRequestHeaders = "Authorization, X-Api-Key, Accept, Content-Type, If-Match, " + api.IdempotencyKeyHeader
	corsAnswerHeaders  = "ETag, Location, Retry-After, Content-Disposition, WWW-Authenticate, " + api.ReplayedHeader + ", " + api.WarningHeader
	corsSeconds        = "600"
)

// shareWithOrigin lets a listed origin's page read the answer. Such a page acts with a key alone: its
// cookies are dropped, and it is never allowed credentials. It reports whether the request is a preflight.
func (a *API) shareWithOrigin(w http.ResponseWriter, r *http.Request) (isPreflight bool) {
	if len(a.origins) == 0 || !a.takesKeys(r) {
		return false
	}
	w.Header().Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	listed := origin != "" && (slices.Contains(a.origins, origin) || slices.Contains(a.origins, "*"))
	// The dashboard's own origin can be on the list too. Only it can send csrfHeader.
	if !listed || r.Header.Get(csrfHeader) != "" {
		return false
	}
	r.Header.Del("Cookie")
	w.Header().Set("Access-Control-Allow-Origin", origin)
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		w.Header().Set("Access-Control-Expose-Headers", corsAnswerHeaders)
		return false
	}
	w.Header().Set("Access-Control-Allow-Methods", corsMethods)
	w.Header().Set("Access-Control-Allow-Headers", corsRequestHeaders)
	w.Header().Set("Access-Control-Max-Age", corsSeconds)
	return true
}

// takesKeys tells the APIs and their description from the dashboard's pages and session routes.
func (a *API) takesKeys(r *http.Request) bool {
	path := r.URL.Path
	if _, isForeign := a.foreign[r.Pattern]; isForeign || strings.HasPrefix(path, "/v1/") || path == a.descriptionPath {
		return true
	}
	// A preflight matches no pattern that names a method.
	for pattern := range a.foreign {
		if strings.HasSuffix(pattern, " "+path) {
			return true
		}
	}
	return false
}
