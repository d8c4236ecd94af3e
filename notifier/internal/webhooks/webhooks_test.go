package webhooks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/feed"
	"waypost/notifier/internal/bucket"
	"waypost/notifier/internal/outbound"
	"waypost/notifier/internal/peers"
	pb "waypost/proto"
)

// world is a region with one owner, and of a writer only what appends notes.
type world struct {
	t      *testing.T
	region *testmesh.Region
	reader *feed.Reader
	bucket *bucket.Bucket
	// overtakePause has the next pause's note end up as an ordinary one, as when such a one lands just after it.
	overtakePause atomic.Bool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	region, logger := testmesh.New(t), testkit.Logger(t)
	view, state := region.NewState(t, testmesh.NewStore(t))
	testmesh.Follow(t, view, state)
	presenter, err := api.NewPresenter("https://s.example", region.RegionName)
	must(t, err)
	w := &world{t: t, region: region, bucket: &bucket.Bucket{Mesh: region.Mesh}, reader: &feed.Reader{
		Mesh: region.Mesh, Control: state, View: view, Presenter: presenter, Secret: region.Secret, Logger: logger,
	}}
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: "key", Owner: "ana", Scope: pb.Scope_SCOPE_WRITE}}})
	writer, err := rpc.Listen(region.Local.Conn, rpc.Commands, 1, logger, func(ctx context.Context, command *pb.Command) (*pb.CommandResult, error) {
		note := &pb.ControlEvent_WebhookNoted{WebhookNoted: command.GetNoteWebhook()}
		if w.overtakePause.Swap(false) {
			note.WebhookNoted.Paused = ""
		}
		data, _ := proto.Marshal(&pb.ControlEvent{Id: command.GetId(), At: timestamppb.Now(), Change: note})
		_, err := eventlog.AppendControl(ctx, region.Local, state.Cursors[0].Sequence(), data)
		return new(pb.CommandResult), err
	})
	must(t, err)
	testkit.Run(t, writer.Run)
	return w
}

func (w *world) control(event *pb.ControlEvent) {
	event.Id, event.At, event.Actor = rand.Text(), timestamppb.Now(), &pb.Actor{KeyId: "key"}
	must(w.t, w.reader.Control.Cursors.Wait(w.t.Context(), w.region.AppendControl(w.t, event)))
}

// notifier runs until the test ends, or until stop.
func (w *world) notifier() (stop func()) {
	tail, jobs := feed.NewTail(w.reader), peers.New(w.region.Mesh)
	d, err := New(Config{
		Reader: w.reader, Tail: tail, Jobs: jobs, Bucket: w.bucket, Logger: w.reader.Logger,
		Allow: outbound.Guard{netip.MustParsePrefix("127.0.0.0/8")},
	})
	must(w.t, err)
	stops := []func(){testkit.Run(w.t, d.Run), testkit.Run(w.t, tail.Run), testkit.Run(w.t, jobs.Run)}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// webhook makes one that is as old as given.
func (w *world) webhook(id string, age time.Duration) *rig.Receiver {
	receiver := rig.NewReceiver()
	w.t.Cleanup(receiver.Close)
	start, err := w.reader.End(w.t.Context())
	must(w.t, err)
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_WebhookSet{WebhookSet: &pb.Webhook{
		Id: id, Owner: "ana", Revision: 1, Url: receiver.URL, SecretId: id, StartId: "start", Start: start.Proto(),
		CreatedAt: timestamppb.New(time.Now().Add(-age)),
	}}})
	receiver.Trust(w.reader.Control.WebhookSecrets(w.current(id), time.Now())[0])
	return receiver
}

func (w *world) current(id string) control.Webhook {
	webhook, _ := w.reader.Control.Webhook(id)
	return webhook
}

// change makes a revision. One that has seen the pause resumes from its place, as a writer's does.
func (w *world) change(id string, sawPause bool) {
	current := w.current(id)
	next := proto.CloneOf(current.Webhook)
	next.Revision++
	if sawPause {
		next.Start, next.StartId = current.Note.GetPlace().GetCursor(), "paused"
	}
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_WebhookSet{WebhookSet: next}})
}

func (w *world) create(code string) *pb.LinkEvent {
	event := testmesh.Alias(code, "https://example.org/")
	w.region.Append(w.t, event)
	return event
}

func (w *world) awaitPause(id, reason string) {
	w.t.Helper()
	testkit.Eventually(w.t, func() error {
		if why := w.reader.Control.WhyPaused(w.current(id)); !strings.Contains(why, reason) {
			return fmt.Errorf("it is paused for %q, want %q", why, reason)
		}
		return nil
	})
}

// awaitCodes wants each once, in any order.
func (w *world) awaitCodes(receiver *rig.Receiver, want ...string) {
	w.t.Helper()
	testkit.Eventually(w.t, func() error {
		var got []string
		for _, event := range receiver.Taken() {
			got = append(got, event.Data.Code)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// awaitSaved returns once a webhook's saved progress meets a condition.
func (w *world) awaitSaved(id string, holds func(*pb.WebhookProgress) bool) *pb.WebhookProgress {
	w.t.Helper()
	saved := new(pb.WebhookProgress)
	testkit.Eventually(w.t, func() error {
		if err := w.bucket.Load(w.t.Context(), keyOf(id), saved); err != nil || !holds(saved) {
			return fmt.Errorf("saved is %v: %w", saved, err)
		}
		return nil
	})
	return saved
}

func answering(status int) func(http.ResponseWriter, rig.Event) int {
	return func(http.ResponseWriter, rig.Event) int { return status }
}

func TestALinksEventsArriveOnceAndInOrderThroughFailures(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", 0)
	var attempts atomic.Int32
	receiver.AnswerWith(func(http.ResponseWriter, rig.Event) int {
		if attempts.Add(1)%3 == 0 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	const links, versions = 20, 4
	for i := range links {
		event := w.create(fmt.Sprint(i))
		for range versions - 1 {
			event = testmesh.Next(event, func(*pb.LinkEvent) {})
			w.region.Append(t, event)
		}
	}
	w.notifier()
	testkit.Eventually(t, func() error {
		if taken := len(rig.Distinct(receiver.Taken())); taken < links*versions {
			return fmt.Errorf("%d events have come", taken)
		}
		return nil
	})
	last := map[string]uint64{}
	for _, event := range receiver.Taken() {
		if event.Data.Version != last[event.Data.Code]+1 {
			t.Fatalf("version %d of link %s came after %d", event.Data.Version, event.Data.Code, last[event.Data.Code])
		}
		last[event.Data.Code]++
	}
}

func TestAReceiverThatHangsHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	hanging, sound := w.webhook("hanging", 0), w.webhook("sound", 0)
	released := make(chan struct{})
	hanging.AnswerWith(func(http.ResponseWriter, rig.Event) int {
		<-released
		return http.StatusOK
	})
	defer close(released)
	w.create("a")
	w.create("b")
	w.notifier()
	w.awaitCodes(sound, "a", "b")
	w.create("c")
	w.awaitCodes(sound, "a", "b", "c")
	if taken := hanging.Taken(); len(taken) > 0 {
		t.Errorf("the one that hangs took %v", taken)
	}
}

func TestRetryAfterOutlastsARestartAndADayOfFailurePauses(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", 0)
	receiver.AnswerWith(func(answer http.ResponseWriter, _ rig.Event) int {
		answer.Header().Set("Retry-After", "3600")
		return http.StatusTooManyRequests
	})
	stop := w.notifier()
	w.create("held")
	saved := w.awaitSaved("a", func(p *pb.WebhookProgress) bool { return p.GetFailingSince() != nil })
	stop()
	if wait := saved.GetNextAttemptAt().AsTime().Sub(saved.GetFailingSince().AsTime()); wait != time.Hour {
		t.Errorf("it waits for %v", wait)
	}

	witness := w.webhook("witness", 0)
	stop = w.notifier()
	w.create("later")
	w.awaitCodes(witness, "later")
	stop()
	if receiver.Attempts() != 1 {
		t.Fatalf("%d attempts within the hour", receiver.Attempts())
	}

	saved.FailingSince, saved.NextAttemptAt = timestamppb.New(time.Now().Add(-giveUpAfter)), timestamppb.Now()
	must(t, w.bucket.Save(t.Context(), keyOf("a"), saved))
	w.notifier()
	w.awaitPause("a", "has failed for a day: it answered 429")
	receiver.AnswerWith(nil)
	w.change("a", true)
	w.awaitCodes(receiver, "held", "later")
}

func TestBackOffFillsADayWithAboutFiftyAttempts(t *testing.T) {
	attempts := 1
	for failing := time.Duration(0); failing < giveUpAfter; attempts++ {
		pause := backOff(failing, 0)
		if pause <= 0 || pause > longestBackOff {
			t.Fatalf("after %v it waits for %v", failing, pause)
		}
		failing += pause
	}
	if attempts < 45 || attempts > 65 {
		t.Errorf("%d attempts", attempts)
	}
	if pause := backOff(0, 100*giveUpAfter); pause != giveUpAfter {
		t.Errorf("a receiver made it wait for %v", pause)
	}
}

func TestALostBucketRepeatsOnlyWhatCameAfterTheLastNote(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", noteEvery)
	w.create("before")
	stop := w.notifier()
	testkit.Eventually(t, func() error {
		if w.current("a").Note == nil {
			return fmt.Errorf("no note after %d attempts", receiver.Attempts())
		}
		return nil
	})
	stop()
	page, err := w.reader.Read(t.Context(), feed.CursorOf(w.current("a").Note.GetPlace().GetCursor()), feed.Filter{}, feed.Limit{Events: 9, Bytes: 9999})
	must(t, err)
	// On a slow machine the note can come before the delivery.
	want := append(slices.Repeat([]string{"before"}, len(receiver.Taken())+len(page.Events)), "then")

	must(t, w.region.Local.Copy.DeleteKeyValue(t.Context(), "notifier"))
	w.create("then")
	w.notifier()
	w.awaitCodes(receiver, want...)
}

func TestAWebhookThatHasMissedClicksPausesAndSaysSo(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", 0)
	for counter, code := range []string{"expired", "kept"} {
		tally := &pb.Tally{Key: &pb.LinkKey{Code: code}, Owner: "ana", Minute: 1, Clicks: 1}
		data, _ := proto.Marshal(&pb.ClickBatch{Counter: uint64(counter + 1), FlushedAt: timestamppb.Now(), Tallies: []*pb.Tally{tally}})
		must(t, eventlog.PublishClicks(t.Context(), w.region.Local, code, data))
	}
	clicks, err := w.region.Local.Copy.Stream(t.Context(), string(eventlog.Clicks))
	must(t, err)
	must(t, clicks.Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	w.create("link")
	w.notifier()
	w.awaitPause("a", "are missed from region local")
	w.change("a", false) // A change from another region has crossed the pause.
	w.awaitPause("a", "are missed from region local")
	w.change("a", true)
	w.awaitCodes(receiver, "kept", "link")
}

func TestAPauseThatAnotherNoteOvertakesIsNotedAgain(t *testing.T) {
	w := newWorld(t)
	w.overtakePause.Store(true)
	w.webhook("a", 0).AnswerWith(answering(http.StatusGone))
	w.notifier()
	w.create("a")
	w.awaitPause("a", "410")
}

func TestAnErasedEventIsNotTriedAgain(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", 0)
	receiver.AnswerWith(answering(http.StatusBadGateway))
	w.notifier()
	erased := w.create("erased")
	w.awaitSaved("a", func(p *pb.WebhookProgress) bool { return p.GetFailingSince() != nil })
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_ErasureAsked{ErasureAsked: &pb.Erasure{Key: erased.GetKey()}}})
	w.awaitSaved("a", func(p *pb.WebhookProgress) bool { return p.GetFailingSince() == nil })
	receiver.AnswerWith(nil)
	w.create("other")
	w.awaitCodes(receiver, "other")
}

func TestALargeEventIsDelivered(t *testing.T) {
	w := newWorld(t)
	receiver := w.webhook("a", 0)
	w.notifier()
	w.create("a")
	for _, code := range []string{"b", "c", "d", "e", "f"} { // More than an owner may have under way.
		w.region.Append(t, testmesh.Alias(code, "https://example.org/"+strings.Repeat("x", 2*pageBytes)))
	}
	w.create("g")
	w.awaitCodes(receiver, "a", "b", "c", "d", "e", "f", "g")
}

func TestASenderWaitsForItsOwnersReadTime(t *testing.T) {
	t.Parallel()
	var defaults *budget.Budgets
	spent := defaults.Rate(budget.ReadTime, time.Minute)
	spent.Charge("", int(budget.ReadTime.Value)*3600)
	s := &sender{Dispatcher: &Dispatcher{reads: defaults.Reads(spent, 1)}}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	if err := s.inTurn(ctx, func(context.Context) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
