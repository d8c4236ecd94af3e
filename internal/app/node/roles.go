package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"waypost/console"
	"waypost/edge"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/policy"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/signals"
	"waypost/internal/views/controlview"
	"waypost/internal/views/erasure"
	"waypost/internal/views/linkstore"
	"waypost/internal/views/linkview"
	"waypost/internal/views/redistier"
	"waypost/notifier"
	"waypost/writer"
)

// open takes the folder and the ports before anything slow, so that a clash is reported at once.
func (n *node) open(ctx context.Context) error {
	// A folder that exists is locked first, since its holder probably has the ports too. A new one
	// is made last, so that a start which fails on a port leaves nothing behind.
	steps := []func() error{n.lockIfNeeded, n.bind}
	if exists, _ := n.Dir.Exists(); !exists {
		slices.Reverse(steps)
	}
	steps = slices.Insert(steps, 0, n.readLists, n.readCertificate)
	within := func(step func(context.Context) error) func() error { return func() error { return step(ctx) } }
	steps = append(steps, n.loadSecret, within(n.connect), within(n.ensureLogs), within(n.addUpkeep), within(n.join),
		within(n.watchForDamage), within(n.addStores), n.addWriter, n.addEdge, n.addConsole, n.addNotifier, n.addHTTPS, n.answerStatus)
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) readLists() (err error) {
	n.lists, err = policy.New(n.config.Lists, n.Logger)
	if n.lists != nil {
		n.back = append(n.back, n.lists.Run)
	}
	return err
}

// lockIfNeeded locks the data folder, unless this process keeps nothing there that needs the lock.
func (n *node) lockIfNeeded() error {
	c := n.config
	secretElsewhere := c.SecretFile != "" || c.RegionsFile != ""
	linksElsewhere := c.namesLinks() || !c.usesLinks()
	statsElsewhere := c.namesStats() || !c.has(roleAnalytics)
	if c.NATS.URL != "" && !c.usesACME() && secretElsewhere && linksElsewhere && statsElsewhere {
		return nil
	}
	n.started.DataDir = string(n.Dir)
	return n.lock()
}

func (n *node) bind() (err error) {
	if n.config.has(roleEdge) {
		n.visitors, err = n.listenPublic("--listen", n.config.Listen)
		if err != nil {
			return err
		}
	}
	if n.config.has(roleConsole) {
		n.api, err = n.listen("--api-listen", n.config.APIListen)
		if err != nil {
			return err
		}
	}
	ops, err := n.listen("--ops-listen", n.config.OpsListen)
	if err != nil {
		return err
	}
	// At once, since a new region can take long to join, and must not be taken for dead meanwhile.
	n.ops = startStage(func(ctx context.Context) error { return n.serveOps(ctx, ops) })
	n.add(n.ops.stop)
	n.started.VisitorURL = n.visitors.url
	n.started.APIURL = n.api.url
	n.started.OpsURL = ops.url
	n.started.BaseURL = cmp.Or(n.config.BaseURL, n.visitors.url)
	return n.bindHTTPS()
}

func (n *node) addStores(ctx context.Context) error {
	builders := &viewBuilders{node: n, current: n.config.Stores}
	n.viewBuilders = builders
	n.control = controlview.New(n.Mesh, n.Secret, n.Logger)
	builders.eraser = &erasure.Eraser{Mesh: n.Mesh, Control: n.control, Logger: n.Logger}
	n.include(&n.back, "control", n.control)
	n.include(&n.middle, "stores", builders)
	if n.config.usesLinks() {
		var err error
		builders.links, err = n.openLinks(ctx, builders.current)
		if err != nil {
			return err
		}
		n.add(func() { _ = builders.links.Close() })
	}
	if n.config.has(roleEdge, roleWriter, roleConsole, roleNotifier) {
		if err := n.addView(ctx, builders.links); err != nil {
			return err
		}
	}
	if n.config.has(roleProjector) {
		builders.projector.Store(n.newProjector(builders.links, builders.eraser))
	}
	if !n.config.has(roleAnalytics) {
		return nil
	}
	role, err := builders.newAnalytics(ctx, builders.current)
	builders.analytics.Store(role)
	return err
}

func (n *node) addView(ctx context.Context, store linkstore.Store) error {
	config := linkview.Config{Mesh: n.Mesh, Store: store, Secret: n.Secret, HomeOf: n.control.HomeOf, Logger: n.Logger, Metrics: n.metrics}
	if n.config.Redis != "" && n.config.has(roleEdge) {
		own, err := eventlog.OwnIdentity(ctx, n.Mesh)
		if err != nil {
			return err
		}
		tier, err := redistier.New(n.config.Redis, fmt.Sprintf("%.8s-%d", own.Lineage, own.Epoch), n.Logger, n.metrics)
		if err != nil {
			return err
		}
		config.Tier = tier
		n.include(&n.back, "shared tier", tier)
	}
	n.view = linkview.New(config)
	n.include(&n.back, "links", n.view)
	return nil
}

func (n *node) addWriter() error {
	if !n.config.has(roleWriter) {
		return nil
	}
	role, err := writer.New(writer.Config{
		Mesh: n.Mesh, View: n.view, Control: n.control, Lists: n.lists, Secret: n.Secret,
		BaseURL: n.started.BaseURL, AllowSchemes: n.config.AllowSchemes,
		CreateRate: n.config.CreateRate, AdminCreateRate: n.config.AdminCreateRate, CreateBurst: n.config.CreateBurst,
		Logger: n.Logger.With("role", roleWriter), Metrics: n.metrics, Budgets: n.budgets,
	})
	n.include(&n.middle, roleWriter, role)
	n.back = append(n.back, n.control.KeepSnapshot)
	return err
}

func (n *node) addEdge() error {
	if !n.config.has(roleEdge) {
		return nil
	}
	role, err := edge.New(edge.Config{
		Listener: n.visitors.Listener, Encrypted: n.encrypted, WithoutLoop: !n.config.ReadinessLoop,
		Mesh: n.Mesh, View: n.view, Control: n.control, Lists: n.lists, Secret: n.Secret,
		CacheBytes: n.config.CacheBytes, HotRate: n.config.HotRate, MissRate: n.config.MissRate, TrustedProxies: n.config.TrustedProxies,
		SpoolDir: n.Dir.Spool(), SpoolBytes: n.config.SpoolBytes,
		AddressHeader: n.config.AddressHeader, CountryHeader: n.config.CountryHeader,
		GeoIPFile: n.config.GeoIPFile, SecondGeoIPFile: n.config.SecondGeoIPFile,
		Logger: n.Logger.With("role", roleEdge), Metrics: n.metrics, Budgets: n.budgets,
	})
	n.edge = role
	n.include(&n.front, roleEdge, role)
	n.back = append(n.back, func(ctx context.Context) error {
		return signals.ReportProgress(ctx, n.Mesh.Local.Conn, slices.Concat(n.view.Cursors, n.control.Cursors))
	})
	return err
}

func (n *node) addConsole() error {
	if !n.config.has(roleConsole) {
		return nil
	}
	role, err := console.New(console.Config{
		Listener: n.api.Listener, PublicURL: n.started.ConsoleURL, Mesh: n.Mesh, View: n.view, Control: n.control, Lists: n.lists,
		Secret: n.Secret, BaseURL: n.started.BaseURL, Version: n.config.Version, Notice: n.config.Notice,
		Tokens: clicktoken.New(n.Secret), ConversionWindow: n.config.ConversionWindow,
		SignOn: n.config.SignOn, NoPasswords: n.config.NoPasswords, TrustedProxies: n.config.TrustedProxies, AddressHeader: n.config.AddressHeader,
		Logger: n.Logger.With("role", roleConsole), Metrics: n.metrics, Budgets: n.budgets, CORSOrigins: n.config.CORSOrigins,
	})
	n.include(&n.front, roleConsole, role)
	return err
}

func (n *node) addNotifier() error {
	if !n.config.has(roleNotifier) {
		return nil
	}
	role, err := notifier.New(notifier.Config{
		Settings: n.config.Notifier, Mesh: n.Mesh, View: n.view, Control: n.control, Secret: n.Secret,
		BaseURL: n.started.BaseURL, Version: n.config.Version,
		Logger: n.Logger.With("role", roleNotifier), Metrics: n.metrics, Budgets: n.budgets,
	})
	n.notifier = role
	n.include(&n.front, roleNotifier, role)
	return err
}
