package rest

import (
	"bytes"
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
)

// maxFormBytes is small, since a form is read before its sender is known.
const maxFormBytes = freeBytes

// BodyKind says how the body of a Foreign route is read.
type BodyKind int

// The kinds of body. The zero value leaves it unread.
const (
	// JSONBody is read once the key is checked, and is then in the request's Body.
	JSONBody BodyKind = iota + 1
	// FormBody is read first, since it can hold the key. It can be URL-encoded or multipart.
	FormBody
)

// Foreign is a route of another product's API. It is admitted, limited and counted like our own, but
// words its own answers, takes no cookie, and stays out of the API's description.
//
// The request's Form holds the body's fields, if any, and after them the query's. It can hold a key,
// so neither it nor the URL belongs in an error.
type Foreign struct {
	// Pattern is an http.ServeMux's, and the route's label in metrics.
	Pattern string
	Body    BodyKind
	// Identify finds the request's key, and what it asks to do. Without it the route is open to all.
	Identify func(*http.Request) (token string, action access.Action, err error)
	// Serve answers in one Write, or writes nothing and returns an error for Refuse.
	Serve func(w http.ResponseWriter, r *http.Request, who access.Principal) error
	// Refuse words every refusal and failure. Retry-After is set already. Form can be nil or incomplete.
	Refuse func(w http.ResponseWriter, r *http.Request, cause *problem.Error)
}

// AddForeign serves a route of another product's API.
func (a *API) AddForeign(route Foreign) {
	a.foreign[route.Pattern] = route
	a.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		who, action, err := a.admitForeign(w, r, route)
		if err == nil && route.Identify == nil {
			err = route.Serve(w, r, who)
		}
		if err != nil {
			a.refuse(w, r, a.refusalOf(r.Context(), err))
			return
		}
		if route.Identify != nil {
			a.serveAdmitted(w, r, who, action, func(ctx context.Context) error { return a.serveForeign(ctx, route, action) })
		}
	})
}

func (a *API) admitForeign(w http.ResponseWriter, r *http.Request, route Foreign) (access.Principal, access.Action, error) {
	if route.Body != 0 && r.ContentLength != 0 {
		w.Header().Set("Connection", "close") // See serveInTurn.
	}
	err := parseForm(w, r, route.Body == FormBody)
	if err != nil || route.Identify == nil {
		return access.Principal{}, 0, err
	}
	token, action, err := route.Identify(r)
	if err != nil {
		return access.Principal{}, 0, err
	}
	who, err := a.authenticate(r.Context(), token)
	if err != nil {
		return access.Principal{}, 0, err
	}
	if err := a.permit(who, action); err != nil {
		return access.Principal{}, 0, err
	}
	a.connections.claim(r.Context(), who.Account())
	return who, action, checkPath(r)
}

func (a *API) serveForeign(ctx context.Context, route Foreign, action access.Action) error {
	e := exchangeOf(ctx)
	slots := 1
	if action == access.Read { // The method does not tell: these APIs create with GET and read with POST.
		slots = readSlots
	}
	leave, err := a.takeTurn(ctx, slots)
	if err != nil {
		return err
	}
	defer leave()
	if route.Body == JSONBody {
		if err := a.readBody(ctx, Route{}); err != nil {
			return err
		}
	}
	r := e.r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(e.body))
	answer := &heldAnswer{ResponseWriter: e.w, api: a, r: r, reads: action == access.Read}
	if err := route.Serve(answer, r, e.who); err != nil {
		return err
	}
	answer.sendStatus()
	return nil
}

// parseForm fills r.Form. Its errors quote nothing, since any part can be a key.
func parseForm(w http.ResponseWriter, r *http.Request, withBody bool) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	r.Form, r.PostForm = query, url.Values{}
	if err != nil {
		return problem.New(http.StatusBadRequest, "query", "the query string is malformed: each %% and ; in a value must be percent-encoded")
	}
	if !withBody || r.ContentLength == 0 {
		return nil
	}
	fields, err := readFields(w, r)
	for name, values := range fields {
		r.Form[name] = append(values, r.Form[name]...)
	}
	return err
}

func readFields(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	source := &bodyReader{ctx: r.Context(), w: w, body: r.Body, left: readTimeout}
	body, err := io.ReadAll(io.LimitReader(source, maxFormBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxFormBytes {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "body", "the body is larger than the limit of %d KiB", maxFormBytes>>10)
	}
	malformed := problem.New(http.StatusBadRequest, "body", "the body is not a well-formed form")
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // Any other type counts as URL-encoded.
	if kind == "multipart/form-data" {
		form, err := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]).ReadForm(maxFormBytes) // All in memory.
		if err != nil {
			return nil, malformed
		}
		return form.Value, nil
	}
	fields, err := url.ParseQuery(string(body))
	if err != nil {
		return fields, malformed
	}
	return fields, nil
}

// refuse writes a refusal in the form of the API that the request's route belongs to.
func (a *API) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) {
	route, isForeign := a.foreign[r.Pattern]
	if !isForeign {
		refused.write(w)
		return
	}
	if wait := refused.header().Get("Retry-After"); wait != "" {
		w.Header().Set("Retry-After", wait)
	}
	route.Refuse(w, r, &problem.Error{Status: refused.Status, Field: refused.Field, Message: refused.Detail, RetryAfter: refused.retryAfter})
}
