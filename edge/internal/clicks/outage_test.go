package clicks

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/edge/internal/mode"
	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// pausedLog hangs while it is paused, and then loses whatever is not waited for.
type pausedLog struct {
	paused atomic.Bool
	mu     sync.Mutex
	clicks map[string]uint64
	full   map[string]float64
	lite   int
}

func (l *pausedLog) recorder(t *testing.T, spool string) *Recorder {
	if l.clicks == nil {
		l.clicks, l.full = map[string]uint64{}, map[string]float64{}
	}
	return New(Config{
		SpoolDir: spool, SpoolBytes: 1 << 20, Logger: testkit.Logger(t),
		PublishOnce: func(data []byte) error {
			var batch pb.ClickBatch
			err := proto.Unmarshal(data, &batch)
			for _, detail := range batch.GetDetails() {
				if !proto.Equal(detail.GetDimensions(), &pb.Dimensions{Device: "desktop"}) || len(batch.GetTallies()) > 0 {
					t.Errorf("sent without acknowledgement: %v", &batch)
				}
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			l.lite++
			return err
		},
		Publish: func(ctx context.Context, _ string, data []byte) error {
			if l.paused.Load() {
				<-ctx.Done()
				return ctx.Err()
			}
			var batch pb.ClickBatch
			err := proto.Unmarshal(data, &batch)
			l.mu.Lock()
			defer l.mu.Unlock()
			for _, tally := range batch.GetTallies() {
				l.clicks[tally.GetOwner()] += tally.GetClicks()
			}
			for _, detail := range batch.GetDetails() {
				if detail.GetDimensions().GetBrowser() != "" && detail.GetVariance() == 0 {
					l.full[detail.GetOwner()] += detail.GetWeight()
				}
			}
			return err
		},
	})
}

func clickAs(r *Recorder, owner string, times int) {
	for range times {
		r.Record(0, &Click{Link: link.Key{Code: owner}, Owner: owner, At: time.Now(), Agent: firefox})
	}
}

func TestAnOutagePassesThroughTheModesAndSparesAQuietOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, spool := new(pausedLog), t.TempDir()
		r := log.recorder(t, spool)
		stop := testkit.Run(t, r.Run)
		var modes []mode.Mode
		var spooled int64
		const ticks = 1000
		for tick := range ticks {
			log.paused.Store(100 <= tick && tick < 700)
			clickAs(r, "viral", 100)
			clickAs(r, "quiet", 1)
			time.Sleep(100 * time.Millisecond) // On synctest's clock.
			modes, spooled = slices.Compact(append(modes, r.Mode().Mode)), max(spooled, r.outbox.spooled.Load())
		}
		stop()
		synctest.Wait()
		modes = slices.DeleteFunc(modes, func(m mode.Mode) bool { return m == mode.Degraded })
		if !slices.Equal(modes,
			[]mode.Mode{mode.Normal, mode.Stalled, mode.Recovery, mode.Normal}) {
			t.Errorf("modes %v", modes)
		}
		if log.clicks["viral"] != 100*ticks || log.clicks["quiet"] != ticks || log.full["quiet"] != ticks || log.full["viral"] > 50*ticks {
			t.Errorf("clicks %v, of which with full detail %v", log.clicks, log.full)
		}
		if left, _ := os.ReadDir(spool); spooled == 0 || len(left) > 0 || log.lite == 0 {
			t.Errorf("%d bytes were spooled, %d files are left, and %d lite batches were sent", spooled, len(left), log.lite)
		}
	})
}

func TestTheSpoolOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, spool := new(pausedLog), t.TempDir()
		for _, paused := range []bool{true, true, false, false} {
			log.paused.Store(paused)
			r := log.recorder(t, spool)
			clickAs(r, "ana", 5)
			if err := r.Run(endedContext()); err != nil {
				t.Fatal(err)
			}
		}
		if log.clicks["ana"] != 20 {
			t.Errorf("got %v", log.clicks)
		}
	})
}

func TestASpoolFileThatCannotBeReadStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, spool := new(pausedLog), t.TempDir()
		unreadable := log.recorder(t, spool).outbox.pathOf(&batch{counter: 1})
		if err := os.Mkdir(unreadable, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := log.recorder(t, spool).Run(endedContext()); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(unreadable); err != nil {
			t.Error(err)
		}
	})
}
