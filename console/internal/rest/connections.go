package rest

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	maxStrangers        = 256
	maxOwnerConnections = 1024
	// strangerGrace is the time that a new connection has to show a key, however many others arrive.
	strangerGrace = 250 * time.Millisecond
)

type connectionKey struct{}

// connections bounds the connections that no owner answers for, by closing the oldest. A connection
// belongs to the first owner whose key it shows, unless that owner has too many already.
type connections struct {
	mu        sync.Mutex
	strangers []stranger // Oldest first.
	owners    map[net.Conn]string
	counts    map[string]int
}

type stranger struct {
	conn  net.Conn
	since time.Time
}

func newConnections() *connections {
	return &connections{owners: map[net.Conn]string{}, counts: map[string]int{}}
}

// accept is an http.Server's ConnContext. While it waits, further connections stay in the kernel's queue.
func (c *connections) accept(ctx context.Context, conn net.Conn) context.Context {
	for !c.makeRoom() {
		time.Sleep(time.Millisecond)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.strangers = append(c.strangers, stranger{conn, time.Now()})
	return context.WithValue(ctx, connectionKey{}, conn)
}

func (c *connections) makeRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.strangers) < maxStrangers {
		return true
	}
	oldest := c.strangers[0]
	if time.Since(oldest.since) < strangerGrace {
		return false
	}
	c.strangers = slices.Delete(c.strangers, 0, 1)
	go func() { _ = oldest.conn.Close() }() // Closing TLS can block.
	return true
}

// claim gives a request's connection to its owner.
func (c *connections) claim(ctx context.Context, owner string) {
	conn, _ := ctx.Value(connectionKey{}).(net.Conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, owned := c.owners[conn]; owned || c.counts[owner] >= maxOwnerConnections {
		return
	}
	if i := c.strangerIndex(conn); i >= 0 {
		c.strangers = slices.Delete(c.strangers, i, i+1)
		c.owners[conn] = owner
		c.counts[owner]++
	}
}

func (c *connections) forget(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner, owned := c.owners[conn]; owned {
		delete(c.owners, conn)
		c.counts[owner]--
		if c.counts[owner] == 0 {
			delete(c.counts, owner)
		}
	} else if i := c.strangerIndex(conn); i >= 0 {
		c.strangers = slices.Delete(c.strangers, i, i+1)
	}
}

func (c *connections) strangerIndex(conn net.Conn) int {
	return slices.IndexFunc(c.strangers, func(s stranger) bool { return s.conn == conn })
}
