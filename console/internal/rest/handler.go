package rest

import (
	"cmp"
	"net/http"
	"runtime/debug"
	"time"

	"waypost/internal/domain/problem"
)

const (
	maxHeadBytes = 32 << 10
	// unmatched is the route label of every request that no route takes.
	unmatched = "unmatched"
)

// ServeHTTP answers every request, with a problem document if no route does.
func (a *API) ServeHTTP(writer http.ResponseWriter, r *http.Request) {
	began, w := time.Now(), &recorder{ResponseWriter: writer}
	fallback, route := a.mux.Handler(r)
	r.Pattern = route // As the mux will, for the refusals that come before it.
	defer func() {
		a.metrics.observe(cmp.Or(route, unmatched), cmp.Or(w.status, http.StatusOK), time.Since(began))
	}()
	defer a.survivePanic(w, r)

	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	isPreflight := a.shareWithOrigin(w, r)
	switch {
	case isPreflight:
		route = preflight
		w.WriteHeader(http.StatusNoContent)
	case headBytes(r) > maxHeadBytes:
		a.refuse(w, r, newRefusal(problem.New(http.StatusRequestHeaderFieldsTooLarge, "", "the request's head is larger than the limit of 32 KiB")))
	case route == "":
		refuseUnrouted(w, r, fallback)
	default:
		a.mux.ServeHTTP(w, r)
	}
}

// survivePanic logs the route and not the request, which holds a key.
func (a *API) survivePanic(w *recorder, r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so.
		panic(cause)
	}
	a.metrics.panics.Inc()
	a.logger.Error("a handler panicked", "route", r.Pattern, "panic", cause, "stack", string(debug.Stack()))
	if w.status != 0 {
		panic(http.ErrAbortHandler) // Cut the connection, so that half an answer does not pass for a whole one.
	}
	a.refuse(w, r, newRefusal(problem.New(http.StatusInternalServerError, "", "Waypost failed on this request; its log has the cause")))
}

func headBytes(r *http.Request) int {
	size := len(r.Method) + len(r.RequestURI) + len(r.Proto) + len(r.Host) + len("  \r\nHost: \r\n\r\n")
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value) + len(": \r\n")
		}
	}
	return size
}

// refuseUnrouted asks the mux's own fallback which methods the path has, if any.
func refuseUnrouted(w http.ResponseWriter, r *http.Request, fallback http.Handler) {
	probe := headerProbe{}
	fallback.ServeHTTP(probe, r)
	cause := problem.NotFound("the API has no route %.128q: /openapi.json lists them all", r.URL.Path)
	if allowed := probe.Header().Get("Allow"); allowed != "" {
		w.Header().Set("Allow", allowed)
		cause = problem.New(http.StatusMethodNotAllowed, "", "this route takes %s, not %.16s", allowed, r.Method)
	}
	newRefusal(cause).write(w)
}

// headerProbe is a ResponseWriter that keeps only the header.
type headerProbe http.Header

func (p headerProbe) Header() http.Header          { return http.Header(p) }
func (headerProbe) Write(data []byte) (int, error) { return len(data), nil }
func (headerProbe) WriteHeader(int)                {}

// recorder notes an answer's status.
type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController reach the connection.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
