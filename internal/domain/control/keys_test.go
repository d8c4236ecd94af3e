package control

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

func keyMadeBy(maker, id string) *pb.ControlEvent {
	event := &pb.ControlEvent{At: timestamppb.Now(), Actor: &pb.Actor{KeyId: maker}}
	SetKeyCreated(event, &pb.ApiKey{Id: id, Owner: "ana", Scope: pb.Scope_SCOPE_WRITE})
	return event
}

func keyRevoked(id string, descendants bool) *pb.ControlEvent {
	revocation := &pb.Revocation{KeyId: id, Descendants: descendants}
	return &pb.ControlEvent{At: timestamppb.Now(), Change: &pb.ControlEvent_KeyRevoked{KeyRevoked: revocation}}
}

func workingKeys(s *State) (ids []string) {
	for _, key := range s.Keys("") {
		if s.Works(key.ID) {
			ids = append(ids, key.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestDescendantsEndInEveryOrder(t *testing.T) {
	events := []*pb.ControlEvent{
		keyMadeBy("", "root"), keyMadeBy("root", "leaked"), keyMadeBy("root", "sibling"), keyMadeBy("sibling", "niece"),
		keyMadeBy("leaked", "child"), keyMadeBy("child", "grandchild"), keyMadeBy("grandchild", "latest"),
		keyRevoked("child", false), keyRevoked("sibling", false), keyRevoked("leaked", true),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		state := fold(neverForget, events)
		if got := workingKeys(state); !slices.Equal(got, []string{"niece", "root"}) || state.LiveKeys("ana") != 2 || state.Live() != 3 {
			t.Fatalf("%v work, and %d records are live, after %v", got, state.Live(), events)
		}
		var recorded []string
		for id, found := state.UnrecordedRevocation(); found; id, found = state.UnrecordedRevocation() {
			recorded = append(recorded, id)
			state.Apply(keyRevoked(id, true))
		}
		slices.Sort(recorded)
		if !slices.Equal(recorded, []string{"grandchild", "latest"}) || state.Live() != 3 {
			t.Fatalf("%v needed an event, and %d records are live", recorded, state.Live())
		}
	}
}

func TestForgottenKeysHideNoDescendant(t *testing.T) {
	events := []*pb.ControlEvent{keyMadeBy("", "0")}
	const generations = 100
	for i := 1; i <= generations; i++ {
		events = append(events, keyMadeBy(fmt.Sprint(i-1), fmt.Sprint(i)))
		if i > 1 {
			events = append(events, keyRevoked(fmt.Sprint(i-1), false))
		}
	}
	for name, events := range map[string][]*pb.ControlEvent{"the log": events, "a snapshot": compact(compact(events))} {
		state := fold(testMargin, events)
		if held := len(state.keys) + len(state.lineage.children); held > 6*testMargin {
			t.Errorf("%s: %d entries are held", name, held)
		}
		if last, _ := state.Key(fmt.Sprint(generations)); last.Maker().GetKeyId() != fmt.Sprint(generations-1) || !state.Works(last.ID) {
			t.Errorf("%s: the last key is %+v", name, last)
		}
		state.Apply(keyRevoked("0", true))
		if got := workingKeys(state); len(got) > 0 {
			t.Errorf("%s: %v still work", name, got)
		}
	}
}

func TestExpiredKeysEndAndMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := fold(testMargin)
		var events []*pb.ControlEvent
		for i := range 100 {
			key := state.KeyFor(fmt.Sprint(i), "ana", "ci", pb.Scope_SCOPE_WRITE)
			key.ExpiresAt = timestamppb.New(time.Now().Add(time.Duration(100-i) * time.Hour))
			event := &pb.ControlEvent{At: timestamppb.Now()}
			SetKeyCreated(event, key)
			if event.GetLimitedKeyCreated() == nil {
				t.Fatal("an earlier release would honour the key")
			}
			state.Apply(event)
			events = append(events, event)
		}
		state.Apply(keyRevoked(KeyCreated(events[10]).GetId(), false))
		time.Sleep(time.Hour)
		if _, err := state.KeyOfToken("99"); err == nil || !strings.Contains(err.Error(), "expired at 2000-01-01T01:00:00Z") {
			t.Errorf("got %v", err)
		}
		if _, err := state.KeyOfToken("98"); err != nil || state.LiveKeys("ana") != 98 || state.Live() != 99 {
			t.Errorf("got %v, %d live keys and %d live records", err, state.LiveKeys("ana"), state.Live())
		}
		time.Sleep(100 * time.Hour)
		if live := state.Live(); live != 1 || len(state.keys) > 2*testMargin {
			t.Errorf("%d live records, and %d keys in memory", live, len(state.keys))
		}
	})
}
