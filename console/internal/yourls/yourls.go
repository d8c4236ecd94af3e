// Package yourls serves YOURLS's API over the console's service, so that its clients work unchanged.
// It only translates: permissions, budgets and history are those of our own API.
package yourls

import (
	"context"
	"net/http"
	"net/url"
	"unicode/utf8"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// followedVersion is the release of YOURLS whose answers these follow.
const followedVersion = "1.10.4"

// backend is what this API needs of the service.
type backend interface {
	Create(context.Context, access.Principal, service.NewLink) (service.Changed, error)
	Link(context.Context, access.Principal, api.LinkParams) (api.Link, error)
	Links(context.Context, access.Principal, api.ListParams) (api.LinkPage, error)
	CountLinks(context.Context, access.Principal) (uint64, error)
	LinkStats(context.Context, access.Principal, api.LinkStatsParams) (api.Stats, error)
	AllStats(context.Context, access.Principal, api.AllStatsParams) (api.Stats, error)
}

// call is a request that has been admitted.
type call struct {
	service backend
	who     access.Principal
	form    url.Values
}

// Add serves the API at /yourls-api.php.
func Add(routes *rest.API, s *service.Service) {
	serve := func(w http.ResponseWriter, r *http.Request, who access.Principal) error {
		result, err := call{service: s, who: who, form: r.Form}.do(r.Context())
		if err != nil {
			return err
		}
		result.write(w, r.Form)
		return nil
	}
	for _, pattern := range []string{"GET /yourls-api.php", "POST /yourls-api.php"} {
		routes.AddForeign(rest.Foreign{Pattern: pattern, Body: rest.FormBody, Identify: identify, Serve: serve, Refuse: refuse})
	}
}

func identify(r *http.Request) (token string, action access.Action, err error) {
	const advice = "send a Waypost API key as signature"
	token = r.Form.Get("signature")
	switch {
	case token == "" && (r.Form.Has("username") || r.Form.Has("password")):
		return "", 0, problem.Forbidden("username and password are not supported: %s", advice)
	case token == "":
		return "", 0, problem.Forbidden("signature is missing: %s", advice)
	case r.Form.Has("timestamp"):
		return "", 0, problem.Forbidden("a timed signature is not supported, since keys are stored only as hashes: %s, without timestamp", advice)
	case r.Form.Get("action") == "shorturl":
		return token, access.CreateLink, nil
	}
	return token, access.Read, nil
}

func (c call) do(ctx context.Context) (answer, error) {
	if c.form.Get("format") == "jsonp" {
		return answer{}, problem.Invalid("format", "format jsonp is not supported: use json, from an origin in the server's --cors-origins")
	}
	for _, name := range []string{"url", "keyword", "title", "shorturl"} {
		if !utf8.ValidString(c.form.Get(name)) {
			return answer{}, problem.Invalid(name, "%s is not valid UTF-8", name)
		}
	}
	switch c.form.Get("action") {
	case "shorturl":
		return c.shorten(ctx)
	case "expand":
		return c.expand(ctx)
	case "url-stats":
		return c.linkStats(ctx)
	case "stats":
		return c.stats(ctx)
	case "db-stats":
		return c.dbStats(ctx)
	case "version":
		return c.version()
	}
	return answer{}, problem.Invalid("action", "action must be shorturl, expand, url-stats, stats, db-stats or version")
}

func (c call) version() (answer, error) {
	if c.form.Get("db") == "1" {
		return answer{}, problem.Invalid("db", "db=1 is not supported: Waypost has no YOURLS database, and so no db_version")
	}
	return answer{status: http.StatusOK, fields: object{{"version", followedVersion}}, simple: followedVersion}, nil
}
