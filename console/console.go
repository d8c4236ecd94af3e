// Package console is the owners' REST API and dashboard. It checks keys and scopes and reads views, but holds no
// rules about links: every change goes as a command to the writer that decides it.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/console/internal/dashboard"
	"waypost/console/internal/live"
	"waypost/console/internal/rest"
	"waypost/internal/domain/policy"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/status"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
)

// Config describes a console. The caller runs View and Control.
type Config struct {
	Listener net.Listener
	Mesh     *mesh.Mesh
	View     *linkview.View
	Control  *controlview.View
	// Lists can be nil.
	Lists *policy.Policy
	// BaseURL is what short URLs of the default domain begin with.
	BaseURL, Version string
	// Notice, if set, is shown on every page of the dashboard.
	Notice  string
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Console serves the API.
type Console struct {
	listener  net.Listener
	mesh      *mesh.Mesh
	view      *linkview.View
	control   *controlview.View
	base      *url.URL
	api       *rest.API
	lists     *policy.Policy
	notice    string
	board     *status.Board
	live      *live.Hub
	importing chan struct{}
}

// New makes a console. Connections wait until Run.
func New(config Config) (*Console, error) {
	base, err := url.Parse(strings.TrimRight(config.BaseURL, "/"))
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("the base URL %q must look like https://go.example", config.BaseURL)
	}
	c := &Console{
		listener: config.Listener, mesh: config.Mesh, view: config.View, control: config.Control, base: base,
		notice: config.Notice, board: status.NewBoard(config.Mesh),
		lists: config.Lists, live: live.NewHub(config.Mesh, config.Logger), importing: make(chan struct{}, concurrentImports),
		api: rest.New(rest.Config{
			Version: config.Version, Authenticate: config.Control.Authenticate,
			Logger: config.Logger, Metrics: config.Metrics,
		}),
	}
	c.addRoutes()
	c.api.AddDashboard(config.Control, http.HandlerFunc(dashboard.Serve))
	if err := c.api.Publish("/openapi.json"); err != nil {
		return nil, err
	}
	return c, nil
}

// Run serves until ctx ends, and then finishes the requests that it has begun.
func (c *Console) Run(ctx context.Context) error { return c.api.Serve(ctx, c.listener) }

// Ready is nil while the console can check keys, read links and reach its region's NATS.
func (c *Console) Ready() error {
	if !c.mesh.Local.Conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return errors.Join(c.control.Ready(), c.view.Ready())
}
