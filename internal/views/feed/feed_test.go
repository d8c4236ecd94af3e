package feed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/api"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

var (
	anas  = Filter{Owner: "ana"}
	large = Limit{Events: 1000, Bytes: 1 << 20}
)

type world struct {
	*Reader
	t       *testing.T
	region  *testmesh.Region
	batches []*pb.ClickBatch // by sequence, from 1
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	region := testmesh.New(t)
	view, state := region.NewState(t, testmesh.NewStore(t))
	testmesh.Follow(t, view, state)
	presenter, err := api.NewPresenter("https://s.example", region.RegionName)
	must(t, err)
	reader := &Reader{Mesh: region.Mesh, Control: state, View: view, Presenter: presenter, Secret: region.Secret, Logger: testkit.Logger(t)}
	return &world{Reader: reader, t: t, region: region, batches: []*pb.ClickBatch{nil}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) create(code, owner string) *pb.LinkEvent {
	event := testmesh.Alias(code, "https://example.org/"+code)
	event.Owner = owner
	w.region.Append(w.t, event)
	return event
}

func (w *world) control(event *pb.ControlEvent) {
	event.Id, event.At = rand.Text(), timestamppb.Now()
	must(w.t, w.Control.Cursors.Wait(w.t.Context(), w.region.AppendControl(w.t, event)))
}

// click appends a batch with a tally for each "owner/code".
func (w *world) click(links ...string) {
	batch := &pb.ClickBatch{MinReader: 1, BootId: 7, Counter: uint64(len(w.batches)), FlushedAt: timestamppb.Now()}
	for _, name := range links {
		owner, code, _ := strings.Cut(name, "/")
		batch.Tallies = append(batch.Tallies, &pb.Tally{Key: &pb.LinkKey{Code: code}, Owner: owner, Minute: 1, Clicks: 1})
	}
	w.publish(batch)
}

func (w *world) publish(batch *pb.ClickBatch) {
	data, err := proto.Marshal(batch)
	must(w.t, err)
	must(w.t, eventlog.PublishClicks(w.t.Context(), w.region.Local, rand.Text(), data))
	w.batches = append(w.batches, batch)
}

// replace does to batches what an erasure does.
func (w *world) replace(sequences ...uint64) {
	for _, sequence := range sequences {
		clean := proto.CloneOf(w.batches[sequence])
		clean.CopyOf = sequence
		w.publish(clean)
	}
	must(w.t, eventlog.Remove(w.t.Context(), w.region.Local, eventlog.Clicks, sequences))
}

func (w *world) expireBefore(sequence uint64) {
	stream, err := w.region.Local.Copy.Stream(w.t.Context(), string(eventlog.Clicks))
	must(w.t, err)
	must(w.t, stream.Purge(w.t.Context(), jetstream.WithPurgeSequence(sequence)))
}

// readAll passes each cursor through its sealed form, as a caller does.
func (w *world) readAll(from Cursor, filter Filter, limit Limit) (events []*Event, next Cursor) {
	w.t.Helper()
	for more := true; more; {
		page, err := w.Read(w.t.Context(), from, filter, limit)
		must(w.t, err)
		from, err = w.Open(w.Seal(page.Next))
		must(w.t, err)
		events, more = append(events, page.Events...), page.More
	}
	return events, from
}

func names(events []*Event) (all []string) {
	for _, event := range events {
		all = append(all, event.Type+" "+event.Link.Code)
	}
	return all
}

func ids(events []*Event) (all []string) {
	for _, event := range events {
		all = append(all, event.ID())
	}
	return all
}

func (w *world) expect(from Cursor, filter Filter, want ...string) Cursor {
	w.t.Helper()
	events, next := w.readAll(from, filter, large)
	if got := names(events); !slices.Equal(got, want) {
		w.t.Fatalf("got %q, want %q", got, want)
	}
	return next
}

// fill writes a seeded mix of all three logs, and gives what ana should see.
func (w *world) fill(seed uint64, steps int) (want []string) {
	random := mathrand.New(mathrand.NewPCG(seed, 0))
	for step := range steps {
		owner, code := []string{"ana", "banana"}[random.IntN(2)], fmt.Sprint("c", seed, "-", step)
		var made []string
		switch random.IntN(3) {
		case 0:
			w.create(code, owner)
			made = []string{"link.created " + code}
		case 1:
			w.control(&pb.ControlEvent{LinkOwner: owner, Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: &pb.LinkKey{Code: code}}}})
			made = []string{"link.blocked " + code}
		case 2:
			w.click(owner+"/"+code, "other/x", owner+"/b", owner+"/c")
			made = []string{"clicks.counted " + code, "clicks.counted b", "clicks.counted c"}
		}
		if owner == "ana" {
			want = append(want, made...)
		}
	}
	return want
}

func TestPagesOfAnySizeGiveEachEventOnceInTheOrderOfTime(t *testing.T) {
	w := newWorld(t)
	want := w.fill(1, 30)
	for _, limit := range []Limit{large, {Events: 1, Bytes: 1 << 20}, {Events: 2, Bytes: 1 << 20}, {Events: 1000, Bytes: 300}, {Events: 1000, Bytes: 1}} {
		events, end := w.readAll(Cursor{}, anas, limit)
		if got := names(events); !slices.Equal(got, want) {
			t.Errorf("with %+v: got %q, want %q", limit, got, want)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(ids(events)))); len(distinct) != len(want) {
			t.Errorf("%d events have %d ids", len(want), len(distinct))
		}
		w.expect(end, anas)
	}
	page, err := w.Read(t.Context(), Cursor{}, anas, large)
	must(t, err)
	for passed := range want {
		w.expect(page.After(passed), anas, want[passed:]...)
	}
}

func TestATailGivesWhatTheLogsGive(t *testing.T) {
	w := newWorld(t)
	want := w.fill(2, 15)
	tail := NewTail(w.Reader)
	watch := tail.Watch(anas)
	testkit.Run(t, tail.Run)
	want = append(want, w.fill(3, 15)...)
	must(t, tail.awaitEnds(t.Context()))

	var got []*Event
	var cursor Cursor
	for more := true; more; {
		page, reaches := watch.Read(cursor, Limit{Events: 2, Bytes: 1 << 20})
		if !reaches {
			t.Fatal("the tail does not reach back a few seconds")
		}
		got, cursor, more = append(got, page.Events...), page.Next, page.More
	}
	fromLogs, _ := w.readAll(Cursor{}, anas, large)
	if !slices.Equal(names(got), want) || !slices.Equal(ids(got), ids(fromLogs)) {
		t.Errorf("got %q, want %q", names(got), want)
	}
	w.expect(cursor, anas)

	if _, reaches := tail.Watch(Filter{Owner: "banana"}).Read(Cursor{}, large); reaches {
		t.Error("the tail claims to have an owner's events from before it was watched")
	}
}

func (t *Tail) awaitEnds(ctx context.Context) (err error) {
	for _, l := range t.logs {
		err = errors.Join(err, l.cursor.Sync(ctx))
	}
	return err
}

func TestATailIsBoundedAndSendsWhoeverFallsOutToTheLogs(t *testing.T) {
	w := newWorld(t)
	tail := NewTail(w.Reader)
	busy, quiet := tail.Watch(anas), tail.Watch(Filter{Owner: "bo"})
	testkit.Run(t, tail.Run)
	start, err := w.End(t.Context())
	must(t, err)
	w.click("bo/a")
	for range 5 {
		w.click(slices.Repeat([]string{"ana/a"}, 10_000)...)
	}
	w.click("bo/b")
	must(t, tail.awaitEnds(t.Context()))
	if _, reaches := busy.Read(start, large); reaches {
		t.Error("the tail holds 50,000 events")
	}
	if page, reaches := quiet.Read(start, large); !reaches || !slices.Equal(names(page.Events), []string{"clicks.counted a", "clicks.counted b"}) {
		t.Errorf("a quiet owner got %q, %v", names(page.Events), reaches)
	}
	busy.Close()
	quiet.Close()
	tail.mu.Lock()
	defer tail.mu.Unlock()
	if tail.heldBytes != 0 {
		t.Errorf("without a watch, it counts %d bytes", tail.heldBytes)
	}
}

func TestAnErasureNeitherRepeatsNorSkipsClicks(t *testing.T) {
	w := newWorld(t)
	atStart := w.expect(Cursor{}, anas)
	w.click("ana/a")
	afterFirst := w.expect(atStart, anas, "clicks.counted a")
	w.click("ana/b", "ana/c")
	w.click("ana/d")
	originals, atEnd := w.readAll(Cursor{}, anas, large)
	page, err := w.Read(t.Context(), afterFirst, anas, Limit{Events: 1})
	must(t, err)

	w.replace(1, 2) // The log now begins later, although nothing has expired.
	w.expect(atEnd, anas)
	w.expect(afterFirst, anas, "clicks.counted d", "clicks.counted b", "clicks.counted c")
	w.expect(page.Next, anas, "clicks.counted d", "clicks.counted b", "clicks.counted c")
	w.replace(3, 4)
	w.expect(atEnd, anas, "clicks.counted a") // It cannot know what the removed copy held.
	for _, from := range []Cursor{{}, atStart} {
		copies, _ := w.readAll(from, anas, Limit{Events: 1})
		if !slices.Equal(slices.Sorted(slices.Values(ids(copies))), slices.Sorted(slices.Values(ids(originals)))) {
			t.Errorf("the copies are %q, with other ids than %q", names(copies), names(originals))
		}
	}

	w.expireBefore(6)
	if _, err := w.Read(t.Context(), afterFirst, anas, large); !errors.As(err, new(*Missed)) {
		t.Errorf("after a copy has expired: %v", err)
	}
}

func TestACursorThatHasFallenOutIsToldWhatItMissed(t *testing.T) {
	w := newWorld(t)
	w.click("ana/a")
	behind := w.expect(Cursor{}, anas, "clicks.counted a")
	w.click("ana/b")
	level := w.expect(behind, anas, "clicks.counted b")
	w.create("new", "ana")
	w.click("ana/c")
	w.click("ana/d")
	w.expireBefore(3)

	w.expect(level, anas, "link.created new", "clicks.counted c", "clicks.counted d")
	w.expect(Cursor{}, anas, "link.created new", "clicks.counted c", "clicks.counted d")
	w.expect(behind, Filter{Owner: "ana", Types: []string{api.LinkCreated}}, "link.created new")
	_, err := w.Read(t.Context(), behind, anas, large)
	missed, ok := errors.AsType[*Missed](err)
	if !ok || !strings.Contains(err.Error(), "clicks.counted") || !strings.Contains(err.Error(), "from region local between") {
		t.Fatalf("got %v", err)
	}
	// The log goes on expiring, which must not strand a reader who has been told, or has yet to come to it.
	unbegun, err := w.Read(t.Context(), Cursor{}, anas, Limit{Events: 1})
	must(t, err)
	w.expireBefore(4)
	w.expect(missed.Next, anas, "link.created new", "clicks.counted d")
	w.expect(unbegun.Next, anas, "clicks.counted d")

	w.expireBefore(5)
	if _, err := w.Check(t.Context(), level, anas); !errors.As(err, &missed) {
		t.Fatalf("on a log that has emptied: %v", err)
	}
	w.expect(missed.Next, anas, "link.created new")
}

func TestACursorFromALogThatWasReplacedGoesBackByTime(t *testing.T) {
	w := newWorld(t)
	old := testmesh.Alias("old", "https://example.org/")
	old.At = timestamppb.New(time.Now().Add(-time.Hour))
	w.region.Append(t, old)
	w.create("kept", "ana")
	cursor := w.expect(Cursor{}, anas, "link.created old", "link.created kept")
	w.create("new", "ana")
	links := logID{0, eventlog.Links}
	for _, lost := range []eventlog.Place{{Sequence: 3, Checksum: 1}, {Sequence: 9}} {
		ahead := cursor.clone()
		ahead.places[links] = cursor.at(links).movedTo(lost, 0, time.Now())
		w.expect(ahead, anas, "link.created kept", "link.created new")
	}
}

func TestSeekAndEnd(t *testing.T) {
	w := newWorld(t)
	w.create("early", "ana")
	w.click("ana/early")
	since := time.Now()
	end, err := w.End(t.Context())
	must(t, err)
	w.create("late", "ana")
	w.click("ana/late")
	sought, err := w.Seek(t.Context(), since)
	must(t, err)
	for _, from := range []Cursor{end, sought} {
		w.expect(from, anas, "link.created late", "clicks.counted late")
	}
}

func TestAsOfNeverPassesAnUnreadEvent(t *testing.T) {
	w := newWorld(t)
	unread := testmesh.Alias("b", "https://example.org/")
	unread.At = timestamppb.New(time.Now().Add(-time.Hour))
	first := proto.CloneOf(unread)
	first.Key.Code = "a"
	w.region.Append(t, first)
	w.region.Append(t, unread)
	ends := w.AskEnds(t.Context())
	page, err := w.Read(t.Context(), Cursor{}, anas, Limit{Events: 1})
	must(t, err)
	if asOf := w.AsOf(ends.Complete(page.Next))["local"]; asOf.After(unread.GetAt().AsTime()) {
		t.Errorf("as_of is %v before an event of %v", asOf, unread.GetAt().AsTime())
	}
	end := w.expect(page.Next, anas, "link.created b")
	if asOf := w.AsOf(ends.Complete(end))["local"]; !asOf.Equal(ends.asked.Add(-appendDelay).Truncate(time.Millisecond)) {
		t.Errorf("at the end, as_of is %v", asOf)
	}
}

func TestAnEarlierReleasesBlockGoesToTheLinksOwner(t *testing.T) {
	w := newWorld(t)
	event := w.create("a", "ana")
	must(t, w.View.Cursors.Sync(t.Context()))
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: event.GetKey()}}})
	w.expect(Cursor{}, anas, "link.created a", "link.blocked a")
	w.expect(Cursor{}, Filter{Owner: "bo"})
}

func TestAnOwnersErasureHidesThePastOfTheLinksThatItHasNow(t *testing.T) {
	w := newWorld(t)
	handOver := func(event *pb.LinkEvent, to string) {
		w.region.Append(t, testmesh.Next(event, func(next *pb.LinkEvent) {
			next.Change, next.FormerOwners, next.Owner = pb.Change_CHANGE_HANDED_OVER, []string{next.GetOwner()}, to
		}))
	}
	handOver(w.create("given", "ana"), "bo")
	handOver(w.create("taken", "bo"), "ana")
	must(t, w.View.Cursors.Sync(t.Context()))
	w.control(&pb.ControlEvent{Change: &pb.ControlEvent_ErasureAsked{ErasureAsked: &pb.Erasure{Owner: "bo"}}})
	events, _ := w.readAll(Cursor{}, anas, large)
	shown := slices.DeleteFunc(slices.Clone(events), func(event *Event) bool {
		leaving, err := w.Show(t.Context(), event)
		must(t, err)
		return leaving == nil
	})
	if len(events) != 3 || !slices.Equal(names(shown), []string{"link.transferred taken"}) {
		t.Errorf("of %q, it shows %q", names(events), names(shown))
	}
}

func TestAnEventThatIsTooNewIsNotPassed(t *testing.T) {
	w := newWorld(t)
	w.create("a", "ana")
	tooNew := testmesh.Alias("b", "https://example.org/")
	tooNew.MinReader = 99
	w.region.Append(t, tooNew)
	page, err := w.Read(t.Context(), Cursor{}, anas, large)
	must(t, err)
	if !slices.Equal(names(page.Events), []string{"link.created a"}) || !page.More {
		t.Fatalf("the page before it has %q", names(page.Events))
	}
	if _, err := w.Read(t.Context(), page.Next, anas, large); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyThisSystemsCursorsOpen(t *testing.T) {
	reader, other := &Reader{Secret: secret.Generate()}, &Reader{Secret: secret.Generate()}
	sealed := reader.Seal(Cursor{places: map[logID]place{{1, eventlog.Links}: {Place: eventlog.Place{Sequence: 5}}}})
	for _, text := range []string{"", "!", sealed[:len(sealed)-2], sealed + "AA", other.Seal(Cursor{})} {
		if _, err := reader.Open(text); !errors.Is(err, errForeignCursor) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// replaceClicks begins the click log anew, as a restore or a re-seeding can.
func (w *world) replaceClicks() {
	stream, err := w.region.Local.Copy.Stream(w.t.Context(), string(eventlog.Clicks))
	must(w.t, err)
	identity := eventlog.IdentityOf(stream.CachedInfo())
	identity.Epoch++
	must(w.t, w.region.Local.Copy.DeleteStream(w.t.Context(), string(eventlog.Clicks)))
	_, err = w.region.CreateStream(w.t.Context(), w.region.Local, eventlog.StreamConfig(eventlog.Clicks, identity, eventlog.Bound{}))
	must(w.t, err)
}

func TestACursorThatHasReadNothingNoticesAReplacedLog(t *testing.T) {
	w := newWorld(t)
	w.click("ana/lost")
	end, err := w.End(t.Context())
	must(t, err)
	sought, err := w.Seek(t.Context(), time.Now().Add(2*disorder))
	must(t, err)
	sought.since = time.Time{} // As if that time had come.
	w.replaceClicks()
	w.click("ana/a")
	w.click("ana/b")
	for _, from := range []Cursor{end, sought} {
		w.expect(from, anas, "clicks.counted a", "clicks.counted b")
	}
}

func TestANewCursorInAMirrorThatIsReplacedDoesNotGoBackToItsStart(t *testing.T) {
	w := newWorld(t)
	old := testmesh.Alias("old", "https://example.org/")
	old.At = timestamppb.New(time.Now().Add(-time.Hour))
	w.region.Append(t, old)
	w.create("last", "ana")
	links := source{w.region.Local, eventlog.Links}
	end, err := placeAfter(t.Context(), links, 2) // This is all that End knows of a mirror.
	must(t, err)
	end.Checksum++
	w.expect(Cursor{places: map[logID]place{links.id(): end}}, anas, "link.created last")
}

func TestATailSendsItsReadersToALogThatWasReplaced(t *testing.T) {
	w := newWorld(t)
	tail := NewTail(w.Reader)
	watch := tail.Watch(anas)
	testkit.Run(t, tail.Run)
	w.click("ana/lost")
	must(t, tail.awaitEnds(t.Context()))
	cursor := w.expect(Cursor{}, anas, "clicks.counted lost")

	w.replaceClicks()
	w.click("ana/a")
	w.click("ana/b")
	testkit.Eventually(t, func() error {
		if page, reaches := watch.Read(cursor, large); reaches {
			return fmt.Errorf("the tail goes on with %q", names(page.Events))
		}
		return nil
	})
	cursor, err := w.Check(t.Context(), w.expect(cursor, anas, "clicks.counted a", "clicks.counted b"), anas)
	must(t, err)
	w.click("ana/c")
	must(t, tail.awaitEnds(t.Context()))
	if page, reaches := watch.Read(cursor, large); !reaches || !slices.Equal(names(page.Events), []string{"clicks.counted c"}) {
		t.Errorf("afterwards the tail gives %q, %v", names(page.Events), reaches)
	}
}

func TestAsOfWaitsForTheCopyOfAnErasedBatch(t *testing.T) {
	w := newWorld(t)
	for _, hoursAgo := range []int{4, 3, 2, 1} {
		at := timestamppb.New(time.Now().Add(-time.Duration(hoursAgo) * time.Hour))
		tally := &pb.Tally{Key: &pb.LinkKey{Code: "a"}, Owner: "ana", Minute: 1, Clicks: 1}
		w.publish(&pb.ClickBatch{Counter: uint64(hoursAgo), FlushedAt: at, Tallies: []*pb.Tally{tally}})
	}
	w.replace(2)
	ends := w.AskEnds(t.Context())
	var cursor Cursor
	for range 4 {
		page, err := w.Read(t.Context(), cursor, anas, Limit{Events: 1})
		must(t, err)
		if asOf := w.AsOf(cursor)["local"]; asOf.After(page.Events[0].At) {
			t.Errorf("as_of was %v before an event of %v", asOf, page.Events[0].At)
		}
		cursor, err = w.Open(w.Seal(ends.Complete(page.Next)))
		must(t, err)
	}
	if asOf := w.AsOf(cursor)["local"]; asOf.Before(ends.asked.Add(-disorder)) {
		t.Errorf("at the end, as_of is %v", asOf)
	}
}
