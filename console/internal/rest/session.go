package rest

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
)

const (
	sessionLife = 14 * 24 * time.Hour
	// csrfHeader cannot be sent by another origin's page, since the API allows none to ask for it.
	// SameSite alone would trust a sibling subdomain, and another port.
	csrfHeader = "X-Waypost-Dashboard"
	// keyIDHeader names the key that a tab shows as signed in. Tabs share the cookie, so another can have replaced it.
	keyIDHeader = "X-Waypost-Key-Id"
)

// Sessions exchanges keys for cookies, and back.
type Sessions interface {
	Tag() string
	Session(keyID string, until time.Time) string
	Resume(session string) (access.Principal, error)
}

func (a *API) resume(r *http.Request, cookie *http.Cookie) (access.Principal, error) {
	if err := checkOwnPage(r); err != nil {
		return access.Principal{}, err
	}
	who, err := a.sessions.Resume(cookie.Value)
	if err != nil {
		return access.Principal{}, err
	}
	if expected := r.Header.Get(keyIDHeader); expected != "" && expected != who.ID() {
		return access.Principal{}, problem.New(http.StatusUnauthorized, "", "this browser has since signed in with another key")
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

// AddDashboard serves the dashboard's files, and /session, which only they use.
func (a *API) AddDashboard(sessions Sessions, files http.Handler) {
	// Cookies ignore ports, so two systems on one host need two names.
	a.cookie = "waypost_" + sessions.Tag()
	a.sessions = sessions
	a.mux.Handle("GET /{$}", compressed(files))
	a.mux.Handle("GET /app/{file}", compressed(files))
	a.mux.HandleFunc("GET /session", func(w http.ResponseWriter, r *http.Request) {
		_, err := a.authorize(r, access.Read)
		if refusal := problem.As(err); refusal != nil && refusal.Status != http.StatusUnauthorized {
			newRefusal(refusal).write(w)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_ = json.NewEncoder(w).Encode(map[string]bool{"signed_in": err == nil})
	})
	a.mux.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Cookie") // A session cannot prolong itself.
		who, err := a.authorize(r, access.Read)
		a.setSession(w, r, sessions.Session(who.KeyID, time.Now().Add(sessionLife)), sessionLife, err)
	})
	a.mux.HandleFunc("DELETE /session", func(w http.ResponseWriter, r *http.Request) {
		a.setSession(w, r, "", -time.Second, checkOwnPage(r))
	})
}

func (a *API) setSession(w http.ResponseWriter, r *http.Request, session string, life time.Duration, err error) {
	if err != nil {
		a.refusalOf(r.Context(), err).write(w)
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: a.cookie, Value: session, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Origin tells of HTTPS that a proxy has ended.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
	w.WriteHeader(http.StatusNoContent)
}
