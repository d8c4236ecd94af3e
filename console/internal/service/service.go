// Package service is all that owners can do, as calls that take a principal and plain values. It reads
// the views, and sends every change as a command to the writer that decides it. It knows nothing of HTTP.
package service

import (
	"log/slog"
	"time"

	"waypost/console/internal/live"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/statsstores"
	"waypost/internal/logs/status"
	"waypost/internal/views/controlview"
	"waypost/internal/views/feed"
	"waypost/internal/views/linkview"
)

// Config describes a service. Its fields are those of console.Config.
type Config struct {
	Mesh            *mesh.Mesh
	View            *linkview.View
	Control         *controlview.View
	Lists           *policy.Policy
	BaseURL, Notice string
	Secret          secret.Root
	Logger          *slog.Logger
	Budgets         *budget.Budgets

	Tokens           *clicktoken.Sealer
	ConversionWindow time.Duration
	NoPasswords      bool
}

// Service is safe for concurrent use. Its refusals are problem errors.
type Service struct {
	*api.Presenter
	mesh      *mesh.Mesh
	view      *linkview.View
	control   *controlview.View
	lists     *policy.Policy
	notice    string
	board     *status.Board
	analytics *statsstores.Board
	countries *countrySources
	live      *live.Hub
	feed      *feed.Reader
	reads     *readBudget
	bookmarks *bookmarks
	// bulkItems holds the items of bulk calls and the rows of imports that are under way.
	bulkItems *budget.Queue

	conversions  *conversions
	visitImports *visitImports
	passwords    passwords
	logger       *slog.Logger
}

// New makes a service.
func New(config Config) (*Service, error) {
	presenter, err := api.NewPresenter(config.BaseURL, config.Mesh.RegionName)
	if err != nil {
		return nil, err
	}
	analytics, err := statsstores.Watch(config.Mesh.Local.Conn)
	if err != nil {
		return nil, err
	}
	board := status.NewBoard(config.Mesh)
	return &Service{
		Presenter: presenter,
		mesh:      config.Mesh,
		view:      config.View,
		control:   config.Control,
		lists:     config.Lists,
		notice:    config.Notice,
		board:     board,
		analytics: analytics,
		countries: &countrySources{board: board},
		bookmarks: &bookmarks{byReader: map[listReader]lastRange{}},
		live:      live.NewHub(config.Mesh, config.Logger, config.Budgets),
		feed: &feed.Reader{
			Mesh: config.Mesh, Control: config.Control, View: config.View, Presenter: presenter, Secret: config.Secret, Logger: config.Logger,
		},
		bulkItems: config.Budgets.Queue(budget.RequestMemory, 16, 1024),
		reads:     newReadBudget(config.Budgets),

		conversions:  newConversions(config),
		visitImports: newVisitImports(config.Budgets),
		passwords:    newPasswords(config),
		logger:       config.Logger,
	}, nil
}
