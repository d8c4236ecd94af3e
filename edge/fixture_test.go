package edge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axiomhq/hyperloglog"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/descriptors"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

const (
	chrome   = "User-Agent: Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	iPhone   = "User-Agent: Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	anywhere = "https://example.org/"
)

// fixture is an edge on a real NATS server and a real link store.
type fixture struct {
	t       testing.TB
	region  *testmesh.Region
	store   *faultyStore
	edge    *Edge
	metrics *prometheus.Registry
	stop    func()
}

// faultyStore can fail, or hold back what it has read.
type faultyStore struct {
	linkstore.Store
	down  atomic.Bool
	reads atomic.Int64
	gate  atomic.Pointer[chan struct{}]

	hasAnyFails atomic.Bool
	afterHasAny atomic.Pointer[func()] // Runs once.
}

func (s *faultyStore) First(ctx context.Context, key string) (*linkstore.Row, error) {
	if s.down.Load() {
		return nil, errors.New("the store is down")
	}
	row, err := s.Store.First(ctx, key)
	gate := s.gate.Load()
	s.reads.Add(1)
	if gate != nil {
		<-*gate
	}
	return row, err
}

func (s *faultyStore) HasAny(ctx context.Context, keys []string) (bool, error) {
	if s.down.Load() || s.hasAnyFails.Load() {
		return false, errors.New("the store is down")
	}
	found, err := s.Store.HasAny(ctx, keys)
	s.reads.Add(1)
	if after := s.afterHasAny.Swap(nil); after != nil {
		(*after)()
	}
	return found, err
}

func (s *faultyStore) hold(t testing.TB) (release func()) {
	gate := make(chan struct{})
	s.gate.Store(&gate)
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return release
}

// prepare makes an edge, and runs nothing.
func prepare(t testing.TB, options ...func(*Config)) *fixture {
	t.Helper()
	f := &fixture{t: t, region: testmesh.New(t), store: &faultyStore{Store: testmesh.NewStore(t)}, metrics: prometheus.NewRegistry()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Listener: descriptors.Guard(listener.(*net.TCPListener), testkit.Logger(t)), Mesh: f.region.Mesh, Secret: f.region.Secret, Logger: testkit.Logger(t), Metrics: f.metrics}
	config.View, config.Control = f.region.NewState(t, f.store)
	for _, option := range options {
		option(&config)
	}
	if f.edge, err = New(config); err != nil {
		t.Fatal(err)
	}
	return f
}

func start(t testing.TB, options ...func(*Config)) *fixture {
	t.Helper()
	f := prepare(t, options...)
	testmesh.Follow(t, f.edge.config.View, f.edge.config.Control)
	f.stop = testkit.Run(t, f.edge.Run)
	testkit.Eventually(t, f.edge.Ready)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// change returns when a writer would acknowledge the event.
func (f *fixture) change(event *pb.LinkEvent) *pb.LinkEvent {
	f.t.Helper()
	f.must(f.edge.config.View.Cursors.Wait(f.t.Context(), f.region.Append(f.t, event)))
	return event
}

func (f *fixture) control(event *pb.ControlEvent) {
	f.t.Helper()
	f.must(f.edge.config.Control.Cursors.Wait(f.t.Context(), f.region.AppendControl(f.t, event)))
}

// stored makes a link that only the store knows, as after its event has left the tail.
func (f *fixture) stored(code, longURL string, rules ...*pb.Rule) *pb.LinkEvent {
	f.t.Helper()
	event := testmesh.Alias(code, longURL)
	event.Settings.Rules = rules
	f.store.put(f.t, event)
	return event
}

func (s *faultyStore) put(t testing.TB, event *pb.LinkEvent) {
	t.Helper()
	data, err := proto.Marshal(event)
	if err == nil {
		err = s.Put(t.Context(), linkstore.RowsOf(event, data), linkstore.Checkpoint{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// client writes requests byte for byte, which net/http would not.
type client struct {
	net.Conn
	reader *bufio.Reader
}

func (f *fixture) dial() *client {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.edge.config.Listener.Addr().String())
	f.must(err)
	f.t.Cleanup(func() { _ = conn.Close() })
	f.must(conn.SetDeadline(time.Now().Add(2 * testkit.Patience)))
	return &client{conn, bufio.NewReader(conn)}
}

func (c *client) do(method, target string, headers ...string) (answer, error) {
	lines := append([]string{method + " " + target + " HTTP/1.1", "Host: s.example"}, headers...)
	if _, err := io.WriteString(c, strings.Join(lines, "\r\n")+"\r\n\r\n"); err != nil {
		return answer{}, err
	}
	response, err := http.ReadResponse(c.reader, &http.Request{Method: method})
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}, err
}

func (f *fixture) do(method, target string, headers ...string) answer {
	f.t.Helper()
	c := f.dial()
	defer c.Close()
	got, err := c.do(method, target, headers...)
	f.must(err)
	return got
}

func (f *fixture) expect(target string, status int, location string, headers ...string) answer {
	f.t.Helper()
	got := f.do("GET", target, headers...)
	if got.status != status || got.header.Get("Location") != location {
		f.t.Errorf("GET %.80s: %d %q, want %d %q", target, got.status, got.header.Get("Location"), status, location)
	}
	return got
}

// metric sums a counter, or only its series with one of the labels' values.
func (f *fixture) metric(name string, label ...string) (sum float64) {
	f.t.Helper()
	families, err := f.metrics.Gather()
	f.must(err)
	for _, family := range families {
		if family.GetName() == name {
			for _, series := range family.GetMetric() {
				if len(label) == 0 || series.GetLabel()[0].GetValue() == label[0] {
					sum += series.GetCounter().GetValue()
				}
			}
			return sum
		}
	}
	f.t.Fatalf("no metric %s", name)
	return 0
}

func equals[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: %v, want %v", what, got, want)
	}
	return nil
}

// counted is what the click log holds.
type counted struct {
	people, bots, visitors uint64
	details                []*pb.Detail
	raw                    []byte
}

func (f *fixture) counted() (c counted) {
	f.t.Helper()
	head, err := eventlog.Head(f.t.Context(), f.region.Local, eventlog.Clicks)
	f.must(err)
	union := hyperloglog.New14()
	batches := map[uint64]uint64{}
	f.must(eventlog.Read(f.t.Context(), testkit.Logger(f.t), f.region.Local, eventlog.Clicks, 0, head.Sequence, func(messages []eventlog.Message) error {
		for _, message := range messages {
			var batch pb.ClickBatch
			f.must(proto.Unmarshal(message.Data, &batch))
			// In the mode STALLED, lite batches come under a second boot id.
			batches[batch.GetBootId()]++
			f.must(equals("counter", batch.GetCounter(), batches[batch.GetBootId()]))
			for _, tally := range batch.GetTallies() {
				c.people, c.bots = c.people+tally.GetClicks(), c.bots+tally.GetBotClicks()
				if tally.GetClicks() > 0 {
					var sketch hyperloglog.Sketch
					f.must(errors.Join(sketch.UnmarshalBinary(tally.GetVisitors()), union.Merge(&sketch)))
				}
			}
			c.details, c.raw = append(c.details, batch.GetDetails()...), append(c.raw, message.Data...)
		}
		return nil
	}))
	c.visitors = union.Estimate()
	return c
}

// expectCounts stops the edge, so that the log holds every click.
func (f *fixture) expectCounts(people, bots, visitors uint64) counted {
	f.t.Helper()
	f.stop()
	c := f.counted()
	if c.people != people || c.bots != bots || c.visitors != visitors {
		f.t.Errorf("%d people, %d bots, %d visitors; want %d, %d, %d", c.people, c.bots, c.visitors, people, bots, visitors)
	}
	return c
}

func (c counted) by(dimension func(*pb.Dimensions) string) string {
	weights := map[string]float64{}
	for _, detail := range c.details {
		weights[dimension(detail.GetDimensions())] += detail.GetWeight()
	}
	return strings.TrimPrefix(fmt.Sprint(weights), "map")
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
