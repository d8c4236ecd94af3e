// Package console is the owners' REST API and dashboard. It turns HTTP into calls of one service, and
// holds no rules about links: the domain has those, and a writer decides every change.
package console

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/console/internal/dashboard"
	"waypost/console/internal/importer"
	"waypost/console/internal/keyuses"
	"waypost/console/internal/pastvisits"
	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/console/internal/shlink"
	"waypost/console/internal/signon"
	"waypost/console/internal/yourls"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
)

// Config describes a console. The caller runs View and Control.
type Config struct {
	Listener net.Listener
	Mesh     *mesh.Mesh
	View     *linkview.View
	Control  *controlview.View
	Secret   secret.Root
	// Lists can be nil.
	Lists *policy.Policy
	// BaseURL is what short URLs of the default domain begin with.
	BaseURL, Version string
	// PublicURL, if set, is where outsiders reach this console.
	PublicURL string
	// Notice, if set, is shown on every page of the dashboard.
	Notice  string
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// Budgets can be nil, for the default limits.
	Budgets *budget.Budgets
	// Tokens opens the tokens of clicks, for ConversionWindow after the click.
	Tokens           *clicktoken.Sealer
	ConversionWindow time.Duration
	SignOn           SignOn
	// NoPasswords leaves people only single sign-on.
	NoPasswords bool
	// TrustedProxies are believed about the address of someone who signs in, which they write in AddressHeader.
	TrustedProxies []netip.Prefix
	AddressHeader  string
	// CORSOrigins are those of the pages that may call the APIs with a key, or "*" for all.
	CORSOrigins []string
}

// Console serves the API.
type Console struct {
	config      Config
	service     *service.Service
	importer    *importer.Importer
	visitFolder *pastvisits.Folder
	api         *rest.API
	signOn      *signon.Client // Nil without an issuer.
	keyUses     *keyuses.Recorder
}

// New makes a console. Connections wait until Run.
func New(config Config) (*Console, error) {
	s, err := service.New(service.Config{
		Mesh: config.Mesh, View: config.View, Control: config.Control, Lists: config.Lists, Secret: config.Secret,
		BaseURL: config.BaseURL, Notice: config.Notice, Logger: config.Logger, Budgets: config.Budgets,
		Tokens: config.Tokens, ConversionWindow: config.ConversionWindow, NoPasswords: config.NoPasswords,
	})
	if err != nil {
		return nil, err
	}
	keyUses := keyuses.NewRecorder(config.Mesh, config.Control.State, config.Logger)
	c := &Console{
		config:      config,
		service:     s,
		keyUses:     keyUses,
		importer:    importer.New(s, config.Budgets),
		visitFolder: pastvisits.NewFolder(),
		api: rest.New(rest.Config{
			Version: config.Version, Authenticate: config.Control.Bearer, Admits: config.Control.Admits,
			Proxies: config.TrustedProxies, AddressHeader: config.AddressHeader, Origins: config.CORSOrigins,
			Logger: config.Logger, Metrics: config.Metrics, Budgets: config.Budgets, KeyUsed: keyUses.Note,
		}),
	}
	c.addRoutes()
	c.addPeopleRoutes()
	c.addSessionRoutes()
	yourls.Add(c.api, s)
	shlink.Add(c.api, s, c.Ready)
	if err := c.addSignOnRoutes(); err != nil {
		return nil, err
	}
	c.api.AddDashboard(config.Control.Tag(), s.Resume, http.HandlerFunc(dashboard.Serve))
	c.api.AddPage(sharePath, http.HandlerFunc(dashboard.ServeShare))
	if err := c.api.Publish("/openapi.json"); err != nil {
		return nil, err
	}
	return c, nil
}

// publicURL is what the links begin with that a caller passes on to other people.
func (c *Console) publicURL(ctx context.Context) string {
	return cmp.Or(c.config.PublicURL, rest.ConsoleURL(ctx))
}

// Run serves until ctx ends, and then finishes the requests that it has begun.
func (c *Console) Run(ctx context.Context) error {
	// The recorder outlasts ctx, for the requests that are still being answered.
	recording, stop := context.WithCancel(context.WithoutCancel(ctx))
	var recorder sync.WaitGroup
	recorder.Go(func() { c.keyUses.Run(recording) })
	defer recorder.Wait()
	defer stop()
	return c.api.Serve(ctx, c.config.Listener)
}

// Ready is nil while the console can check keys, read links and reach its region's NATS.
func (c *Console) Ready() error {
	if !c.config.Mesh.Local.Conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return errors.Join(c.config.Control.Ready(), c.config.View.Ready())
}
