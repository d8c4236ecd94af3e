package analytics_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/nats-io/nuid"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"waypost/analytics"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	"waypost/internal/views/erasure"
	pb "waypost/proto"
)

// system is analytics on one NATS server that hosts the logs of two regions.
type system struct {
	testing.TB
	*analytics.Analytics
	mesh    *mesh.Mesh
	store   analytics.Store
	stop    func()
	budgets *budget.Budgets
	eraser  *erasure.Eraser
	// wrap, if set, goes around the store that stats are read from.
	wrap func(store.Clicks) store.Clicks
}

// storeMaker names a store that does not exist yet.
type storeMaker func(testing.TB) analytics.Store

func inFile(t testing.TB) analytics.Store {
	return analytics.Store{File: filepath.Join(t.TempDir(), "analytics.db")}
}

// stores gains ClickHouse under the build tag servers.
var stores = map[string]storeMaker{"SQLite": inFile}

func onEachStore(t *testing.T, test func(*testing.T, *system)) {
	for name, fresh := range stores {
		t.Run(name, func(t *testing.T) { test(t, newSystem(t, fresh(t))) })
	}
}

func newSystem(t testing.TB, store analytics.Store) *system {
	s := newLogs(t, store)
	s.start()
	return s
}

// newLogs is a system whose analytics has not started.
func newLogs(t testing.TB, store analytics.Store) *system {
	return newLogsWith(t, store, secret.Generate())
}

func newLogsWith(t testing.TB, store analytics.Store, root secret.Root) *system {
	s := &system{TB: t, store: store}
	topology := mesh.Topology{Regions: []mesh.Region{{ID: 0, Name: "eu"}, {ID: 1, Name: "us"}}}
	logger := testkit.Logger(t)
	server, err := natsd.Start(natsd.Config{Dir: t.TempDir(), Topology: topology, Secret: root, Logger: logger})
	s.must(err)
	t.Cleanup(server.Stop)
	s.mesh, err = mesh.Connect(topology, 1, server.Dial, logger)
	s.must(err)
	t.Cleanup(s.mesh.Close)
	for _, origin := range s.mesh.Origins {
		s.must(eventlog.Ensure(t.Context(), &mesh.Mesh{Local: origin, Replicas: 1}, root.Fingerprint()))
	}
	return s
}

func (s *system) start() {
	s.launch()
	testkit.Eventually(s, s.Ready)
}

func (s *system) launch() {
	var err error
	s.Analytics, err = analytics.New(s.Context(), analytics.Config{
		Mesh: s.mesh, Store: s.store, Logger: testkit.Logger(s), Metrics: prometheus.NewRegistry(), Budgets: s.budgets,
		Erasures: s.eraser,
	})
	s.must(err)
	if s.wrap != nil {
		s.WrapClicks(s.wrap)
	}
	s.stop = testkit.Run(s, s.Run)
}

// beside starts another analytics on the same logs.
func (s *system) beside(store analytics.Store) *system {
	other := &system{TB: s.TB, mesh: s.mesh, store: store}
	other.start()
	return other
}

func (s *system) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *system) encode(message proto.Message) []byte {
	data, err := proto.Marshal(message)
	s.must(err)
	return data
}

func (s *system) call(subject string, query, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(s.Context(), testkit.Patience)
	defer cancel()
	return rpc.Call(ctx, s.mesh.Local.Conn, subject, query, answer)
}

func (s *system) appendLink(origin uint32, data []byte) *pb.Position {
	last, err := eventlog.LastInStripe(s.Context(), s.mesh.Origin(origin), 0)
	s.must(err)
	sequence, err := eventlog.AppendLink(s.Context(), s.mesh.Origin(origin), 0, last, data)
	s.must(err)
	return &pb.Position{Log: string(eventlog.Links), Origin: origin, Sequence: sequence}
}

func (s *system) publish(batch *pb.ClickBatch) {
	s.must(eventlog.PublishClicks(s.Context(), s.mesh.Origin(batch.GetRegion()), nuid.Next(), s.encode(batch)))
}
