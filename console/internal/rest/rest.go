// Package rest is the HTTP plumbing under the console's handlers: routes and their OpenAPI
// description, keys and scopes, limits, problem documents and metrics.
package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"

	"waypost/internal/base/proxy"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	pb "waypost/proto"
)

const securityScheme = "key"

// Config describes an API.
type Config struct {
	Version      string
	Authenticate func(ctx context.Context, token string) (access.Principal, error)
	// Admits reports whether a principal who was let in still would be.
	Admits func(access.Principal) bool
	// KeyUsed, if set, hears of each request that a key or its session has opened.
	KeyUsed func(keyID string)
	// Proxies are believed about a caller's address, which they write in AddressHeader.
	Proxies       proxy.Trusted
	AddressHeader string
	// Origins are those of the pages that may call with a key, or "*" for all.
	Origins []string
	Budgets *budget.Budgets
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// API is a set of routes, and their http.Handler.
type API struct {
	mux             *http.ServeMux
	huma            huma.API
	authenticate    func(ctx context.Context, token string) (access.Principal, error)
	admits          func(access.Principal) bool
	keyUsed         func(keyID string)
	proxies         proxy.Trusted
	addressHeader   string
	shares          shares
	connections     *connections
	logger          *slog.Logger
	metrics         metrics
	resume          Resume // Nil without a dashboard.
	cookie          string
	foreign         map[string]Foreign // By pattern.
	origins         []string
	descriptionPath string
	// stopping is closed when the server begins to stop.
	stopping chan struct{}
}

// New makes an API without routes.
func New(config Config) *API {
	mux := http.NewServeMux()
	return &API{
		mux: mux, authenticate: config.Authenticate, logger: config.Logger, metrics: newMetrics(config.Metrics),
		origins: config.Origins, admits: config.Admits, shares: newShares(config.Budgets), connections: newConnections(), foreign: map[string]Foreign{},
		stopping: make(chan struct{}), proxies: config.Proxies, addressHeader: config.AddressHeader, keyUsed: config.KeyUsed,
		huma: humago.New(mux, huma.Config{
			OpenAPI: &huma.OpenAPI{
				OpenAPI: "3.1.0",
				Info:    &huma.Info{Title: "Waypost", Version: config.Version},
				Components: &huma.Components{
					SecuritySchemes: map[string]*huma.SecurityScheme{
						securityScheme: {Type: "http", Scheme: "bearer"},
						shareScheme:    {Type: "http", Scheme: "bearer", Description: "A share's token: the part of its url after the #."},
					},
				},
			},
			Formats:                      map[string]huma.Format{jsonType: bodyFormat, "json": bodyFormat},
			Transformers:                 []huma.Transformer{rewordValidation},
			RejectUnknownQueryParameters: true,
		}),
	}
}

// Route describes an operation.
type Route struct {
	Pattern     string // such as "GET /v1/links/{code}"
	ID, Summary string
	Action      access.Action // A key that may never do it is refused before its body is read.
	Status      int           // of a success; zero means 200, or 204 without a body
	Existing    bool          // A 201 route answers 200 if the thing was there already.
	// OptionalBody has an empty body count as {}.
	OptionalBody bool
	// BatchBytes is the limit of a body of Items. Upload leaves the body, of any type, to the handler.
	BatchBytes int64
	Upload     bool
	// Produces names the types that a Stream can have.
	Produces []string
	// Headers describes the fields that a handler with Produces may set in a success, by name.
	Headers map[string]string
	// StreamsJSON is the type of a Stream that is one JSON document.
	StreamsJSON reflect.Type
}

func (r Route) streams() bool { return len(r.Produces) > 0 || r.StreamsJSON != nil }

// Add serves a route.
func Add[In, Out any](a *API, route Route, handle Handler[In, Out]) {
	method, path, _ := strings.Cut(route.Pattern, " ")
	problemSchema := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Problem](), true, "")
	operation := huma.Operation{
		Method: method, Path: path, OperationID: route.ID, Summary: route.Summary, DefaultStatus: route.Status,
		Security: securityOf(route.Action),
		Responses: map[string]*huma.Response{"default": {
			Description: "A refusal or a failure", Content: map[string]*huma.MediaType{problemType: {Schema: problemSchema}},
		}},
		Middlewares: huma.Middlewares{a.admit(route)},
		// admit limits the body, and Body checks it.
		MaxBodyBytes: -1, BodyReadTimeout: -1, SkipValidateBody: true,
	}
	a.describeRaw(&operation, route)
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, exchangeOf(ctx).who, in)
		if err != nil {
			refused := a.refusalOf(ctx, err)
			return nil, huma.ErrorWithHeaders(refused, refused.header())
		}
		return out, nil
	})
	for _, parameter := range a.operation(method, path).Parameters {
		parameter.AllowEmptyValue = parameter.In == "query" // It counts as not given, as in a form.
	}
	if route.OptionalBody {
		a.operation(method, path).RequestBody.Required = false
	}
	if route.Existing {
		operation.Responses["200"] = new(*operation.Responses["201"])
		operation.Responses["200"].Description = "It was there already"
	}
}

// keyScopes names the least scope first. The links scope was split off write, which its routes were
// released with and still take.
func keyScopes(action access.Action) []map[string][]string {
	alternatives := []map[string][]string{{securityScheme: {access.ScopeName(action.Scope())}}}
	if action.Scope() == pb.Scope_SCOPE_LINKS {
		alternatives = append(alternatives, map[string][]string{securityScheme: {access.ScopeName(pb.Scope_SCOPE_WRITE)}})
	}
	return alternatives
}

// operation is the registered copy of a route's description.
func (a *API) operation(method, path string) *huma.Operation {
	item := a.huma.OpenAPI().Paths[path]
	return map[string]*huma.Operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete}[method]
}

// Publish serves the description of the routes added so far. It needs no key.
func (a *API) Publish(path string) error {
	// huma registers its own error types, which rewordValidation keeps from ever being sent.
	schemas := a.huma.OpenAPI().Components.Schemas.Map()
	delete(schemas, "ErrorModel")
	delete(schemas, "ErrorDetail")
	description, err := json.Marshal(a.huma.OpenAPI())
	if err != nil {
		return fmt.Errorf("describe the API: %w", err)
	}
	serve := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(description) // fails only if the caller has gone
	}
	a.descriptionPath = path
	a.mux.Handle("GET "+path, compressed(http.HandlerFunc(serve)))
	return nil
}
