// Package writer decides commands and appends their events. It is the only role that changes links,
// and any number of writers can share a region.
package writer

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/password"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	"waypost/internal/logs/signals"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
	"waypost/writer/internal/clock"
	"waypost/writer/internal/codes"
	"waypost/writer/internal/decide"
	"waypost/writer/internal/destination"
	"waypost/writer/internal/lease"
)

// concurrentCommands is far above what one owner can have unanswered, so that commands wait in their
// owner's line and not in the subscription, which all share.
const concurrentCommands = 8192

// Config describes a writer.
type Config struct {
	Mesh    *mesh.Mesh
	View    *linkview.View
	Control *controlview.View
	Secret  secret.Root
	// BaseURL is the short links' address, to which no link may lead.
	BaseURL string
	// AllowSchemes are allowed in destinations beside http and https.
	AllowSchemes []string
	// Lists can be nil. The caller runs it.
	Lists *policy.Policy
	// CreateRate and CreateBurst limit each owner's creates per second at this writer, and
	// AdminCreateRate those made with admin keys, in bulk or by an import.
	CreateRate, AdminCreateRate float64
	CreateBurst                 int
	Logger                      *slog.Logger
	Metrics                     prometheus.Registerer
	// Budgets can be nil, for the default limits.
	Budgets *budget.Budgets
}

// Writer answers the commands for the logs that are written in its region.
type Writer struct {
	config               Config
	policy               destination.Policy
	codec                snowflake.Codec
	generator            *snowflake.Generator
	short                *codes.Short
	reuseKey, requestKey [32]byte
	hasher               *password.Hasher
	limits               *limits
	edges                *signals.Edges
	ready                atomic.Bool

	commands  *prometheus.CounterVec
	duration  prometheus.Histogram
	conflicts prometheus.Counter
	slowEdges prometheus.Counter
}

// home is an origin whose logs this writer appends to.
type home struct {
	*mesh.Origin
	epoch       uint32
	stripes     [eventlog.Stripes]stripe
	idempotency lock // Held by the hash of an Idempotency-Key.
	control     lock
	batcher     eventlog.Batcher
}

// New checks the configuration.
func New(config Config) (*Writer, error) {
	allowed, err := destination.NewPolicy(config.BaseURL, config.AllowSchemes)
	if err != nil {
		return nil, err
	}
	metrics := promauto.With(config.Metrics)
	return &Writer{
		config:     config,
		policy:     allowed,
		short:      &codes.Short{Mesh: config.Mesh, Key: config.Secret.Key(secret.ShortCodes)},
		reuseKey:   config.Secret.Key(secret.Reuse),
		requestKey: config.Secret.Key(secret.Requests),
		hasher:     password.New(config.Budgets),
		codec:      snowflake.NewCodec(config.Secret.Key(secret.Codes)),
		generator:  snowflake.NewGenerator(config.Mesh.Local.ID, clock.Now),
		limits:     newLimits(config),
		commands: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "waypost_writer_commands_total", Help: "Commands, by action and the HTTP status of the outcome.",
		}, []string{"action", "status"}),
		duration: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "waypost_writer_command_seconds", Help: "Time to decide and append a command, and wait for the edges.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 13),
		}),
		conflicts: metrics.NewCounter(prometheus.CounterOpts{
			Name: "waypost_writer_conflicts_total", Help: "Appends that were decided again because the stripe had moved on.",
		}),
		slowEdges: metrics.NewCounter(prometheus.CounterOpts{
			Name: "waypost_writer_slow_edge_waits_total", Help: "Changes acknowledged before a live edge had them.",
		}),
	}, nil
}

// Run answers commands until ctx ends.
func (w *Writer) Run(ctx context.Context) error {
	keeper := w.awaitLease(ctx)
	if keeper == nil {
		return ctx.Err()
	}
	edges, err := signals.WatchEdges(w.config.Mesh.Local.Conn)
	if err != nil {
		return err
	}
	w.edges = edges
	defer w.edges.Close()
	// The lease outlasts ctx, for the commands that are still being answered.
	leasing, release := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { keeper.Keep(leasing, w.config.Logger) })
	defer keeping.Wait()
	defer release()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.recordRevocations(ctx) })
	for _, origin := range w.config.Mesh.Origins {
		if origin.Hosted {
			group.Go(func() error { return w.serve(ctx, origin) })
		}
	}
	return group.Wait()
}

// awaitLease tries until the writer has a worker id. It returns nil if ctx ends first.
func (w *Writer) awaitLease(ctx context.Context) *lease.Keeper {
	var keeper *lease.Keeper
	leased := retry.Forever(ctx, w.config.Logger, "prepare the writer", func() (err error) {
		keeper, err = lease.Open(ctx, w.config.Mesh, w.generator, clock.Now)
		if err != nil {
			return err
		}
		return keeper.Renew(ctx)
	})
	if !leased {
		return nil
	}
	return keeper
}

// awaitHome waits until the origin's log can be written, which a retired region's cannot before it is
// adopted. It returns nil if ctx ends first.
func (w *Writer) awaitHome(ctx context.Context, origin *mesh.Origin) *home {
	at := &home{Origin: origin, control: newLock(1), idempotency: newLock(concurrentCommands), batcher: eventlog.Batcher{Origin: origin}}
	for i := range at.stripes {
		at.stripes[i].lock = newLock(1)
	}
	opened := retry.Forever(ctx, w.config.Logger, "open "+origin.Name+"'s log for writing", func() error {
		head, err := eventlog.Head(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		if head.Epoch == 0 {
			return errors.New("it is still a copy: run `waypost region adopt`")
		}
		at.epoch = head.Epoch
		return nil
	})
	if !opened {
		return nil
	}
	return at
}

// serve answers an origin's commands. It listens only once it can decide them, so that other writers
// get them until then.
func (w *Writer) serve(ctx context.Context, origin *mesh.Origin) error {
	at := w.awaitHome(ctx, origin)
	if at == nil {
		return ctx.Err()
	}
	for w.config.View.Ready() != nil || w.config.Control.Ready() != nil {
		if !retry.Pause(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
	}
	server, err := rpc.Listen(at.Conn, rpc.Commands, concurrentCommands, w.config.Logger,
		func(ctx context.Context, command *pb.Command) (*pb.CommandResult, error) {
			return w.handle(ctx, at, command)
		})
	if err != nil {
		return err
	}
	if !origin.Retired() {
		w.ready.Store(true)
	}
	return server.Run(ctx)
}

// Ready is nil once commands are answered.
func (w *Writer) Ready() error {
	if !w.ready.Load() {
		return errors.New("leasing a worker id and catching up")
	}
	return nil
}

// handle answers one command.
func (w *Writer) handle(ctx context.Context, at *home, command *pb.Command) (result *pb.CommandResult, err error) {
	defer func(began time.Time) { w.count(command, began, err) }(time.Now())
	ctx, cancel := context.WithTimeout(ctx, command.GetDeadline().AsTime().Sub(clock.Now()))
	defer cancel()
	if ctx.Err() != nil {
		return nil, problem.Unavailable("the command reached region %s after its deadline and was dropped", at.Name)
	}
	principal, err := w.principalOf(ctx, command.GetActor())
	if err != nil {
		return nil, err
	}
	w.awaitNames(ctx, command)
	decision := decide.Context{
		Command: command, Principal: principal, Origin: at.ID, Epoch: at.epoch,
		Policy: w.policy, Lists: w.config.Lists, Domains: w.config.Control.Domains(),
	}
	if err := decision.Authorize(); err != nil {
		return nil, err
	}
	switch command.GetAction().(type) {
	case *pb.Command_UseLink:
		return w.useLink(ctx, at, decision) // No edge caches a use or a seal, so none is waited for.
	case *pb.Command_SealLink:
		return w.sealLink(ctx, at, decision)
	case *pb.Command_CreateLink, *pb.Command_EditLink, *pb.Command_DeleteLink, *pb.Command_RestoreLink, *pb.Command_HandOverLink:
		result, err = w.changeLinkInTurn(ctx, at, decision)
	default:
		result, err = w.changeControlInTurn(ctx, at, decision)
	}
	if err != nil {
		return nil, err
	}
	edgesHaveIt := w.edges.Wait(result.GetPosition())
	if !edgesHaveIt {
		w.slowEdges.Inc()
	}
	return result, nil
}

// count records a command in the metrics.
func (w *Writer) count(command *pb.Command, began time.Time, err error) {
	action, status := "unknown", http.StatusOK
	message := command.ProtoReflect()
	if field := message.WhichOneof(message.Descriptor().Oneofs().ByName("action")); field != nil {
		action = string(field.Name())
	}
	if refusal := problem.As(err); refusal != nil {
		status = refusal.Status
	} else if err != nil {
		status = http.StatusServiceUnavailable
	}
	w.commands.WithLabelValues(action, strconv.Itoa(status)).Inc()
	w.duration.Observe(time.Since(began).Seconds())
}
