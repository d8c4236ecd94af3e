package analytics_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"waypost/analytics"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// convert reports the nth conversion of menu in a region.
func (s *system) convert(region uint32, n int) {
	report := storetest.Conversion(menu.GetCode(), n)
	report.Minute = int64(clicks.MinuteOf(time.Now()) - clicks.Day)
	s.publish(&pb.ClickBatch{BootId: 2, Counter: uint64(n + 1), Region: region, Conversions: []*pb.Conversion{report}})
}

func (s *system) awaitConversions(want uint64) {
	s.Helper()
	testkit.Eventually(s, func() error {
		stats, err := s.menuStats(nil)
		if sums := stats.GetConversions(); err == nil && (len(sums) != 1 || sums[0].GetCount() != want) {
			err = fmt.Errorf("the conversions are %v, want %d", sums, want)
		}
		return err
	})
}

func TestConversionsThatAnOlderBuildReadPastAreRecovered(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *system) {
		s.convert(0, 0)
		s.awaitConversions(1)
		s.stop()
		s.convert(0, 1)
		s.publish(visit(0))

		// An older build stores its place, and of the ledger only the fields that it knows.
		db := analytics.OpenStore(t, s.store)
		progress, err := db.ClickProgress(t.Context(), 0)
		s.must(err)
		s.must(db.Append(t.Context(), 0, store.Progress{Place: eventlog.Place{Sequence: 3}, Step: progress.Step + 1, Ledger: []byte(`{"boots":{}}`)}, nil))
		s.start()
		s.awaitConversions(2)
	})
}

func TestConversionsSurviveARebuildAndABackup(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *system) {
		for n := range 20 {
			s.convert(0, n)
			s.convert(1, n)
		}
		s.forget()
		s.awaitConversions(20)
		s.stop()
		var backup bytes.Buffer
		_, err := analytics.Save(t.Context(), s.mesh, s.store, &backup, func(uint64, uint64) {})
		s.must(err)
		s.must(analytics.CheckSaved(t.Context(), bytes.NewReader(backup.Bytes())))
		identity, err := eventlog.OwnIdentity(t.Context(), s.mesh)
		s.must(err)

		copies := []analytics.Store{inFile(t)}
		loader, err := analytics.NewLoader(t.Context(), copies[0], 0, identity.Fingerprint)
		s.must(err)
		s.must(loader.Load(t.Context(), &backup))
		s.must(loader.Close())
		for _, fresh := range stores {
			copies = append(copies, fresh(t))
			s.must(s.rebuild(copies[len(copies)-1]))
		}
		for _, copied := range copies {
			next := s.beside(copied)
			next.awaitConversions(20)
			next.stop()
		}
	})
}
