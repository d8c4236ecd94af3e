package rest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"waypost/internal/domain/problem"
)

// minUploadRate is in bytes a second.
const minUploadRate = 4 << 10

// bodyReader reads a request's body until its time is up or the request's context ends. Only the time
// spent waiting for the sender counts. Its errors are problems, except for io.EOF.
type bodyReader struct {
	ctx  context.Context
	w    http.ResponseWriter
	body io.Reader
	left time.Duration
	// upload makes each byte earn more time, so that only a stall or a trickle uses it up.
	upload bool
}

func (b *bodyReader) Read(into []byte) (int, error) {
	if b.ctx.Err() != nil {
		return 0, context.Cause(b.ctx)
	}
	control := http.NewResponseController(b.w)
	began := time.Now()
	_ = control.SetReadDeadline(began.Add(b.left))
	stop := interruptOnEnd(b.ctx, func() { _ = control.SetReadDeadline(time.Now()) })
	n, err := b.body.Read(into)
	stop()
	b.left -= time.Since(began)
	if b.upload {
		b.left = min(b.left+time.Duration(n)*time.Second/minUploadRate, readTimeout)
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF):
		b.w.Header().Del("Connection") // See serveInTurn.
		_ = control.SetReadDeadline(time.Time{})
		return n, err
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return n, problem.New(http.StatusBadRequest, "body", "the body was cut short")
	case b.upload:
		return n, problem.New(http.StatusRequestTimeout, "body",
			"the upload stalled for %s, or stayed below the limit of %d KiB a second", readTimeout, minUploadRate>>10)
	}
	return n, problem.New(http.StatusRequestTimeout, "body", "the body did not arrive within %s", readTimeout)
}

// writeWithin writes to a caller who may have stopped reading. Once ctx ends, it waits only briefly.
func writeWithin(ctx context.Context, w http.ResponseWriter, data []byte, timeout time.Duration) (int, error) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(timeout))
	stop := interruptOnEnd(ctx, func() { _ = control.SetWriteDeadline(time.Now().Add(lastWords)) })
	defer stop()
	return w.Write(data)
}

// interruptOnEnd is context.AfterFunc, but interrupt is never still running once stop has returned.
func interruptOnEnd(ctx context.Context, interrupt func()) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		interrupt()
		close(done)
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

// streamWriter sends each write at once, so that a stream times out only if it stalls.
type streamWriter struct {
	ctx context.Context
	w   http.ResponseWriter
}

func (s streamWriter) Write(data []byte) (int, error) {
	control := http.NewResponseController(s.w)
	n, err := writeWithin(s.ctx, s.w, data, writeTimeout)
	if err != nil {
		return n, err
	}
	stop := interruptOnEnd(s.ctx, func() { _ = control.SetWriteDeadline(time.Now().Add(lastWords)) })
	defer stop()
	return n, control.Flush()
}

// Upload is the body of a request to an Upload route, and its stated length or -1.
func Upload(ctx context.Context) (io.Reader, int64) {
	e := exchangeOf(ctx)
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Time{})
	return &bodyReader{ctx: ctx, w: e.w, body: e.r.Body, left: readTimeout, upload: true}, e.r.ContentLength
}
