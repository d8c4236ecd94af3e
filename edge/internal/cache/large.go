package cache

import (
	"context"
	"sync"
	"time"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const (
	// A link that takes more than largeBytes of the cache is slow to load, and is not pinned.
	largeBytes    = 64 << 10
	maxLargeLinks = 8192
	largeSavings  = 2 * time.Second
	largePatience = time.Second
)

// largeLinks paces each owner's loads of large links. A link's owner and size are known only once it
// has been read, so they are kept for its next load, under any spelling.
type largeLinks struct {
	rate *budget.Rate

	mu       sync.Mutex
	byFamily map[link.Key]largeLink
}

type largeLink struct {
	key   link.Key
	owner string
	bytes int
}

func newLargeLinks(budgets *budget.Budgets) *largeLinks {
	return &largeLinks{rate: budgets.Rate(budget.LargeLinkLoads, largeSavings), byFamily: map[link.Key]largeLink{}}
}

// pay waits until the owner can afford a load, if the family is known to have a large link.
func (l *largeLinks) pay(ctx context.Context, family link.Key) (paid bool, err error) {
	l.mu.Lock()
	large, known := l.byFamily[family]
	l.mu.Unlock()
	if !known {
		return false, nil
	}
	return true, l.rate.Spend(ctx, large.owner, large.bytes, largePatience)
}

// learn notes a link's size, and reports whether it is large. With no room, it forgets another at random.
func (l *largeLinks) learn(family link.Key, event *pb.LinkEvent) bool {
	learnt := largeLink{link.KeyOf(event.GetKey()), event.GetOwner(), bytesOf(event.GetSettings())}
	l.mu.Lock()
	defer l.mu.Unlock()
	if learnt.bytes <= largeBytes {
		if l.byFamily[family].key == learnt.key {
			delete(l.byFamily, family)
		}
		return false
	}
	for other := range l.byFamily {
		if len(l.byFamily) < maxLargeLinks {
			break
		}
		delete(l.byFamily, other)
	}
	l.byFamily[family] = learnt
	return true
}
