package control

import "time"

// Expired reports whether the key has an expiry, and has reached it.
func (k Key) Expired(now time.Time) bool { return !k.ExpiresAt.IsZero() && !now.Before(k.ExpiresAt) }

// retireExpired has the expired keys forgotten in time, like revoked ones. That needs no event, since
// an expired key stays so however often it is applied.
func (s *State) retireExpired() {
	for len(s.expiring) > 0 && s.expiring[0].Expired(time.Now()) {
		s.retireKey(s.expiring[0])
	}
}

// expiryQueue is a heap of keys, with the first to expire on top.
type expiryQueue []*Key

func (q expiryQueue) Len() int           { return len(q) }
func (q expiryQueue) Less(i, j int) bool { return q[i].ExpiresAt.Before(q[j].ExpiresAt) }

func (q expiryQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].queuedAt = i
	q[j].queuedAt = j
}

func (q *expiryQueue) Push(item any) {
	key := item.(*Key)
	key.queuedAt = len(*q)
	*q = append(*q, key)
}

func (q *expiryQueue) Pop() any {
	last := len(*q) - 1
	key := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return key
}
