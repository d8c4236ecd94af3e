package scanner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/feed"
	"waypost/notifier/internal/bucket"
	pb "waypost/proto"
)

// fixture runs a scanner on real logs, and takes its commands in place of a writer.
type fixture struct {
	*testing.T
	*Scanner
	region   *testmesh.Region
	reader   *feed.Reader
	service  *rig.ScanService
	settings Settings
	stop     func()

	elsewhere, noWriter atomic.Bool

	commandsMu sync.Mutex
	commands   []*pb.Command
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, region: testmesh.New(t), service: rig.NewScanService()}
	t.Cleanup(f.service.Close)
	view, state := f.region.NewState(t, testmesh.NewStore(t))
	testmesh.Follow(t, view, state)
	f.reader = &feed.Reader{Mesh: f.region.Mesh, Control: state, View: view, Secret: f.region.Secret, Logger: testkit.Logger(t)}
	f.settings = Settings{WebRiskKey: rig.ScanKey, WebRiskURL: f.service.URL, Rate: 1000}
	return f
}

// start returns once the scanner has saved its place.
func (f *fixture) start() *fixture {
	tail := feed.NewTail(f.reader)
	f.Scanner = New(Config{
		Settings: f.settings, Reader: f.reader, Tail: tail, HasJob: func(string) bool { return !f.elsewhere.Load() },
		Bucket: &bucket.Bucket{Mesh: f.region.Mesh}, Logger: f.reader.Logger,
	})[0]
	f.send = func(_ context.Context, _ *mesh.Origin, command *pb.Command) (*pb.CommandResult, error) {
		if f.noWriter.Load() {
			return nil, problem.Unavailable("no writer")
		}
		f.commandsMu.Lock()
		defer f.commandsMu.Unlock()
		f.commands = append(f.commands, command)
		return nil, nil
	}
	testkit.Run(f.T, tail.Run)
	f.stop = testkit.Run(f.T, f.Scanner.Run)
	f.await("a saved place", func() bool { return f.stored().GetFront() != nil })
	return f
}

func (f *fixture) stored() *pb.ScanProgress {
	stored := new(pb.ScanProgress)
	if err := f.Bucket.Load(f.Context(), f.jobName(), stored); err != nil {
		f.Fatal(err)
	}
	return stored
}

func (f *fixture) await(what string, condition func() bool) {
	f.Helper()
	testkit.Eventually(f.T, func() error {
		if condition() {
			return nil
		}
		return fmt.Errorf("waiting for %s, with the status %v", what, f.Status())
	})
}

func site(name string) string { return "https://" + name + ".example/" }

func (f *fixture) create(owner, name string) *pb.LinkEvent {
	event := testmesh.Alias(name, site(name))
	event.Owner = owner
	f.region.Append(f.T, event)
	return event
}

func (f *fixture) edit(current *pb.LinkEvent, change func(*pb.LinkEvent)) *pb.LinkEvent {
	next := testmesh.Next(current, change)
	f.region.Append(f.T, next)
	return next
}

func (f *fixture) calls(name string) (count int) {
	for _, destination := range f.service.Asked() {
		if destination == site(name) {
			count++
		}
	}
	return count
}

func (f *fixture) awaitCall(name string) {
	f.Helper()
	f.await("a call for "+name, func() bool { return f.calls(name) > 0 })
}

// settle waits until all changes so far are checked.
func (f *fixture) settle() {
	f.Helper()
	name := fmt.Sprint("marker", time.Now().UnixNano())
	f.create(name, name)
	f.awaitCall(name)
	f.await("no backlog", func() bool { return f.Status().GetBacklogSeconds() == 0 && f.Status().GetEarlierLinksAt() == nil })
}

func (f *fixture) wantCalls(want map[string]int) {
	f.Helper()
	for name, count := range want {
		if got := f.calls(name); got != count {
			f.Errorf("%d calls for %s, want %d", got, name, count)
		}
	}
}

func (f *fixture) awaitHits(code string) (hits []*pb.Hit) {
	f.Helper()
	f.await("a block of "+code, func() bool {
		f.commandsMu.Lock()
		defer f.commandsMu.Unlock()
		i := slices.IndexFunc(f.commands, func(c *pb.Command) bool { return c.GetBlockLink().GetKey().GetCode() == code })
		if i >= 0 {
			hits = f.commands[i].GetHits()
		}
		return i >= 0
	})
	return hits
}

func (f *fixture) answerAll(status int) { f.service.AnswerWith(func(string) int { return status }) }

func TestEveryNewWebDestinationCostsOneCall(t *testing.T) {
	f := newFixture(t).start()
	f.service.List(site("variant"), "MALWARE", "SOCIAL_ENGINEERING")
	current := f.edit(f.create("ana", "plain"), func(e *pb.LinkEvent) {
		e.Settings.FallbackUrl = site("fallback")
		e.Settings.Rules = []*pb.Rule{
			{LongUrl: "mailto:ana@example.org"}, {LongUrl: site("rule")}, {Split: []*pb.Variant{{LongUrl: site("variant")}, {LongUrl: site("rule")}}},
		}
	})
	f.region.Append(t, testmesh.Alias("twin", site("variant")))
	own, twins := f.awaitHits("plain"), f.awaitHits("twin")
	if len(own) != 2 || own[0].GetDestination() != site("variant") || !strings.Contains(own[0].GetReason(), "Advisory provided by Google") {
		t.Fatalf("the hits are %v", own)
	}
	if slices.Equal(own[0].GetFinding(), own[1].GetFinding()) || slices.Equal(own[0].GetFinding(), twins[0].GetFinding()) {
		t.Error("another threat or link has the same finding")
	}
	f.settle()

	// After a restart no verdict is cached, so only the comparison spares calls.
	f.stop()
	f.start()
	current = f.edit(current, func(e *pb.LinkEvent) { e.Settings.Title = "A title" })
	current = f.edit(current, func(e *pb.LinkEvent) { e.Settings.FallbackUrl = site("later") })
	f.settle()
	f.wantCalls(map[string]int{"plain": 1, "fallback": 1, "rule": 1, "variant": 1, "later": 1})
	if slices.Contains(f.service.Asked(), "mailto:ana@example.org") {
		t.Error("a mail address was sent")
	}

	current = f.edit(current, func(e *pb.LinkEvent) { e.Change, e.Deleted = pb.Change_CHANGE_DELETED, true })
	f.edit(current, func(e *pb.LinkEvent) { e.Change, e.Deleted = pb.Change_CHANGE_RESTORED, false })
	f.await("the restored link's check", func() bool { return f.calls("plain") == 2 })
}

func TestASchemeInCapitalsIsCheckedToo(t *testing.T) {
	settings := &pb.LinkSettings{LongUrl: "HTTPS://a.example/", FallbackUrl: "hTTp://b.example/", Rules: []*pb.Rule{{LongUrl: "httpx://c.example/"}}}
	if got := webDestinations(&pb.LinkEvent{Settings: settings}); !slices.Equal(got, []string{"HTTPS://a.example/", "hTTp://b.example/"}) {
		t.Errorf("it checks %v", got)
	}
}

func TestAFirstStartChecksWhatStillLeadsSomewhere(t *testing.T) {
	f := newFixture(t)
	f.settings.Since = time.Now().Add(-time.Hour)
	old := testmesh.Alias("old", site("old"))
	old.At = timestamppb.New(time.Now().Add(-2 * time.Hour))
	f.region.Append(t, old)
	foreign := testmesh.Alias("foreign", site("foreign"))
	foreign.Origin = 7
	f.region.Append(t, foreign)
	f.create("ana", "kept")
	f.edit(f.create("ana", "replaced"), func(e *pb.LinkEvent) { e.Settings.LongUrl = site("replacement") })
	f.edit(f.create("ana", "deleted"), func(e *pb.LinkEvent) { e.Change, e.Deleted = pb.Change_CHANGE_DELETED, true })
	erasure := &pb.Erasure{Key: f.create("ana", "erased").GetKey()}
	f.region.AppendControl(t, &pb.ControlEvent{Id: "e", MinReader: 1, Change: &pb.ControlEvent_ErasureAsked{ErasureAsked: erasure}})
	testkit.Eventually(t, func() error {
		return errors.Join(f.reader.Control.Cursors.Of(0).Sync(t.Context()), f.reader.View.Cursors.Of(0).Sync(t.Context()))
	})

	f.start().settle()
	f.wantCalls(map[string]int{"kept": 1, "replacement": 1, "old": 0, "foreign": 0, "replaced": 0, "deleted": 0, "erased": 0})

	f.stop()
	if err := f.Bucket.Delete(t.Context(), f.jobName()); err != nil {
		t.Fatal(err)
	}
	f.create("ana", "meanwhile")
	f.start().settle()
	f.wantCalls(map[string]int{"kept": 2, "meanwhile": 1, "old": 0})
}

func TestManyLinksDoNotHoldUpAnotherOwners(t *testing.T) {
	const many = 300
	imported := func(f *fixture) {
		for i := range many {
			f.create("ana", fmt.Sprint("n", i))
		}
	}
	for name, arrange := range map[string]func(*fixture){
		"from before scanning began": imported,
		"an import": func(f *fixture) {
			f.start().stop()
			imported(f)
		},
		"one link's rules": func(f *fixture) {
			f.start().stop()
			event := testmesh.Alias("rules", "mailto:ana@example.org")
			for i := range many {
				event.Settings.Rules = append(event.Settings.Rules, &pb.Rule{LongUrl: site(fmt.Sprint("n", i))})
			}
			f.region.Append(f.T, event)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			// The calls wait until the other owner's link exists, so the order does not depend on speed.
			exists := make(chan struct{})
			f.service.AnswerWith(func(string) int { <-exists; return http.StatusOK })
			f.start()
			f.create("ben", "urgent")
			f.await("the link in the tail", func() bool { return tailHas(f, "urgent") })
			close(exists)
			f.settle()
			if at := slices.Index(f.service.Asked(), site("urgent")); at < 0 || at > many/3 {
				t.Errorf("the other owner's link was call %d", at)
			}
			for i := range many {
				f.wantCalls(map[string]int{fmt.Sprint("n", i): 1})
			}
		})
	}
}

func tailHas(f *fixture, code string) bool {
	watch := f.Tail.Watch(feed.Filter{Types: changeTypes})
	defer watch.Close()
	page, _ := watch.Read(feed.CursorOf(f.stored().GetFront()), feed.Limit{Events: 1000, Bytes: 1 << 20})
	return slices.ContainsFunc(page.Events, func(event *feed.Event) bool { return event.Link.Code == code })
}

func TestRestartsInTheMiddleOfAnImportSkipNothing(t *testing.T) {
	const many = 200
	f := newFixture(t)
	f.settings.Rate = 100
	f.start().stop()
	for i := range many {
		f.create([]string{"ana", "ben"}[i%2], fmt.Sprint("n", i))
	}
	for _, calls := range []int{20, 90, 150} {
		f.start().await("more calls", func() bool { return len(f.service.Asked()) >= calls })
		f.stop()
	}
	f.start().settle()
	for i := range many {
		if f.calls(fmt.Sprint("n", i)) == 0 {
			t.Errorf("link %d was skipped", i)
		}
	}
	if calls := len(f.service.Asked()); calls > many+1+3*maxTurnSize {
		t.Errorf("%d calls for %d links", calls, many)
	}
}

func TestAnOutageIsVisibleAndLosesNothing(t *testing.T) {
	for status, cause := range map[int]string{
		http.StatusServiceUnavailable: "503 UNAVAILABLE",
		http.StatusTooManyRequests:    "429 RESOURCE_EXHAUSTED (RATE_LIMIT_EXCEEDED)",
		http.StatusBadRequest:         "400 INVALID_ARGUMENT",
	} {
		t.Run(cause, func(t *testing.T) {
			f := newFixture(t).start()
			f.answerAll(status)
			f.create("ana", "first")
			f.await("the outage", func() bool { return f.Status().GetDown() && f.Status().GetBacklogSeconds() > 0 })
			if got := f.Status().GetLastError(); got != "it answered "+cause {
				t.Errorf("the error is %q", got)
			}
			f.create("ana", "second")
			f.await("a probe", func() bool { return slices.Contains(f.service.Asked(), harmless) })
			f.stop()
			f.wantCalls(map[string]int{"first": 1, "second": 0})

			f.service.List(site("first"), "MALWARE")
			f.service.List(site("second"), "MALWARE")
			f.answerAll(http.StatusOK)
			f.start()
			f.awaitHits("first")
			f.awaitHits("second")
			f.await("all to be well", func() bool { return f.Status().GetRetrying() == 0 && f.Status().GetBacklogSeconds() == 0 })
		})
	}
}

func TestAQuotaOnlySlowsScanning(t *testing.T) {
	f := newFixture(t).start()
	var window int64
	var used int
	f.service.AnswerWith(func(string) int {
		if now := time.Now().Unix(); now != window {
			window, used = now, 0
		}
		used++
		if used > 20 {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	for i := range 50 {
		f.service.List(site(fmt.Sprint("n", i)), "MALWARE")
		f.create("ana", fmt.Sprint("n", i))
	}
	for i := range 50 {
		f.awaitHits(fmt.Sprint("n", i))
	}
}

// Set aside, they would pile up for as long as links come faster than the quota allows, and then be given up.
func TestDestinationsOverAQuotaKeepTheirPlace(t *testing.T) {
	f := newFixture(t).start()
	f.stop()
	f.service.AnswerWith(func(destination string) int {
		if destination == site("within") {
			return http.StatusOK
		}
		return http.StatusTooManyRequests
	})
	r := &run{Scanner: f.Scanner}
	r.front.add(&job{destinations: []string{site("over"), site("within")}})
	r.front.add(&job{destinations: []string{site("also-over")}})
	if err := r.turn(t.Context(), &r.front.queue); err != nil || r.front.size() != 2 || len(r.retries) != 0 {
		t.Fatalf("%d destinations wait and %d are set aside: %v", r.front.size(), len(r.retries), err)
	}
	// A hook can answer 429 for certain destinations always, and those must not stop the queue.
	if err := r.turn(t.Context(), &r.front.queue); err != nil || r.front.size() != 0 || len(r.retries) != 2 {
		t.Fatalf("after a turn without a verdict, %d wait and %d are set aside: %v", r.front.size(), len(r.retries), err)
	}
}

func TestARetryOutlastsAViewThatIsBehind(t *testing.T) {
	f := newFixture(t).start()
	f.stop()
	behind, _ := f.region.NewState(t, testmesh.NewStore(t))
	stopView := testkit.Run(t, behind.Run)
	testkit.Eventually(t, behind.Ready)
	stopView()
	f.Reader = &feed.Reader{Mesh: f.region.Mesh, Control: f.reader.Control, View: behind}
	r := &run{Scanner: f.Scanner}
	r.setAside(jobFor(f.create("ana", "new"), nil), site("new"))
	r.retries[0].Due = nil

	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := r.dueRetries(brief); err == nil || len(r.retries) != 1 {
		t.Fatalf("%d retries are left, with the error %v", len(r.retries), err)
	}
	testkit.Run(t, behind.Run)
	f.await("the retry", func() bool {
		due, err := r.dueRetries(t.Context())
		return err == nil && due.size() == 1
	})
}

func TestARefusedDestinationHoldsUpNothing(t *testing.T) {
	f := newFixture(t).start()
	f.service.AnswerWith(func(destination string) int {
		if destination == site("refused") {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	refused := f.create("ana", "refused")
	f.awaitCall("refused")
	f.settle()
	if status := f.Status(); status.GetDown() || status.GetRetrying() != 1 || strings.Contains(status.GetLastError(), "refused.example") {
		t.Errorf("the status is %v", status)
	}
	f.edit(refused, func(e *pb.LinkEvent) { e.Settings.LongUrl = site("other") })
	f.await("the retries to end", func() bool { return f.Status().GetRetrying() == 0 })
}

func TestRetriesAreBounded(t *testing.T) {
	f := newFixture(t).start()
	f.stop()
	r := &run{Scanner: f.Scanner, retries: []*pb.ScanRetry{{Failures: 1}, {Failures: 9}}}
	for i := range maxRetries - 1 {
		r.setAside(new(job), site(fmt.Sprint(i)))
		r.setAside(new(job), site(fmt.Sprint(i)))
	}
	if len(r.retries) != maxRetries || slices.ContainsFunc(r.retries, func(retry *pb.ScanRetry) bool { return retry.GetFailures() != 1 }) {
		t.Errorf("%d retries, or the most hopeless one stayed", len(r.retries))
	}
	if first, last := retryDelay(1), retryDelay(1000); first != time.Second || last != 24*time.Hour {
		t.Errorf("the delays go from %s to %s", first, last)
	}
}

func TestAHitWaitsForAWriter(t *testing.T) {
	f := newFixture(t).start()
	f.noWriter.Store(true)
	f.service.List(site("bad"), "MALWARE")
	f.create("ana", "bad")
	f.await("the error", func() bool { return strings.Contains(f.Status().GetLastError(), "no writer") })
	f.noWriter.Store(false)
	f.awaitHits("bad")
	f.wantCalls(map[string]int{"bad": 1})
}

func TestOnlyTheNotifierWithTheJobScans(t *testing.T) {
	f := newFixture(t).start()
	f.elsewhere.Store(true)
	f.await("the job to go", func() bool { return f.Status() == nil })
	f.create("ana", "meanwhile")
	f.elsewhere.Store(false)
	f.awaitCall("meanwhile")
}
