package rest

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

type exchangeKey struct{}

// exchange is an admitted request.
type exchange struct {
	who access.Principal
	w   http.ResponseWriter
	r   *http.Request
}

func exchangeOf(ctx context.Context) exchange { return ctx.Value(exchangeKey{}).(exchange) }

// admit checks the key first, so that a stranger's body is never read.
func (a *API) admit(route Route) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		who, err := a.authorize(r, route.Action)
		if err == nil {
			err = checkParameters(r)
		}
		if err == nil && ctx.Operation().RequestBody != nil && !route.Upload {
			err = bufferBody(w, r, cmp.Or(route.BodyBytes, maxBodyBytes))
		}
		if err != nil {
			a.refusalOf(r.Context(), err).write(w)
			return
		}
		next(huma.WithValue(ctx, exchangeKey{}, exchange{who, w, r}))
	}
}

func (a *API) identify(r *http.Request) (control.Key, error) {
	header := r.Header.Get("Authorization")
	if words := strings.Fields(header); len(words) >= 2 && strings.EqualFold(words[0], "Bearer") {
		return a.authenticate(r.Context(), strings.TrimSpace(strings.TrimPrefix(header, words[0])))
	}
	// Another scheme can be a proxy's own, in front of the dashboard.
	if cookie, err := r.Cookie(a.cookie); err == nil && a.sessions != nil {
		return a.resume(r, cookie)
	}
	return control.Key{}, problem.New(http.StatusUnauthorized, "Authorization", "send an API key, as the header Authorization: Bearer KEY")
}

func (a *API) authorize(r *http.Request, action access.Action) (access.Principal, error) {
	key, err := a.identify(r)
	if err != nil {
		return access.Principal{}, err
	}
	who := key.Principal()
	return who, access.Check(who, action, access.Resource{})
}

// checkParameters refuses what huma would drop or misread without a word.
func checkParameters(r *http.Request) error {
	if !utf8.ValidString(r.URL.Path) {
		return problem.New(http.StatusBadRequest, "path", "the path is not valid UTF-8")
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
