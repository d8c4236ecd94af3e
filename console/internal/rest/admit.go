package rest

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

type exchangeKey struct{}

// exchange is an admitted request.
type exchange struct {
	who access.Principal
	w   http.ResponseWriter
	r   *http.Request
	// body is a JSON body, and releaseBody gives back its memory.
	body        []byte
	releaseBody func()
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// admit checks the key first, so that a stranger's body is never read.
func (a *API) admit(route Route) func(huma.Context, func(huma.Context)) {
	return func(request huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(request)
		who, err := a.authorize(r, route.Action)
		if err == nil {
			a.connections.claim(r.Context(), who.Account())
			err = checkParameters(r)
		}
		if err != nil {
			a.refusalOf(r.Context(), err).write(w)
			return
		}
		a.serveAdmitted(w, r, who, route.Action, func(ctx context.Context) error {
			return a.serveInTurn(ctx, route, request.Operation(), next)
		})
	}
}

// serveAdmitted calls serve with a context that holds the exchange, and ends if the principal loses their access.
func (a *API) serveAdmitted(w http.ResponseWriter, r *http.Request, who access.Principal, action access.Action, serve func(context.Context) error) {
	e := &exchange{who: who, w: w, r: r, releaseBody: func() {}}
	defer func() { e.releaseBody() }()
	ctx := context.WithValue(giveway.For(r.Context(), who.Account()), exchangeKey{}, e)
	// These can end their own access, and must still say that they did.
	if !action.TakesAway() && action != access.Administer && action != access.ManagePeople {
		var stop context.CancelFunc
		ctx, stop = a.whileAdmitted(ctx, who)
		defer stop()
	}
	if err := serve(ctx); err != nil {
		a.refuse(w, r, a.refusalOf(ctx, err))
	}
	// Waiting can have used up the time for what is still buffered.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// serveInTurn waits for the owner's share of the server, reads the body and calls next.
func (a *API) serveInTurn(ctx context.Context, route Route, operation *huma.Operation, next func(huma.Context)) error {
	e := exchangeOf(ctx)
	if operation.RequestBody != nil {
		// Until the body is read. Otherwise net/http would wait for the rest of it before it sent a refusal.
		e.w.Header().Set("Connection", "close")
	}
	if e.who.Share != nil {
		leave, err := enter(ctx, a.shares.readers, e.who.Share.ID, 1)
		if err != nil {
			return err
		}
		defer leave()
	}
	// A leaked key can take its owner's whole share, which must not keep it from being revoked.
	if !route.Action.TakesAway() {
		slots := 1
		if e.r.Method == http.MethodGet && !route.streams() {
			slots = readSlots
		}
		leave, err := a.takeTurn(ctx, slots)
		if err != nil {
			return err
		}
		defer leave()
	}
	if operation.RequestBody != nil && !route.Upload {
		if err := a.readBody(ctx, route); err != nil {
			return err
		}
		// The body is JSON whatever its stated type: `curl -d` calls it a form. That is safe, since
		// a key and a session both need a header that no other site's form can send.
		e.r.Header.Set("Content-Type", jsonType)
	}
	r := e.r.WithContext(ctx)
	if route.streams() {
		next(humago.NewContext(operation, r, e.w))
		return nil
	}
	answer := &heldAnswer{ResponseWriter: e.w, api: a, r: r, reads: r.Method == http.MethodGet}
	next(humago.NewContext(operation, r, answer))
	answer.sendStatus()
	return nil
}

func (a *API) identify(r *http.Request) (access.Principal, error) {
	header := r.Header.Get("Authorization")
	if words := strings.Fields(header); len(words) >= 2 && strings.EqualFold(words[0], "Bearer") {
		return a.authenticate(r.Context(), strings.TrimSpace(strings.TrimPrefix(header, words[0])))
	}
	// Another scheme can be a proxy's own, in front of the dashboard.
	if cookie, err := r.Cookie(a.cookie); err == nil && a.resume != nil {
		return a.resumeSession(r, cookie)
	}
	return access.Principal{}, problem.New(http.StatusUnauthorized, "Authorization", "send an API key, as the header Authorization: Bearer KEY")
}

func (a *API) authorize(r *http.Request, action access.Action) (access.Principal, error) {
	who, err := a.identify(r)
	if err != nil {
		return access.Principal{}, err
	}
	return who, a.permit(who, action)
}

func (a *API) permit(who access.Principal, action access.Action) error {
	if a.keyUsed != nil && who.KeyID != "" {
		a.keyUsed(who.KeyID)
	}
	return access.Check(who, action, access.Resource{})
}

func checkPath(r *http.Request) error {
	if !utf8.ValidString(r.URL.Path) {
		return problem.New(http.StatusBadRequest, "path", "the path is not valid UTF-8")
	}
	return nil
}

// checkParameters refuses what huma would drop or misread without a word.
func checkParameters(r *http.Request) error {
	if err := checkPath(r); err != nil {
		return err
	}
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return problem.New(http.StatusBadRequest, "query", "the query string is malformed: %v", err)
	}
	if tags := r.Header.Values("If-Match"); len(tags) > 1 {
		r.Header.Set("If-Match", strings.Join(tags, ","))
	}
	for _, name := range []string{"If-Match", api.IdempotencyKeyHeader} {
		if values := r.Header.Values(name); len(values) > 0 {
			if values[0] == "" {
				// Likely a script's unset variable. Going on would drop the guard that it asked for.
				return problem.New(http.StatusBadRequest, name, "%s is empty", name)
			}
			if err := checkValues(name, values); err != nil {
				return err
			}
		}
	}
	for name, values := range parameters {
		if err := checkValues(name, values); err != nil {
			return err
		}
	}
	return nil
}

func checkValues(name string, values []string) error {
	if len(values) > 1 {
		return problem.Invalid(name, "%s is given more than once", name)
	}
	if !utf8.ValidString(values[0]) {
		return problem.Invalid(name, "%s is not valid UTF-8", name)
	}
	return nil
}
