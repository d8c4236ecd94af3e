package server

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// deadlineSlack is how much later than asked a deadline may fall. fasthttp sets three for each
// request, and each change moves a timer.
const deadlineSlack = time.Second

// conn is used by one goroutine at a time, except for Close.
type conn struct {
	net.Conn
	stream      io.ReadWriter
	listener    *listener
	spoke       atomic.Bool
	read, write deadline
}

// deadline is passed on only before a call, and only if the one in force will not do.
type deadline struct{ wanted, inForce time.Time }

func (d *deadline) stale() bool {
	if d.wanted.IsZero() {
		stale := !d.inForce.IsZero()
		d.inForce = d.wanted
		return stale
	}
	if late := d.inForce.Sub(d.wanted); 0 <= late && late <= deadlineSlack {
		return false
	}
	d.inForce = d.wanted.Add(deadlineSlack)
	return true
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.read.wanted = t
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.write.wanted = t
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	c.read.wanted, c.write.wanted = t, t
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	if c.read.stale() {
		if err := c.Conn.SetReadDeadline(c.read.inForce); err != nil {
			return 0, err
		}
	}
	n, err := c.stream.Read(p)
	if n > 0 && !c.spoke.Load() {
		c.spoke.Store(true)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if c.write.stale() {
		if err := c.Conn.SetWriteDeadline(c.write.inForce); err != nil {
			return 0, err
		}
	}
	return c.stream.Write(p)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
