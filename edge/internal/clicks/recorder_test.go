package clicks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axiomhq/hyperloglog"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"

	"waypost/edge/internal/mode"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

var firefox = []byte("Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0")

// sink adds up what a recorder publishes.
type sink struct {
	*Recorder
	t                  *testing.T
	failures           int
	names              []string
	people, bots, kept uint64
	rows               int
	minutes            map[int64]uint64
	weight, variance   float64
	visitors           *hyperloglog.Sketch
	variants           []*pb.VariantTally
}

func newSink(t *testing.T) *sink {
	s := &sink{t: t, visitors: hyperloglog.New14(), minutes: map[int64]uint64{}}
	s.Recorder = New(Config{Publish: s.publish, Logger: testkit.Logger(t)})
	return s
}

func (s *sink) publish(_ context.Context, name string, data []byte) error {
	s.names = append(s.names, name)
	if len(s.names) <= s.failures {
		return errors.New("no acknowledgement")
	}
	var batch pb.ClickBatch
	if err := proto.Unmarshal(data, &batch); err != nil || len(data) > eventlog.MaxMessageBytes {
		s.t.Errorf("a batch of %d bytes: %v", len(data), err)
	}
	for _, tally := range batch.GetTallies() {
		s.people, s.bots = s.people+tally.GetClicks(), s.bots+tally.GetBotClicks()
		s.minutes[tally.GetMinute()] += tally.GetClicks()
		s.variants = append(s.variants, tally.GetVariants()...)
		if tally.GetClicks() > 0 {
			var sketch hyperloglog.Sketch
			if err := errors.Join(sketch.UnmarshalBinary(tally.GetVisitors()), s.visitors.Merge(&sketch)); err != nil {
				s.t.Error(err)
			}
		}
	}
	for _, detail := range batch.GetDetails() {
		s.rows, s.kept = s.rows+1, s.kept+detail.GetKept()
		s.weight, s.variance = s.weight+detail.GetWeight(), s.variance+detail.GetVariance()
	}
	return nil
}

func (s *sink) click(code string, visitor int) {
	address := netip.AddrFrom4([4]byte{10, byte(visitor >> 16), byte(visitor >> 8), byte(visitor)})
	s.Record(0, &Click{Link: link.Key{Code: code}, At: time.Unix(60, 0), Address: address, Agent: firefox})
}

// finish runs the recorder only for its last flush.
func (s *sink) finish() {
	if err := s.Run(endedContext()); err != nil {
		s.t.Fatal(err)
	}
}

func endedContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func count(t *testing.T, counter prometheus.Counter) uint64 {
	var metric dto.Metric
	if err := counter.Write(&metric); err != nil {
		t.Fatal(err)
	}
	return uint64(metric.GetCounter().GetValue())
}

func TestTalliesAreExactWhenNothingDrainsTheQueue(t *testing.T) {
	const clicks, visitors = 5 * queueClicks, 20_000
	s := newSink(t)
	s.Force(mode.Degraded)
	for i := range clicks {
		s.click("menu", i%visitors)
		s.Record(0, &Click{Link: link.Key{Code: "menu"}, At: time.Unix(60, 0), Agent: []byte("curl/8.5.0")})
	}
	s.finish()
	if got := float64(s.visitors.Estimate()); s.people != clicks || s.bots != clicks || math.Abs(got/visitors-1) > 0.03 {
		t.Errorf("%d people, %d bots, %v visitors", s.people, s.bots, got)
	}
	lost, sampledOut := count(t, s.metrics.detailLost.WithLabelValues(queueFull)), count(t, s.metrics.sampledOut)
	if lost == 0 || sampledOut == 0 || s.kept+sampledOut+lost != clicks {
		t.Errorf("%d kept, %d sampled out and %d lost, of %d", s.kept, sampledOut, lost, clicks)
	}
}

func TestSampledDetailIsUnbiasedAndStatesItsVariance(t *testing.T) {
	const runs = 60
	var sum, squares float64
	for seed := range uint64(runs) {
		s := newSink(t)
		s.Force(mode.Recovery)
		s.click("first", 0)
		s.drain()
		random := rand.New(rand.NewPCG(seed, 1))
		s.shards[0].random = random
		clicks := queueClicks/2 - random.IntN(queueClicks/4)
		for range clicks {
			s.click("menu", 0)
		}
		s.finish()
		if s.people != uint64(clicks+1) || s.kept >= s.people || s.rows != 2 {
			t.Fatalf("seed %d: %d of %d clicks, %d kept in %d rows", seed, s.people, clicks+1, s.kept, s.rows)
		}
		z := (s.weight - float64(s.people)) / math.Sqrt(s.variance)
		sum, squares = sum+z, squares+z*z
	}
	if mean, variance := sum/runs, squares/runs; math.Abs(mean) > 0.45 || variance < 0.55 || variance > 1.6 {
		t.Errorf("standard scores have the mean %.2f and the variance %.2f, want about 0 and 1", mean, variance)
	}
}

func TestManyLinksSplitIntoMessages(t *testing.T) {
	const links = 8000
	s := newSink(t)
	for i := range links {
		s.click(fmt.Sprintf("%0128d", i), i)
		s.drain()
	}
	s.finish()
	if s.people != links || s.weight != links || len(s.names) < 3 {
		t.Errorf("%d clicks with the weight %v in %d messages", s.people, s.weight, len(s.names))
	}
}

func TestClickCountsInItsOwnMinute(t *testing.T) {
	s := newSink(t)
	for _, second := range []int64{119, 120, 179} {
		s.Record(0, &Click{Link: link.Key{Code: "menu"}, At: time.Unix(second, 0), Agent: firefox})
	}
	s.finish()
	if got := fmt.Sprint(s.minutes); got != "map[1:1 2:2]" {
		t.Error(got)
	}
}

func TestBatchIsResentUnderItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(t)
		s.failures = 2
		s.click("menu", 1)
		s.drain()
		s.flush()
		s.click("menu", 2)
		s.finish()
		if n := s.names; s.people != 2 || len(n) != 4 || n[0] != n[1] || n[0] != n[2] || n[0] == n[3] {
			t.Errorf("%d clicks after %q", s.people, n)
		}
	})
}

func TestFullOutboxLosesDetailFirstAndCountsIt(t *testing.T) {
	const clicks = 100
	s := newSink(t)
	s.outbox.maxBytes = 4 << 10
	for i := range clicks {
		s.click("menu", i)
		s.drain()
		s.flush()
	}
	s.finish()
	lost, detailLost := count(t, s.metrics.clicksLost.WithLabelValues(outboxFull)), count(t, s.metrics.detailLost.WithLabelValues(outboxFull))
	if lost == 0 || s.people+lost != clicks || s.kept+detailLost != clicks || s.kept >= s.people {
		t.Errorf("%d clicks arrived and %d were lost; for detail %d and %d", s.people, lost, s.kept, detailLost)
	}
}
