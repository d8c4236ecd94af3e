package pastvisits

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	maxSenders = 1024
	// maxBatchBytes leaves room for one more span, of about 350 KiB at worst, below eventlog.MaxMessageBytes.
	maxBatchBytes = 400 << 10
)

// Senders holds a Sender for each owner who imports. A ledger gives up on a boot's oldest missing
// counter once it has many, so with a shared boot one owner's failed spans could cost another a span.
type Senders struct {
	mu      sync.Mutex
	byOwner map[string]*Sender
}

// Of gives an owner's sender.
func (s *Senders) Of(owner string) *Sender {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byOwner[owner] == nil {
		if s.byOwner == nil || len(s.byOwner) == maxSenders {
			s.byOwner = map[string]*Sender{}
		}
		s.byOwner[owner] = &Sender{bootID: rand.Uint64()}
	}
	return s.byOwner[owner]
}

// Sender names spans and batches as an edge does, and appends them. It is safe for concurrent use.
type Sender struct {
	bootID  uint64
	counter atomic.Uint64
	// Last names the latest batch that was appended.
	Last atomic.Pointer[pb.BatchName]
}

// NewName gives a name that is good for one origin's log only, since each has a ledger of its own.
func (s *Sender) NewName(origin *mesh.Origin) *pb.BatchName {
	return &pb.BatchName{Origin: origin.ID, BootId: s.bootID, Counter: s.counter.Add(1), At: timestamppb.Now()}
}

// Append puts those of the spans that were named for an origin into its click log.
func (s *Sender) Append(ctx context.Context, origin *mesh.Origin, spans []*pb.PastVisits) error {
	var batch []*pb.PastVisits
	size := 0
	for _, span := range spans {
		if span.GetName().GetOrigin() != origin.ID {
			continue
		}
		if size > maxBatchBytes {
			if err := s.publish(ctx, origin, batch); err != nil {
				return err
			}
			batch = nil
			size = 0
		}
		batch = append(batch, span)
		size += proto.Size(span)
	}
	if len(batch) == 0 {
		return nil
	}
	return s.publish(ctx, origin, batch)
}

func (s *Sender) publish(ctx context.Context, origin *mesh.Origin, spans []*pb.PastVisits) error {
	name := s.NewName(origin)
	encoded, err := proto.Marshal(&pb.ClickBatch{
		MinReader: 1, BootId: name.GetBootId(), Counter: name.GetCounter(), Region: origin.ID, FlushedAt: name.GetAt(), Past: spans,
	})
	if err != nil {
		return err
	}
	if err := eventlog.PublishClicks(ctx, origin, fmt.Sprintf("%x-%d", name.GetBootId(), name.GetCounter()), encoded); err != nil {
		return err
	}
	s.Last.Store(name)
	return nil
}
