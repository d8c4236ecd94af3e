package edge

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	maxQueuedLinks = 1024
	// maxQueuedUses is for one link: two seconds of visitors, at 2,000 a second.
	maxQueuedUses = 4096

	// These bound the commands for one link to a writer that grants one use for each.
	singleUsesAtOnce  = 48
	singleUsePatience = time.Second
)

var (
	errUsedUp      = problem.New(http.StatusGone, "", "this link is used up")
	errTooManyUses = errors.New("too many visitors are waiting for a use")
)

// useQueues gets the uses of limited links from their home regions. A link has one command under way
// at a time, and the next asks for all the visitors who came meanwhile. So a link takes one of a writer's
// slots and one append for each round trip, however large its crowd.
type useQueues struct {
	send func(context.Context, *mesh.Origin, *pb.Command) (*pb.CommandResult, error)

	mu sync.Mutex
	// waiting has an entry, which can be empty, for each link with a command under way.
	waiting map[link.Key]crowd
}

// crowd is visitors in order of arrival. Each gets nil for a use, or else the reason why not.
type crowd []chan error

func (c crowd) answer(err error) {
	for _, visitor := range c {
		visitor <- err
	}
}

func newUseQueues() *useQueues {
	return &useQueues{send: rpc.Send, waiting: map[link.Key]crowd{}}
}

// take returns nil once the visitor has a use. After a failure the use may be spent all the same. It is
// never asked for again, so a limit is never exceeded.
func (q *useQueues) take(home *mesh.Origin, key link.Key) error {
	visitor := make(chan error, 1)
	q.mu.Lock()
	waiting, underWay := q.waiting[key]
	if len(waiting) >= maxQueuedUses || !underWay && len(q.waiting) >= maxQueuedLinks {
		q.mu.Unlock()
		return errTooManyUses
	}
	q.waiting[key] = append(waiting, visitor)
	q.mu.Unlock()
	if !underWay {
		go q.serve(home, key)
	}
	return <-visitor
}

// serve asks for one crowd after another, until nobody is waiting.
func (q *useQueues) serve(home *mesh.Origin, key link.Key) {
	var last error
	for {
		visitors := q.nextCrowd(key)
		if len(visitors) == 0 {
			return
		}
		if errors.Is(last, rpc.ErrNoAnswer) {
			// They have waited through one time-out already, and would sit through a second.
			visitors.answer(last)
			last = nil
			continue
		}
		last = q.ask(home, key, visitors)
	}
}

// nextCrowd empties a link's queue, or removes the queue if it was empty.
func (q *useQueues) nextCrowd(key link.Key) crowd {
	q.mu.Lock()
	defer q.mu.Unlock()
	visitors := q.waiting[key]
	if len(visitors) == 0 {
		delete(q.waiting, key)
	} else {
		q.waiting[key] = nil
	}
	return visitors
}

// ask answers every visitor, and returns the command's error.
func (q *useQueues) ask(home *mesh.Origin, key link.Key, visitors crowd) error {
	result, err := q.send(context.Background(), home, &pb.Command{
		Actor: rpc.Itself(), Action: &pb.Command_UseLink{UseLink: key.Proto()}, UsesWanted: uint32(len(visitors)),
	})
	granted := min(int(result.GetUsesGranted()), len(visitors))
	switch {
	case err != nil:
		visitors.answer(err)
	case granted == 0: // An older writer, which has granted one.
		visitors[:1].answer(nil)
		q.askSingly(home, key, visitors[1:])
	default:
		visitors[:granted].answer(nil)
		visitors[granted:].answer(errUsedUp)
	}
	return err
}

// askSingly keeps a crowd moving during a rolling upgrade, with a command for each visitor.
func (q *useQueues) askSingly(home *mesh.Origin, key link.Key, visitors crowd) {
	giveUp := time.Now().Add(singleUsePatience)
	var asking errgroup.Group
	asking.SetLimit(singleUsesAtOnce)
	for i := range visitors {
		if time.Now().After(giveUp) {
			visitors[i:].answer(errTooManyUses)
			break
		}
		asking.Go(func() error { return q.ask(home, key, visitors[i:i+1]) })
	}
	_ = asking.Wait() // Each visitor has been told.
}
