package node

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

func newRegistry(version string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "waypost_build_info", Help: "The running version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return registry
}

func (n *node) gather() ([]*dto.MetricFamily, error) {
	if n.opened.Load() {
		return n.viewBuilders.Gather()
	}
	return n.metrics.Gather()
}

func (n *node) serveOps(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "/healthz\n/readyz\n/metrics\n/edge/hot\n/edge/mode\n/debug/pprof/")
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := n.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.GathererFunc(n.gather), promhttp.HandlerOpts{}))
	mux.HandleFunc("/edge/", func(w http.ResponseWriter, r *http.Request) {
		if !n.opened.Load() || n.edge == nil {
			http.Error(w, "this process runs no edge, or is still starting", http.StatusNotFound)
			return
		}
		n.edge.Operations().ServeHTTP(w, r)
	})
	// Without pprof's cmdline, which would show passwords given as flags.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	mux.HandleFunc("GET /debug/pprof/symbol", pprof.Symbol)
	server := &http.Server{Handler: refuseBrowserChanges(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve the operations listener: %w", err)
	}
	return nil
}

// refuseBrowserChanges keeps a web page from changing anything through an operator's browser. Browsers
// mark every such request with one of these headers, and other clients send neither.
// http.CrossOriginProtection is not enough: after DNS rebinding, a page's request is same-origin.
func refuseBrowserChanges(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		fromBrowser := r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != ""
		if fromBrowser && !reads {
			http.Error(w, "the operations listener takes no change from a browser: use a client such as curl", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
