// Package node wires the roles into one process: it opens the logs and stores, starts each role,
// and stops them in an order that loses nothing.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/edge"
	"waypost/internal/app/autotls"
	"waypost/internal/base/descriptors"
	"waypost/internal/base/retry"
	"waypost/internal/base/tlsfiles"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/policy"
	"waypost/internal/logs/upkeep"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
	"waypost/notifier"
)

// Started is what a server can tell once it is ready. What its roles do not need is empty.
type Started struct {
	VisitorURL, APIURL, OpsURL string
	// ConsoleURL is the API's public address, and BaseURL begins each short link.
	ConsoleURL string
	BaseURL    string
	DataDir    string
	NewFolder  bool
	// AdminKey is set only on the start that made it.
	AdminKey string
}

type node struct {
	*System
	config  Config
	started Started

	visitors, api listener
	https         autotls.Config
	certificate   *tlsfiles.Pair // Nil without --tls-cert.
	// encrypted has the visitors whose TLS handshake is done. It is nil without HTTPS.
	encrypted    net.Listener
	lists        *policy.Policy // Nil without any.
	metrics      *prometheus.Registry
	budgets      *budget.Budgets
	edge         *edge.Edge         // Nil without that role.
	notifier     *notifier.Notifier // Likewise.
	ops          *stage
	upkeep       *upkeep.Keeper
	viewBuilders *viewBuilders
	control      *controlview.View
	view         *linkview.View // Nil if no role here reads links.

	// They stop in this order. The front faces users, the middle takes its last commands and
	// clicks, and the back follows the logs for both.
	front, middle, back []func(context.Context) error
	checks              []func() error
	opened              atomic.Bool // Until then, the operations listener must not read the fields above.
	serving             atomic.Bool
}

// Run serves until ctx ends, and calls announce once it is ready.
func Run(ctx context.Context, config Config, announce func(Started)) error {
	if err := config.check(); err != nil {
		return err
	}
	system, err := newSystem(config.Storage, config.Logger)
	if err != nil {
		return err
	}
	defer system.Close()
	system.patience = serverPatience
	n := &node{System: system, config: config, metrics: newRegistry(config.Version), budgets: budget.New(config.Limits)}
	n.metrics.MustRegister(n.budgets)
	if err := n.open(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // It was told to stop.
		}
		return err
	}
	n.opened.Store(true)
	back := startStage(n.back...)
	middle := startStage(n.middle...)
	front := startStage(n.front...)
	starting := startStage(func(ctx context.Context) error { return n.becomeReady(ctx, announce) })
	select {
	case <-ctx.Done():
		config.Logger.Info("stopping")
	case err = <-starting.failed:
	case err = <-n.ops.failed:
	case err = <-back.failed:
	case err = <-middle.failed:
	case err = <-front.failed:
	}
	starting.stop()
	n.serving.Store(false)
	front.stop()
	middle.stop()
	back.stop()
	return errors.Join(err, front.errors(), middle.errors(), back.errors())
}

func (n *node) becomeReady(ctx context.Context, announce func(Started)) (err error) {
	for logged := time.Now(); n.rolesReady() != nil; {
		if !retry.Pause(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
		if time.Since(logged) > 5*time.Second {
			n.Logger.Warn("not ready yet", "reason", n.rolesReady())
			logged = time.Now()
		}
	}
	if n.config.has(roleConsole) {
		n.started.AdminKey, err = n.ensureAdminKey(ctx, n.control, n.config.AdminKey)
		if err != nil {
			return err
		}
	}
	// A first start that failed has left the folder behind, but it is still new to its user.
	n.started.NewFolder = n.isNew || n.started.AdminKey != ""
	n.serving.Store(true)
	announce(n.started)
	return nil
}

func (n *node) rolesReady() (err error) {
	for _, check := range n.checks {
		err = errors.Join(err, check())
	}
	return err
}

func (n *node) ready() error {
	if err := descriptors.Check(); err != nil {
		return err
	}
	if !n.opened.Load() {
		return errors.New("waiting for its servers, or taking in other regions' history")
	}
	if err := n.rolesReady(); err != nil || n.serving.Load() {
		return err
	}
	return errors.New("starting or stopping")
}

type component interface {
	Run(context.Context) error
	Ready() error
}

func (n *node) include(stage *[]func(context.Context) error, name string, part component) {
	named := func(err error) error {
		if err == nil {
			return nil
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	*stage = append(*stage, func(ctx context.Context) error { return named(part.Run(ctx)) })
	n.checks = append(n.checks, func() error { return named(part.Ready()) })
}
