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
	sentData    atomic.Bool
	read, write deadline
}

// deadline is set on the socket lazily: just before a read or write, and only if the one in force is too far off.
type deadline struct{ wanted, inForce time.Time }

// apply calls set if the deadline in force must change.
func (d *deadline) apply(set func(time.Time) error) error {
	if d.wanted.IsZero() {
		if d.inForce.IsZero() {
			return nil
		}
		d.inForce = time.Time{}
		return set(d.inForce)
	}
	if late := d.inForce.Sub(d.wanted); 0 <= late && late <= deadlineSlack {
		return nil
	}
	d.inForce = d.wanted.Add(deadlineSlack)
	return set(d.inForce)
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
	if err := c.read.apply(c.Conn.SetReadDeadline); err != nil {
		return 0, err
	}
	n, err := c.stream.Read(p)
	if n > 0 && !c.sentData.Load() {
		c.sentData.Store(true)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.write.apply(c.Conn.SetWriteDeadline); err != nil {
		return 0, err
	}
	return c.stream.Write(p)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
