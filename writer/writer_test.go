package writer

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

type fixture struct {
	*testing.T
	*testmesh.Region
	writers []*Writer
}

// startWriters gives each writer a view of its own, as separate processes have.
func startWriters(t *testing.T, region *testmesh.Region, count int, changes ...func(*Config)) fixture {
	f := fixture{T: t, Region: region}
	f.addKey("ana", "ana", pb.Scope_SCOPE_WRITE)
	f.addKey("root", "admin", pb.Scope_SCOPE_ADMIN)
	for range count {
		view, state := region.NewState(t, testmesh.NewStore(t))
		testmesh.Follow(t, view, state)
		config := Config{
			Mesh: region.Mesh, View: view, Control: state, Secret: region.Secret, BaseURL: "https://s.example",
			CreateRate: 1000, AdminCreateRate: 1000, CreateBurst: 1000, Logger: testkit.Logger(t),
		}
		for _, change := range changes {
			change(&config)
		}
		w, err := New(config)
		if err != nil {
			t.Fatal(err)
		}
		testkit.Run(t, w.Run)
		testkit.Eventually(t, w.Ready)
		f.writers = append(f.writers, w)
	}
	return f
}

func (f fixture) addKey(id, owner string, scope pb.Scope) {
	key := &pb.ApiKey{Id: id, Owner: owner, Name: id, Scope: scope}
	f.AppendControl(f.T, &pb.ControlEvent{MinReader: 1, At: timestamppb.Now(), Change: &pb.ControlEvent_KeyCreated{KeyCreated: key}})
}

// administer sends a control command that must work, and waits until every writer has its event.
func (f fixture) administer(command *pb.Command) {
	f.Helper()
	result, status := f.call(as("root", command))
	if status != http.StatusOK {
		f.Fatalf("%v: %d", command, status)
	}
	for _, w := range f.writers {
		if err := w.config.Control.Cursors.Wait(f.Context(), result.GetPosition()); err != nil {
			f.Fatal(err)
		}
	}
}

func as(keyID string, command *pb.Command) *pb.Command {
	command.Actor = &pb.Actor{KeyId: keyID}
	return command
}

func (f fixture) send(command *pb.Command) (*pb.LinkEvent, int) {
	result, status := f.call(command)
	return result.GetLink(), status
}

// call sends a command with ana's write key, unless it names an actor.
func (f fixture) call(command *pb.Command) (*pb.CommandResult, int) {
	result, refusal := f.try(command)
	if refusal != nil {
		return nil, refusal.Status
	}
	return result, http.StatusOK
}

// try is call with the whole refusal.
func (f fixture) try(command *pb.Command) (*pb.CommandResult, *problem.Error) {
	command.Id = rand.Text()
	if command.Actor == nil {
		as("ana", command)
	}
	if command.Deadline == nil {
		command.Deadline = timestamppb.New(time.Now().Add(testkit.Patience))
	}
	ctx, cancel := context.WithTimeout(f.Context(), testkit.Patience)
	defer cancel()
	var result pb.CommandResult
	err := rpc.Call(ctx, f.Local.Conn, rpc.Commands, command, &result)
	if refusal := problem.As(err); refusal != nil {
		return nil, refusal
	}
	if err != nil {
		f.Error(err)
	}
	return &result, nil
}

func (f fixture) wantEvents(want uint64) {
	f.Helper()
	if head, err := eventlog.Head(f.Context(), f.Local, eventlog.Links); head.Sequence != want {
		f.Errorf("the log has %d events, want %d (%v)", head.Sequence, want, err)
	}
}

func create(alias *string) *pb.Command {
	patch := &pb.SettingsPatch{Fields: []string{"long_url"}, Values: &pb.LinkSettings{LongUrl: "example.org"}}
	return &pb.Command{Action: &pb.Command_CreateLink{CreateLink: &pb.CreateLink{Alias: alias, Patch: patch}}}
}

func retitle(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
	patch := &pb.SettingsPatch{Fields: []string{"title"}, Values: &pb.LinkSettings{Title: rand.Text()}}
	return &pb.Command{Action: &pb.Command_EditLink{EditLink: &pb.EditLink{Key: key, IfMatch: ifMatch, Patch: patch}}}
}

// race counts the outcomes of commands sent at once.
func (f fixture) race(count int, command func(int) *pb.Command) (statuses map[int]int, links map[string]bool) {
	statuses, links = map[int]int{}, map[string]bool{}
	var mu sync.Mutex
	var sending sync.WaitGroup
	for i := range count {
		sending.Go(func() {
			event, status := f.send(command(i))
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
			if event != nil {
				links[fmt.Sprint(event.GetKey().GetCode(), " ", event.GetVersion())] = true
			}
		})
	}
	sending.Wait()
	return statuses, links
}

func TestSeveralWritersKeepOneHistory(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 3)
	statuses, _ := f.race(50, func(i int) *pb.Command { return create(new([]string{"menu", "Menu", "MENU"}[i%3])) })
	if statuses[http.StatusOK] != 1 || statuses[http.StatusConflict] != 49 {
		t.Errorf("one alias: %v", statuses)
	}
	statuses, links := f.race(12, func(int) *pb.Command {
		command := create(nil)
		command.IdempotencyKey = "once"
		return command
	})
	if statuses[http.StatusOK] != 12 || len(links) != 1 {
		t.Errorf("one Idempotency-Key: %v, %v", statuses, links)
	}
	created, _ := f.send(create(nil))
	if _, versions := f.race(30, func(int) *pb.Command { return retitle(created.GetKey(), nil) }); len(versions) != 30 {
		t.Errorf("30 edits gave the versions %v", versions)
	}
	statuses, _ = f.race(20, func(int) *pb.Command { return retitle(created.GetKey(), &pb.Precondition{Versions: []uint64{31}}) })
	if statuses[http.StatusOK] != 1 || statuses[http.StatusPreconditionFailed] != 19 {
		t.Errorf("one If-Match: %v", statuses)
	}
	f.wantEvents(34)
}

// lossyJetStream appends, but loses every other acknowledgement of the link log.
type lossyJetStream struct {
	jetstream.JetStream
	appends atomic.Int64
}

func (l *lossyJetStream) Publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := l.JetStream.Publish(ctx, subject, data, options...)
	if err != nil || !strings.HasPrefix(subject, "links.") {
		return ack, err
	}
	count := l.appends.Add(1)
	if count%2 == 1 {
		return nil, context.DeadlineExceeded
	}
	return ack, nil
}

func TestALostAcknowledgementAppendsNothingTwice(t *testing.T) {
	region := testmesh.New(t)
	region.Local.Home = &lossyJetStream{JetStream: region.Local.Home}
	f, key := startWriters(t, region, 1), &pb.LinkKey{Code: "a"}
	for i, command := range []*pb.Command{create(new("a")), create(nil), create(nil), retitle(key, nil), retitle(key, nil)} {
		if _, status := f.send(command); status != http.StatusOK {
			t.Errorf("command %d: %d", i, status)
		}
	}
	f.wantEvents(5)
}

func TestALateCommandIsDropped(t *testing.T) {
	f, command := startWriters(t, testmesh.New(t), 1), create(nil)
	command.Deadline = timestamppb.New(time.Now().Add(-time.Second))
	if _, status := f.send(command); status != http.StatusServiceUnavailable {
		t.Errorf("got %d", status)
	}
	f.wantEvents(0)
}

func TestAnAliasCannotTakeAMintedCode(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 2)
	minted, _ := f.send(create(nil))
	if _, status := f.send(create(new(minted.GetKey().GetCode()))); status != http.StatusConflict {
		t.Errorf("got %d", status)
	}
}

func TestOneIdempotencyKeyAppliesOneOfSeveralRequests(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	statuses, _ := f.race(10, func(i int) *pb.Command {
		command := create(new(fmt.Sprint("alias", i)))
		command.IdempotencyKey = "once"
		return command
	})
	if statuses[http.StatusOK] != 1 || statuses[http.StatusUnprocessableEntity] != 9 {
		t.Errorf("got %v", statuses)
	}
}
