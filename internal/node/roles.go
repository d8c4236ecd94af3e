package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"waypost/analytics"
	"waypost/console"
	"waypost/edge"
	"waypost/internal/control"
	"waypost/internal/edgesync"
	"waypost/internal/linkstore/sqlitestore"
	"waypost/internal/linkview"
	"waypost/projector"
	"waypost/writer"
)

// open takes the folder and the ports before anything slow, so that a clash is reported at once.
func (n *node) open(ctx context.Context) error {
	// A folder that exists is locked first, since its holder probably has the ports too. A new one
	// is made last, so that a start which fails on a port leaves nothing behind.
	exists, err := n.Dir.Exists()
	if exists {
		err = n.lock()
	}
	if err != nil {
		return err
	}
	visitors, err := n.listen("--listen", n.config.Listen)
	if err != nil {
		return err
	}
	api, err := n.listen("--api-listen", n.config.APIListen)
	if err != nil {
		return err
	}
	ops, err := n.listen("--ops-listen", n.config.OpsListen)
	if err == nil && !exists {
		err = n.lock()
	}
	if err == nil {
		err = n.start(ctx)
	}
	if err != nil {
		return err
	}
	n.started = Started{
		VisitorURL: visitors.url, APIURL: api.url, OpsURL: ops.url, BaseURL: cmp.Or(n.config.BaseURL, visitors.url),
		DataDir: string(n.Dir),
	}
	n.back = append(n.back, func(ctx context.Context) error { return n.serveOps(ctx, ops) })
	return n.addRoles(ctx, visitors, api)
}

func (n *node) addRoles(ctx context.Context, visitors, api listener) error {
	store, err := sqlitestore.Open(ctx, n.Dir.LinkStore())
	if err != nil {
		return fmt.Errorf("%w (if the link store is damaged, remove it: it is rebuilt from the log)", err)
	}
	n.add(func() { _ = store.Close() })
	view := linkview.New(linkview.Config{Mesh: n.Mesh, Store: store, Secret: n.Secret, Logger: n.Logger, Metrics: n.metrics})
	n.control = control.New(n.Mesh, n.Secret, n.Logger)
	n.include(&n.back, "links", view)
	n.include(&n.back, "control", n.control)
	n.include(&n.back, "projector", projector.New(projector.Config{
		Mesh: n.Mesh, Store: store, Logger: n.Logger.With("role", "projector"), Metrics: n.metrics,
	}))
	if err := n.addWriter(view); err != nil {
		return err
	}
	if err := n.addEdge(view, visitors); err != nil {
		return err
	}
	if err := n.addConsole(view, api); err != nil {
		return err
	}
	return n.addAnalytics(ctx)
}

func (n *node) addWriter(view *linkview.View) error {
	role, err := writer.New(writer.Config{
		Mesh: n.Mesh, View: view, Control: n.control, Secret: n.Secret,
		BaseURL: n.started.BaseURL, AllowSchemes: n.config.AllowSchemes,
		CreateRate: n.config.CreateRate, AdminCreateRate: n.config.AdminCreateRate, CreateBurst: n.config.CreateBurst,
		Logger: n.Logger.With("role", "writer"), Metrics: n.metrics,
	})
	if err == nil {
		n.include(&n.back, "writer", role)
	}
	return err
}

func (n *node) addEdge(view *linkview.View, visitors listener) error {
	role, err := edge.New(edge.Config{
		Listener: visitors.Listener, Mesh: n.Mesh, View: view, Control: n.control, Secret: n.Secret,
		CacheBytes: n.config.CacheBytes, TrustedProxies: n.config.TrustedProxies,
		CountryHeader: n.config.CountryHeader, GeoIPFile: n.config.GeoIPFile,
		Logger: n.Logger.With("role", "edge"), Metrics: n.metrics,
	})
	if err != nil {
		return err
	}
	n.include(&n.front, "edge", role)
	n.back = append(n.back, func(ctx context.Context) error {
		return edgesync.Report(ctx, n.Mesh.Local.Conn, slices.Concat(view.Cursors, n.control.Cursors))
	})
	return nil
}

func (n *node) addConsole(view *linkview.View, api listener) error {
	role, err := console.New(console.Config{
		Listener: api.Listener, Mesh: n.Mesh, View: view, Control: n.control,
		BaseURL: n.started.BaseURL, Version: n.config.Version,
		Logger: n.Logger.With("role", "console"), Metrics: n.metrics,
	})
	if err == nil {
		n.include(&n.front, "console", role)
	}
	return err
}

func (n *node) addAnalytics(ctx context.Context) error {
	role, err := analytics.New(ctx, analytics.Config{
		Mesh: n.Mesh, Store: analytics.Store{File: n.Dir.StatsStore()}, DetailRetention: n.config.DetailRetention,
		Logger: n.Logger.With("role", "analytics"), Metrics: n.metrics,
	})
	if err == nil {
		n.include(&n.back, "analytics", role)
	}
	return err
}
