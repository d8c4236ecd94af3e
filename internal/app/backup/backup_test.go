package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/analytics"
	"waypost/internal/domain/control"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a refusal with %q", err, cause)
	}
}

func silent(string, uint64, uint64) {}

// system has three links, and an empty stats store.
type system struct {
	*testmesh.Region
	Source Source
}

func newSystem(t *testing.T) *system {
	region, stats := testmesh.New(t), newStats(t)
	_, err := analytics.Migrate(t.Context(), stats, 0)
	check(t, err)
	for i := range 3 {
		region.Append(t, testmesh.Alias(fmt.Sprint("link-", i), "https://example.org/"))
	}
	return &system{region, Source{Mesh: region.Mesh, Secret: region.Secret, Stats: &stats, Logger: testkit.Logger(t), Progress: silent}}
}

func newStats(t *testing.T) analytics.Store {
	return analytics.Store{File: filepath.Join(t.TempDir(), "stats.db")}
}

func (s *system) save(t *testing.T) string {
	t.Helper()
	path, _, err := s.Source.Save(t.Context(), t.TempDir())
	check(t, err)
	return path
}

func (s *system) publishClicks(t *testing.T, batch *pb.ClickBatch) {
	t.Helper()
	data, err := proto.Marshal(batch)
	check(t, err)
	check(t, eventlog.PublishClicks(t.Context(), s.Local, fmt.Sprint(batch.GetCounter()), data))
}

func open(t *testing.T, path string) *Backup {
	t.Helper()
	b, err := Open(t.Context(), path, silent)
	check(t, err)
	t.Cleanup(b.Close)
	return b
}

func emptyTarget(t *testing.T) Target {
	region := testmesh.New(t)
	for _, log := range eventlog.Logs {
		check(t, region.Local.Copy.DeleteStream(t.Context(), string(log)))
	}
	return Target{Mesh: region.Mesh, Stats: newStats(t), KeepSecret: func() error { return nil }, Progress: silent}
}

func messages(t *testing.T, m *mesh.Mesh, log eventlog.Log) (all []eventlog.Message) {
	t.Helper()
	head, err := eventlog.Head(t.Context(), m.Local, log)
	check(t, err)
	check(t, eventlog.Read(t.Context(), testkit.Logger(t), m.Local, log, 0, head.Sequence, func(batch []eventlog.Message) error {
		all = append(all, batch...)
		return nil
	}))
	return all
}

func TestLogsKeepTheirSequencesUnderANewIdentity(t *testing.T) {
	t.Parallel()
	s, to := newSystem(t), emptyTarget(t)
	s.Append(t, testmesh.Alias("last", "https://example.org/"))
	check(t, eventlog.Remove(t.Context(), s.Local, eventlog.Links, []uint64{1, 3}))
	s.publishClicks(t, &pb.ClickBatch{Counter: 1})
	check(t, eventlog.Remove(t.Context(), s.Local, eventlog.Clicks, []uint64{1}))
	path := s.save(t)
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	check(t, open(t, path).Restore(t.Context(), to))

	if got, want := messages(t, to.Mesh, eventlog.Links), messages(t, s.Mesh, eventlog.Links); len(got) != 2 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	// A log that began again at 1 would have its new batches taken for counted ones.
	if head, err := eventlog.Head(t.Context(), to.Mesh.Local, eventlog.Clicks); head != (eventlog.HeadInfo{Sequence: 1, Epoch: 2, Expired: 1}) {
		t.Errorf("the emptied click log ends at %+v, %v", head, err)
	}
	before, _ := eventlog.OwnIdentity(t.Context(), s.Mesh)
	if after, err := eventlog.OwnIdentity(t.Context(), to.Mesh); after.Lineage == before.Lineage || after.Fingerprint != before.Fingerprint {
		t.Errorf("the identity went from %+v to %+v, %v", before, after, err)
	}
	if err := open(t, path).Restore(t.Context(), to); !errors.Is(err, ErrOccupied) {
		t.Errorf("a second restore gave %v", err)
	}
}

func TestWhatIsInterruptedNeverLooksComplete(t *testing.T) {
	t.Parallel()
	s, folder, to := newSystem(t), t.TempDir(), emptyTarget(t)
	path := s.save(t)
	_, _, err := s.Source.Save(t.Context(), path)
	refused(t, err, "overwrites nothing")

	ctx, cancel := context.WithCancel(t.Context())
	s.Source.Progress = func(what string, _, _ uint64) {
		if _, err := Open(t.Context(), folder, silent); strings.Contains(what, "LINKS") {
			refused(t, err, "no finished backup")
			cancel()
		}
	}
	_, _, err = s.Source.Save(ctx, folder)
	if left, _ := os.ReadDir(folder); err == nil || len(left) > 0 {
		t.Errorf("an interrupted backup gave %v and left %v", err, left)
	}

	ctx, cancel = context.WithCancel(t.Context())
	interrupted := to
	interrupted.Progress = func(string, uint64, uint64) { cancel() }
	refused(t, open(t, path).Restore(ctx, interrupted), "run it again")
	if err := CheckFinished(t.Context(), to.Mesh); !errors.Is(err, ErrUnfinished) {
		t.Errorf("after an interrupted restore: %v", err)
	}
	check(t, open(t, path).Restore(t.Context(), to))
	check(t, CheckFinished(t.Context(), to.Mesh))
	if got := messages(t, to.Mesh, eventlog.Links); len(got) != 3 {
		t.Errorf("the second run restored %d of 3 events", len(got))
	}
}

func TestAnErasureThatEndsDuringTheBackupIsDoneAgain(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	confirm := func(id string) {
		for _, step := range []control.Step{control.Sealed, control.LinksErased, control.StatsErased} {
			s.AppendControl(t, &pb.ControlEvent{Change: &pb.ControlEvent_ErasureConfirmed{
				ErasureConfirmed: &pb.ErasureStep{Step: string(step), ErasureIds: []string{id}},
			}})
		}
	}
	confirm("before")
	check(t, eventlog.Remove(t.Context(), s.Local, eventlog.Links, []uint64{2}))
	tombstone := false
	s.Source.Progress = func(what string, _, _ uint64) {
		if strings.Contains(what, "LINKS") && !tombstone {
			tombstone = true
			s.Append(t, testmesh.Alias("tombstone", ""))
			confirm("during")
		}
	}
	b, confirmed := open(t, s.save(t)), ""
	if links, _ := b.log(0, eventlog.Links); links.Last != 4 {
		t.Errorf("the link log has a gap, and ends at %d, before what filled it", links.Last)
	}
	log, _ := b.log(0, eventlog.Control)
	check(t, b.EachMessage(t.Context(), log, func(message *pb.SavedMessage) error {
		event, err := decodeControl(message.GetData())
		confirmed += fmt.Sprint(event.GetErasureConfirmed().GetErasureIds())
		return err
	}))
	if confirmed != "[before][before][before][][][]" {
		t.Errorf("the backup confirms %s", confirmed)
	}
}

func TestStatsThatDoNotMeetTheClickLogAreRefused(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.publishClicks(t, &pb.ClickBatch{Counter: 1})
	s.publishClicks(t, &pb.ClickBatch{Counter: 2})
	check(t, eventlog.Remove(t.Context(), s.Local, eventlog.Clicks, []uint64{1}))
	_, _, err := s.Source.Save(t.Context(), t.TempDir())
	refused(t, err, "has not counted")
	s.Source.Stats = nil
	check(t, open(t, s.save(t)).Restore(t.Context(), emptyTarget(t)))
}

func TestNoWorkerIDGoesBackInTime(t *testing.T) {
	t.Parallel()
	s, to := newSystem(t), emptyTarget(t)
	// The lost system's clock was an hour ahead of this one.
	ahead := time.Now().Add(time.Hour)
	generator := snowflake.NewGenerator(0, func() time.Time { return ahead })
	generator.SetLease(snowflake.Lease{Worker: 3, Until: ahead.UnixMilli()})
	id, err := generator.Next()
	check(t, err)
	event := testmesh.Alias(snowflake.NewCodec(s.Secret.Key(secret.Codes)).Encode(id), "https://example.org/")
	event.CodeKind = pb.CodeKind_CODE_KIND_MINTED
	s.Append(t, event)
	b := open(t, s.save(t))
	check(t, b.Restore(t.Context(), to))

	leases, err := to.Mesh.Local.Copy.KeyValue(t.Context(), "workers")
	check(t, err)
	for worker, least := range map[string]time.Time{"0": b.Ended, "3": ahead, "31": b.Ended} {
		entry, err := leases.Get(t.Context(), worker)
		check(t, err)
		var lease pb.WorkerLease
		check(t, proto.Unmarshal(entry.Value(), &lease))
		if lease.GetUntilUnixMs() < least.UnixMilli() {
			t.Errorf("worker %s can mint from %d, before %d", worker, lease.GetUntilUnixMs(), least.UnixMilli())
		}
	}
}
