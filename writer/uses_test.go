package writer

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func (f fixture) limitedLink(limit uint64) *pb.LinkKey {
	command := create(new("limited"))
	patch := command.GetCreateLink().GetPatch()
	patch.Fields = append(patch.Fields, "max_clicks")
	patch.Values.MaxClicks = limit
	created, status := f.send(command)
	if status != http.StatusOK {
		f.Fatalf("create: %d", status)
	}
	return created.GetKey()
}

// takeUses gives how many of the wanted uses were granted.
func (f fixture) takeUses(key *pb.LinkKey, wanted uint32) uint32 {
	command := use(key)
	command.UsesWanted = wanted
	result, status := f.call(command)
	if status != http.StatusOK && status != http.StatusGone {
		f.Errorf("%d uses: %d", wanted, status)
	}
	return result.GetUsesGranted()
}

func TestACrowdsUsesAreOneEvent(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	key := f.limitedLink(100)
	// An older edge names no number.
	for _, c := range []struct{ wanted, granted uint32 }{{60, 60}, {0, 1}, {60, 39}, {1, 0}} {
		if got := f.takeUses(key, c.wanted); got != c.granted {
			t.Errorf("wanted %d and got %d, not %d", c.wanted, got, c.granted)
		}
	}
	f.wantEvents(4)
}

func TestUsesAreExactThroughRacesAndLostAcknowledgements(t *testing.T) {
	region := testmesh.New(t)
	region.Local.Home = &lossyJetStream{JetStream: region.Local.Home}
	f := startWriters(t, region, 3)
	key := f.limitedLink(100)
	var granted atomic.Uint32
	var asking sync.WaitGroup
	for range 20 {
		asking.Go(func() { granted.Add(f.takeUses(key, 7)) })
	}
	asking.Wait()
	if granted.Load() != 100 {
		t.Errorf("%d uses of 100 were granted", granted.Load())
	}
}

// overtakenJetStream lets another writer's 4 uses in before the first use event, and loses the
// acknowledgement of the second.
type overtakenJetStream struct {
	jetstream.JetStream
	attempts atomic.Int64
}

func (o *overtakenJetStream) Publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	event, _ := link.Decode(data)
	if !strings.HasPrefix(subject, "links.") || !link.IsUse(event) {
		return o.JetStream.Publish(ctx, subject, data, options...)
	}
	attempt := o.attempts.Add(1)
	if attempt == 1 {
		event.Id = "another command"
		event.Version = 4
		other, _ := proto.Marshal(event)
		if _, err := o.JetStream.Publish(ctx, subject, other); err != nil {
			return nil, err
		}
	}
	ack, err := o.JetStream.Publish(ctx, subject, data, options...)
	if attempt == 2 {
		return nil, context.DeadlineExceeded
	}
	return ack, err
}

func TestTheAttemptThatLandedSaysHowManyUsesWereGranted(t *testing.T) {
	region := testmesh.New(t)
	region.Local.Home = &overtakenJetStream{JetStream: region.Local.Home}
	f := startWriters(t, region, 1)
	if granted := f.takeUses(f.limitedLink(10), 10); granted != 6 {
		t.Errorf("%d uses were granted, and 6 were left", granted)
	}
}
