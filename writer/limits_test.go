package writer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

// startLimited starts a writer that has no projector, so its store lacks every event.
func startLimited(t *testing.T, values map[string]float64, changes ...func(*Config)) fixture {
	changes = append(changes, func(config *Config) { config.Budgets = budget.New(values) })
	f := startWriters(t, testmesh.New(t), 1, changes...)
	f.addKey("ben", "ben", pb.Scope_SCOPE_WRITE)
	return f
}

// createLarge makes a link with about 20 KB for each rule.
func createLarge(alias string, rules int) *pb.Command {
	command := create(&alias)
	patch := command.GetCreateLink().GetPatch()
	patch.Fields = append(patch.Fields, "rules")
	for range rules {
		rule := &pb.Rule{}
		for range 10 {
			rule.Split = append(rule.Split, &pb.Variant{Weight: 1, LongUrl: "https://example.org/" + strings.Repeat("x", 2000)})
		}
		patch.Values.Rules = append(patch.Values.Rules, rule)
	}
	return command
}

func createKey(owner string) *pb.Command {
	return &pb.Command{Action: &pb.Command_CreateKey{CreateKey: &pb.ApiKey{Id: rand.Text(), Owner: owner, Name: "new", Scope: pb.Scope_SCOPE_WRITE}}}
}

// hurried gives a command a deadline that allows a second of waiting.
func hurried(command *pb.Command) *pb.Command {
	command.Deadline = timestamppb.New(time.Now().Add(2 * time.Second))
	return command
}

func (f fixture) wantDone(command *pb.Command) {
	f.Helper()
	if _, refusal := f.try(command); refusal != nil {
		f.Fatalf("got %d: %v", refusal.Status, refusal)
	}
}

func (f fixture) wantLimited(flag string, command *pb.Command) {
	f.Helper()
	_, refusal := f.try(command)
	if refusal == nil || refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter == 0 || !strings.Contains(refusal.Message, flag) {
		f.Fatalf("got %+v, want a 429 for %s", refusal, flag)
	}
}

func (f fixture) slowed(owner, flag string) budget.Slowed {
	for _, entry := range f.writers[0].config.Budgets.Slowed() {
		if entry.Owner == owner && entry.Limit.Name == flag {
			return entry
		}
	}
	return budget.Slowed{}
}

func TestASmallCommandPaysForTheLargeLinkThatItTouches(t *testing.T) {
	key := &pb.LinkKey{Code: "large"}
	dryRun := retitle(key, nil)
	dryRun.DryRun = true
	extraCode := create(new("extra"))
	extraCode.GetCreateLink().SameAs = key
	for name, command := range map[string]*pb.Command{
		"an edit":        retitle(key, nil),
		"a dry run":      dryRun,
		"a refused edit": retitle(key, &pb.Precondition{Versions: []uint64{9}}),
		"a delete":       {Action: &pb.Command_DeleteLink{DeleteLink: &pb.DeleteLink{Key: key}}},
		"a restore":      {Action: &pb.Command_RestoreLink{RestoreLink: &pb.RestoreLink{Key: key, Version: 1}}},
		"an extra code":  extraCode,
		"a taken alias":  create(new("large")),
	} {
		t.Run(name, func(t *testing.T) {
			f := startLimited(t, map[string]float64{"write-bytes": 1000})
			forAna := createLarge("large", 10)
			forAna.GetCreateLink().Owner = "ana"
			f.wantDone(as("root", forAna))
			if _, status := f.send(command); status == http.StatusTooManyRequests {
				t.Fatal("the first command was limited")
			}
			f.wantLimited("--write-bytes", create(nil))
			f.wantDone(as("ben", create(nil)))
		})
	}
}

func TestAnOwnerInDebtEditsOneLinkAtATime(t *testing.T) {
	f := startLimited(t, map[string]float64{"write-bytes": 1 << 20})
	l := f.writers[0].limits
	atOnce := func(owner string) (admitted int) {
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		decision := decide.Context{Command: retitle(&pb.LinkKey{Code: "any"}, nil), Principal: access.Principal{Owner: owner}}
		for {
			finish, err := l.admit(ctx, decision, newBill(ctx, decision))
			if err != nil {
				return admitted
			}
			defer finish(nil)
			admitted++
		}
	}
	l.bytes.Charge("ana", 4<<20) // A second more than her savings.
	if ana, ben := atOnce("ana"), atOnce("ben"); ana != 1 || ben != 8 {
		t.Errorf("%d edits at once in debt, and %d without", ana, ben)
	}
}

func TestOwnersCannotOverflowTheTailOfAStalledStore(t *testing.T) {
	f := startLimited(t, map[string]float64{"write-bytes": 1 << 40})
	var flooding sync.WaitGroup
	for i := range 3 {
		owner := fmt.Sprint("heavy", i)
		f.addKey(owner, owner, pb.Scope_SCOPE_WRITE)
		f.wantDone(as(owner, createLarge(owner, 40)))
		flooding.Go(func() {
			for range 40 { // Together, more than the tail holds.
				if _, status := f.send(as(owner, hurried(retitle(&pb.LinkKey{Code: owner}, nil)))); status == http.StatusTooManyRequests {
					return
				}
			}
		})
	}
	flooding.Wait()
	if backlog := f.writers[0].config.View.Backlog(""); backlog.All > backlog.Capacity/2 {
		t.Errorf("the store lacks %+v", backlog)
	}
	f.wantLimited("--write-backlog", as("heavy0", hurried(create(nil))))
	f.wantDone(as("ben", create(new("light"))))
	f.wantDone(as("ben", createLarge("large", 40)))
}

func TestLargeEventsThatStartTogetherDoNotOverflowTheTail(t *testing.T) {
	backlog := startLimited(t, nil).writers[0].limits.backlog
	var reserved []*bill
	for i := range 100 {
		b := &bill{payer: fmt.Sprint("owner", i)}
		if err := backlog.reserve(b, 1<<20); err != nil {
			backlog.release(b)
			continue
		}
		reserved = append(reserved, b)
	}
	if len(reserved) != 48 {
		t.Errorf("%d MiB of 64 were reserved", len(reserved))
	}
	if err := backlog.reserve(&bill{payer: "light"}, 500); err != nil {
		t.Errorf("a small event: %v", err)
	}
}

func TestACreateWaitsBrieflyForItsRate(t *testing.T) {
	f := startLimited(t, nil, func(config *Config) {
		config.CreateRate = 20
		config.CreateBurst = 1
	})
	if statuses, _ := f.race(8, func(int) *pb.Command { return create(nil) }); statuses[http.StatusOK] != 8 {
		t.Errorf("got %v", statuses)
	}
	if slowed := f.slowed("ana", "create-rate"); slowed.Delayed == 0 || slowed.Refused > 0 {
		t.Errorf("recorded %+v", slowed)
	}
}

func TestOnlyANewLinkCountsAgainstTheCreateRate(t *testing.T) {
	f := startLimited(t, nil, func(config *Config) {
		config.CreateRate = 0.001
		config.CreateBurst = 1
	})
	invalid, first := create(nil), create(nil)
	invalid.GetCreateLink().GetPatch().Values.LongUrl = ""
	first.IdempotencyKey = "once"
	f.send(invalid)
	f.wantDone(first)
	f.wantDone(first)
	f.wantLimited("--create-rate", create(nil))
	f.wantEvents(1)
}

func TestAnOwnersFullLineStopsNoOtherOwnerAndNoRevocation(t *testing.T) {
	f := startLimited(t, nil)
	f.addKey("leaked", "ana", pb.Scope_SCOPE_WRITE)
	leave, err := f.writers[0].limits.queued.Enter(t.Context(), "ana", int(budget.WriteQueue.Value))
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	f.wantLimited("--write-queue", create(nil))
	f.wantLimited("--write-queue", createKey("ana"))
	f.wantDone(as("ben", create(nil)))
	f.wantDone(revoke("leaked"))
	if err := f.writers[0].config.Control.Cursors.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.wantLimited("--write-queue", revoke("leaked"))
}

func TestAWaitingChangeEndsWithItsKey(t *testing.T) {
	f := startLimited(t, nil)
	leave, err := f.writers[0].limits.slots.Enter(t.Context(), "ana", int(budget.WriteSlots.Value))
	if err != nil {
		t.Fatal(err)
	}
	status := make(chan int)
	go func() {
		_, got := f.send(create(nil))
		status <- got
	}()
	testkit.Eventually(t, func() error {
		if f.slowed("ana", "write-slots").Delayed == 0 {
			return errors.New("no create is waiting")
		}
		return nil
	})
	f.administer(revoke("ana"))
	leave()
	if got := <-status; got != http.StatusUnauthorized {
		t.Errorf("got %d", got)
	}
}

func TestAnOutageIsNotBlamedOnTheOwner(t *testing.T) {
	f := startLimited(t, map[string]float64{"write-slots": 1})
	leave, err := f.writers[0].limits.slots.Enter(t.Context(), "ana", 1)
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	f.wantLimited("--write-slots", hurried(create(nil)))
	if err := f.Local.Home.DeleteStream(t.Context(), string(eventlog.Links)); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, func() error {
		if _, status := f.send(hurried(create(nil))); status != http.StatusServiceUnavailable {
			return fmt.Errorf("got %d", status)
		}
		return nil
	})
}

func TestChangesAndKeysHaveRates(t *testing.T) {
	f := startLimited(t, map[string]float64{"write-rate": 0.001, "key-rate": 0.001})
	f.wantDone(create(new("a")))
	f.wantLimited("--write-rate", retitle(&pb.LinkKey{Code: "a"}, nil))
	f.wantDone(createKey("ana"))
	f.wantLimited("--key-rate", createKey("ana"))
	f.wantDone(as("ben", createKey("ben")))
}

func TestAnOwnerSharesTheWriterOnlyWhileAnotherWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writers recentWriters
		for i, step := range []struct {
			after time.Duration
			owner string
			cost  int
		}{{0, "ana", 1}, {0, "ana", 1}, {0, "ben", 3}, {0, "ana", 2}, {time.Second, "ana", 2}, {sharedFor, "ana", 1}} {
			time.Sleep(step.after)
			if got := writers.note(step.owner); got != step.cost {
				t.Errorf("step %d: got %d", i, got)
			}
		}
		for range maxChangeCost {
			writers.note("ben")
		}
		for i := range 10 * maxChangeCost {
			if got := writers.note("ana"); got != maxChangeCost {
				t.Fatalf("change %d beside a busy owner: got %d", i, got)
			}
		}
	})
}

func TestAnOwnerWaitsForOnlyOneOfAnothersCommandsAtALock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stripe, order := newLock(1), make(chan string, 11)
		release, _ := stripe.acquire(t.Context(), "ana")
		for _, owner := range strings.Fields(strings.Repeat("ana ", 10) + "ben") {
			go func() {
				release, _ := stripe.acquire(t.Context(), owner)
				order <- owner
				release()
			}()
			synctest.Wait()
		}
		release()
		if next := <-order; next != "ben" {
			t.Errorf("%s went next", next)
		}
		synctest.Wait() // The others must have their turns before the test's context ends.
	})
}

func TestUsesOverTheRateAreSlowedAndAllGranted(t *testing.T) {
	f := startLimited(t, map[string]float64{"use-write-rate": 0.001})
	key := f.limitedLink(100)
	for range 4 {
		if granted := f.takeUses(key, 10); granted != 10 {
			t.Errorf("%d of 10 uses were granted", granted)
		}
	}
	if slowed := f.slowed("ana", "use-write-rate"); slowed.Delayed != 3 || slowed.Refused > 0 {
		t.Errorf("recorded %+v", slowed)
	}
}

func TestABusyHasherIsA429ForItsOwnerAlone(t *testing.T) {
	f := startLimited(t, map[string]float64{"password-hashes": 1})
	withPassword := func(int) *pb.Command {
		command := create(nil)
		patch := command.GetCreateLink().GetPatch()
		patch.Fields = append(patch.Fields, "password")
		patch.Password = new("sesame")
		return command
	}
	var others sync.WaitGroup
	defer others.Wait()
	others.Go(func() {
		if _, status := f.send(as("ben", withPassword(0))); status != http.StatusOK {
			t.Errorf("another owner got %d", status)
		}
	})
	statuses, _ := f.race(100, func(i int) *pb.Command { return hurried(withPassword(i)) })
	if statuses[http.StatusOK] == 0 || statuses[http.StatusOK]+statuses[http.StatusTooManyRequests] != 100 {
		t.Errorf("got %v", statuses)
	}
}
