package analytics_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"waypost/analytics"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

func (s *system) rebuild(to analytics.Store) error {
	return analytics.Rebuild(s.Context(), s.mesh, s.store, to, testkit.Logger(s), nil)
}

func (s *system) differences(in analytics.Store) (found []string) {
	s.must(analytics.Verify(s.Context(), s.mesh, in, testkit.Logger(s), nil, func(d string) { found = append(found, d) }))
	return found
}

// answers is all that the running analytics says about the traffic.
func (s *system) answers() []proto.Message {
	all, err := s.menuStats(nil)
	s.must(err)
	filtered, err := s.menuStats(map[string]string{"referrer": "3.example"})
	s.must(err)
	page := new(pb.LinkPage)
	s.must(s.call(rpc.List, &pb.ListQuery{Sort: "clicks"}, page))
	return []proto.Message{all, filtered, page}
}

func TestRebuildUnderTrafficAndSwitchThereAndBack(t *testing.T) {
	for fromName, from := range stores {
		for toName, to := range stores {
			t.Run(fromName+"To"+toName, func(t *testing.T) {
				old, fresh := newSystem(t, from(t)), to(t)
				old.appendLink(1, old.encode(storetest.Event("menu", 0)))
				flow := old.traffic()
				flow.more(old, 60)
				old.forget()
				flow.more(old, 10)
				old.must(old.rebuild(fresh))
				flow.more(old, 10)
				old.stop()
				next := old.beside(fresh)
				if found := next.differences(fresh); len(found) > 0 {
					t.Errorf("false alarms: %q", found)
				}
				flow.stop()
				// No polling: ready means caught up.
				next.stop()
				next.start()
				next.must(next.counts(flow.visits.Load()))
				got := next.answers()
				next.stop()
				old.start()
				for i, want := range old.answers() {
					if !proto.Equal(got[i], want) {
						t.Errorf("the new store says\n%v\nand the old\n%v", got[i], want)
					}
				}
			})
		}
	}
}

// forget drops the click batches that are counted, so that only a copy can bring them to a new store.
func (s *system) forget() {
	db := analytics.OpenStore(s, s.store)
	for _, origin := range s.mesh.Origins {
		var progress store.Progress
		testkit.Eventually(s, func() (err error) {
			progress, err = db.ClickProgress(s.Context(), origin.ID)
			if err == nil && progress.Sequence < 20 {
				err = errors.New("too few batches are counted")
			}
			return err
		})
		stream, err := origin.Copy.Stream(s.Context(), string(eventlog.Clicks))
		s.must(err)
		s.must(stream.Purge(s.Context(), jetstream.WithPurgeSequence(progress.Sequence+1)))
	}
}

func TestAnInterruptedRebuildIsRefusedAndCanBeRepeated(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *system) {
		for n := range uint64(50) {
			s.publish(visit(n))
		}
		testkit.Eventually(t, func() error { return s.counts(50) })
		s.stop()
		for _, fresh := range stores {
			to := fresh(t)
			ctx, cancel := context.WithCancel(t.Context())
			err := analytics.Rebuild(ctx, s.mesh, s.store, to, nil, func(what string, _, _ uint64) {
				if what == "stats" { // They are written, and the progress is not.
					cancel()
				}
			})
			cancel()
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("the interrupted rebuild gave %v", err)
			}
			if _, err := analytics.New(t.Context(), analytics.Config{Mesh: s.mesh, Store: to}); !errors.Is(err, store.ErrSeeding) {
				t.Fatalf("a server on half a rebuild gave %v", err)
			}
			s.must(s.rebuild(to))
			if err := s.rebuild(to); !errors.Is(err, store.ErrOccupied) {
				t.Errorf("a rebuild into a finished store gave %v", err)
			}
			next := s.beside(to)
			s.must(next.counts(50))
			next.stop()
		}
	})
}

func TestRebuildRefusesASourceThatIsMissingOrTheTarget(t *testing.T) {
	for name, fresh := range stores {
		s := newLogs(t, fresh(t))
		if err := s.rebuild(fresh(t)); err == nil || !strings.Contains(err.Error(), "the old store") {
			t.Errorf("%s: from a missing store: %v", name, err)
		}
		s.start()
		if err := s.rebuild(s.store); err == nil || !strings.Contains(err.Error(), "the same") {
			t.Errorf("%s: into itself: %v", name, err)
		}
	}
}

func TestVerifyNamesEachKindOfDifference(t *testing.T) {
	for name, fresh := range stores {
		s := newLogs(t, fresh(t))
		edited, forged := storetest.Event("stale", 0), storetest.Event("forged", 0)
		edited.Version, forged.Settings.Title = 2, "other"
		var last *pb.Position
		for _, event := range []*pb.LinkEvent{
			storetest.Event("good", 0), storetest.Event("missing", 0), storetest.Event("stale", 0), edited, storetest.Event("forged", 0),
		} {
			last = s.appendLink(0, s.encode(event))
		}
		s.must(analytics.OpenStore(t, s.store).PutLinks(t.Context(), 0, eventlog.Place{Sequence: last.GetSequence()},
			[]*pb.LinkEvent{storetest.Event("good", 0), storetest.Event("stale", 0), storetest.Event("extra", 0), forged}))
		want := []string{"extra is extra", "forged differs", "missing is missing", "stale is stale"}
		if got := s.differences(s.store); !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestSeparateStoresDoNotBlockEachOther(t *testing.T) {
	for _, fresh := range stores {
		first := newSystem(t, fresh(t))
		first.publish(visit(0))
		second := first.beside(fresh(t)) // Ready only if it has counted the visit.
		testkit.Eventually(t, func() error { return second.counts(1) })
		first.stop()
		second.must(second.counts(1))
	}
}
