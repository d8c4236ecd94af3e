// Package node wires the roles into one process: it opens the logs and stores, starts each role,
// and stops them in an order that loses nothing.
package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/internal/control"
	"waypost/internal/retry"
)

// Started is what a server can tell once it is ready.
type Started struct {
	VisitorURL, APIURL, OpsURL string
	// BaseURL begins each short link.
	BaseURL   string
	DataDir   string
	NewFolder bool
	// AdminKey is set only on the start that made it.
	AdminKey string
}

type node struct {
	*System
	config  Config
	metrics *prometheus.Registry
	control *control.State
	started Started

	// The front faces users and stops first, while the back is still there to take its last
	// commands and clicks.
	front, back []func(context.Context) error
	checks      []func() error
	serving     atomic.Bool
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
	n := &node{System: system, config: config, metrics: newRegistry(config.Version)}
	if err := n.open(ctx); err != nil {
		return err
	}
	back, front := startStage(n.back...), startStage(n.front...)
	starting := startStage(func(ctx context.Context) error { return n.becomeReady(ctx, announce) })
	select {
	case <-ctx.Done():
		config.Logger.Info("stopping")
	case err = <-starting.failed:
	case err = <-back.failed:
	case err = <-front.failed:
	}
	starting.stop()
	n.serving.Store(false)
	front.stop()
	back.stop()
	return errors.Join(err, front.errors(), back.errors())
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
	if n.started.AdminKey, err = n.ensureAdminKey(ctx, n.control, n.config.AdminKey); err != nil {
		return err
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
