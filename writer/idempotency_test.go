package writer

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

func setDomain(values *pb.Domain, fields ...string) *pb.Command {
	set := &pb.SetDomain{Values: values, Fields: fields, Register: len(fields) == 0}
	return &pb.Command{Action: &pb.Command_SetDomain{SetDomain: set}}
}

func (f fixture) createOnNewDomain(host string) *pb.Command {
	f.administer(setDomain(&pb.Domain{Host: host}))
	command := create(nil)
	command.GetCreateLink().Domain = host
	return command
}

// firstTry sends a command under an Idempotency-Key. retry sends it again, as a console would, and
// expects the first answer.
func (f fixture) firstTry(command *pb.Command) (retry func()) {
	f.Helper()
	command.IdempotencyKey = f.Name()
	try := func() (*pb.CommandResult, int) {
		sent := proto.CloneOf(command)
		if err := f.writers[0].config.Control.Domains().SettleCodeStyle(sent.GetCreateLink()); err != nil {
			f.Fatal(err)
		}
		return f.call(sent)
	}
	first, status := try()
	if status != http.StatusOK {
		f.Fatalf("the first try: %d", status)
	}
	return func() {
		f.Helper()
		again, status := try()
		if !again.GetReplayed() || !proto.Equal(again.GetLink(), first.GetLink()) {
			f.Errorf("the retry: %d, %v", status, again)
		}
	}
}

func TestARetryGetsTheFirstAnswerWhateverChangedSince(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	for name, scenario := range map[string]func(fixture) (retry func()){
		"the expiry has passed": func(f fixture) func() {
			command, expiry := create(nil), time.Now().Add(2*time.Second)
			command.GetCreateLink().Reuse = true
			patch := command.GetCreateLink().GetPatch()
			patch.Fields = append(patch.Fields, "expires_at")
			patch.Values.ExpiresAt = timestamppb.New(expiry)
			retry := f.firstTry(command)
			<-time.After(time.Until(expiry))
			return retry
		},
		"the domain was removed": func(f fixture) func() {
			retry := f.firstTry(f.createOnNewDomain("removed.example"))
			f.administer(setDomain(&pb.Domain{Host: "removed.example"}, "removed"))
			return retry
		},
		"the domain was restricted": func(f fixture) func() {
			retry := f.firstTry(f.createOnNewDomain("kept.example"))
			f.administer(setDomain(&pb.Domain{Host: "kept.example", Owners: []string{"admin"}}, "owners"))
			return retry
		},
		"the domain has another default style": func(f fixture) func() {
			retry := f.firstTry(f.createOnNewDomain("styled.example"))
			f.administer(setDomain(&pb.Domain{Host: "styled.example", CodeStyle: "random"}, "code_style"))
			return retry
		},
		"the destination is now refused": func(f fixture) func() {
			command := create(nil)
			command.GetCreateLink().Reuse = true
			command.GetCreateLink().GetPatch().Values.LongUrl = "https://loop.example/"
			retry := f.firstTry(command)
			f.administer(setDomain(&pb.Domain{Host: "loop.example"}))
			return retry
		},
		"it took the last extra code": func(f fixture) func() {
			of, _ := f.send(create(nil))
			extra := func(i int) *pb.Command {
				command := create(new(fmt.Sprint("extra", i)))
				command.GetCreateLink().SameAs = of.GetKey()
				return command
			}
			f.race(linkview.MaxExtraCodes-1, extra)
			return f.firstTry(extra(linkview.MaxExtraCodes))
		},
		"the hasher is busy": func(f fixture) func() {
			command := create(nil)
			patch := command.GetCreateLink().GetPatch()
			patch.Fields = append(patch.Fields, "password")
			patch.Password = new("sesame")
			retry := f.firstTry(command)
			f.keepBusy(f.writers[0].hasher, "ana")
			return retry
		},
	} {
		t.Run(name, func(t *testing.T) {
			retry := scenario(fixture{t, f.Region, f.writers})
			retry()
		})
	}
}

// keepBusy fills an owner's line at the hasher until the test ends.
func (f fixture) keepBusy(hasher *password.Hasher, owner string) {
	var hashing sync.WaitGroup
	f.Cleanup(hashing.Wait)
	full, filled := context.WithTimeout(f.Context(), testkit.Patience)
	defer filled()
	for range 80 {
		hashing.Go(func() {
			for f.Context().Err() == nil {
				if _, err := hasher.Hash(f.Context(), owner, "other"); problem.Status(err) == http.StatusTooManyRequests {
					filled()
					<-time.After(time.Millisecond)
				}
			}
		})
	}
	<-full.Done()
}

func TestAnotherCodeStyleIsAnotherRequest(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	command := f.createOnNewDomain("go.example")
	command.GetCreateLink().CodeStyle = "random"
	f.firstTry(command)
	command.GetCreateLink().CodeStyle = ""
	if _, status := f.send(command); status != http.StatusUnprocessableEntity {
		t.Errorf("got %d", status)
	}
}

func TestARetryShowsNoLinkThatTheKeyMayNotSee(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	f.addKey("lesser", "admin", pb.Scope_SCOPE_WRITE)
	anas, _ := f.send(create(nil))
	edit := retitle(anas.GetKey(), nil)
	edit.IdempotencyKey = "once"
	if _, status := f.send(as("root", edit)); status != http.StatusOK {
		t.Fatalf("the admin key: %d", status)
	}
	if event, _ := f.send(as("lesser", edit)); event != nil {
		t.Errorf("a write key of the same owner got %v", event)
	}
}
