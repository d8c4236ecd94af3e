// Package notifier follows the logs and calls the outside: it delivers webhooks, raises spike alerts and
// has destinations scanned. It is the only role that calls addresses which owners supply.
package notifier

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/controlview"
	"waypost/internal/views/feed"
	"waypost/internal/views/linkview"
	"waypost/notifier/internal/bucket"
	"waypost/notifier/internal/peers"
	"waypost/notifier/internal/scanner"
	"waypost/notifier/internal/spikes"
	"waypost/notifier/internal/webhooks"
	pb "waypost/proto"
)

// Settings are the operator's choices.
type Settings struct {
	// OutboundAllow are the non-public networks that webhooks may reach.
	OutboundAllow []netip.Prefix
	// SpikeRate is the people a minute below which nothing is a spike. Zero turns spike alerts off.
	SpikeRate float64
	Scan      scanner.Settings
}

// DefaultSpikeRate is 60 people in 10 seconds.
const DefaultSpikeRate = spikes.DefaultLeastRate

// Config describes a notifier. The caller runs View and Control.
type Config struct {
	Settings
	Mesh    *mesh.Mesh
	View    *linkview.View
	Control *controlview.View
	Secret  secret.Root
	// BaseURL is what short URLs of the default domain begin with.
	BaseURL, Version string
	Logger           *slog.Logger
	Metrics          prometheus.Registerer
	// Budgets can be nil, for the default limits.
	Budgets *budget.Budgets
}

// Notifier runs its parts on one tail of the logs.
type Notifier struct {
	config   Config
	parts    []func(context.Context) error
	scanners []*scanner.Scanner
}

// New makes a notifier, which does nothing until Run.
func New(config Config) (*Notifier, error) {
	presenter, err := api.NewPresenter(config.BaseURL, config.Mesh.RegionName)
	if err != nil {
		return nil, err
	}
	reader := &feed.Reader{
		Mesh: config.Mesh, Control: config.Control, View: config.View, Presenter: presenter, Secret: config.Secret, Logger: config.Logger,
	}
	tail := feed.NewTail(reader)
	jobs := peers.New(config.Mesh)
	saved := &bucket.Bucket{Mesh: config.Mesh}
	dispatcher, err := webhooks.New(webhooks.Config{
		Reader: reader, Tail: tail, Jobs: jobs, Bucket: saved, Allow: config.OutboundAllow, Version: config.Version,
		Logger: config.Logger, Metrics: config.Metrics, Budgets: config.Budgets,
	})
	if err != nil {
		return nil, err
	}
	parts := []func(context.Context) error{jobs.Run, tail.Run, dispatcher.Run}
	if config.SpikeRate > 0 {
		alerter := spikes.New(spikes.Config{
			LeastRate: config.SpikeRate, Mesh: config.Mesh, View: config.View, Tail: tail, Jobs: jobs, Bucket: saved,
			Logger: config.Logger, Metrics: config.Metrics,
		})
		parts = append(parts, alerter.Run)
	}
	scanners := scanner.New(scanner.Config{
		Settings: config.Scan, Reader: reader, Tail: tail, HasJob: jobs.Has, Bucket: saved, Version: config.Version,
		Logger: config.Logger, Metrics: config.Metrics,
	})
	for _, s := range scanners {
		parts = append(parts, s.Run)
	}
	return &Notifier{config: config, parts: parts, scanners: scanners}, nil
}

// Scanners describes those whose job this notifier has.
func (n *Notifier) Scanners() (all []*pb.ScanStatus) {
	for _, s := range n.scanners {
		if status := s.Status(); status != nil {
			all = append(all, status)
		}
	}
	return all
}

// Run works until ctx ends.
func (n *Notifier) Run(ctx context.Context) error {
	// A control state that is still catching up could deliver to a deleted webhook, or let erased content leave.
	for n.Ready() != nil {
		if !retry.Pause(ctx, 10*time.Millisecond) {
			return nil
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, part := range n.parts {
		group.Go(func() error { return part(ctx) })
	}
	return group.Wait()
}

// Ready is nil while the notifier can read links and the control state. A receiver or a scanner that is down does not count.
func (n *Notifier) Ready() error { return errors.Join(n.config.Control.Ready(), n.config.View.Ready()) }
