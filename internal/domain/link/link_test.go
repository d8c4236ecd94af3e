package link

import (
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

func TestFoldIgnoresOrderAndRepeats(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		claimed := time.UnixMilli(1e12 + random.Int64N(1e12))
		var events []*pb.LinkEvent
		epoch, version := uint32(1), uint64(0)
		for range 1 + random.IntN(10) {
			version++
			if random.IntN(4) == 0 {
				// A re-seeded region can have lost its newest versions.
				epoch, version = epoch+1, 1+random.Uint64N(version)
			}
			events = append(events, &pb.LinkEvent{Origin: 2, Epoch: epoch, Version: version, ClaimedAt: timestamppb.New(claimed)})
		}
		want := events[len(events)-1]
		usurper := &pb.LinkEvent{Origin: 1, Epoch: 99, Version: 99, ClaimedAt: timestamppb.New(claimed.Add(time.Millisecond))}
		events = append(events, usurper, events[random.IntN(len(events))], nil)
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		var state *pb.LinkEvent
		for _, event := range events {
			state = Apply(state, event)
		}
		if state != want {
			t.Fatalf("got %v, want %v", state, want)
		}
	}
}

func TestSpellingsShareAFoldedKey(t *testing.T) {
	if a, b := NewKey("", "MENU\u0308").Folded(), NewKey("", "menü").Folded(); a != b {
		t.Fatalf("%v and %v differ", a, b)
	}
}

func FuzzDecode(f *testing.F) {
	valid, _ := proto.Marshal(&pb.LinkEvent{Key: &pb.LinkKey{Code: "a"}, Version: 1})
	f.Add(valid)
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		if event, err := Decode(data); err == nil && Apply(nil, event).GetKey().GetCode() == "" {
			t.Fatal("an event without a code was accepted")
		}
	})
}
