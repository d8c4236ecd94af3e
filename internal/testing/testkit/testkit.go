// Package testkit holds what the tests of every package need.
package testkit

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen. It is generous because it
// only costs time when the test is about to fail.
const Patience = 30 * time.Second

// Eventually polls check until it returns nil, and fails the test with its last error otherwise.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	EventuallyWithin(t, Patience, check)
}

// EventuallyWithin is Eventually for what takes longer than Patience.
func EventuallyWithin(t testing.TB, patience time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after %s: %v", patience, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Logger writes to the test's output, and falls silent when the test has ended.
func Logger(t testing.TB) *slog.Logger {
	output := &switchedWriter{to: t.Output()}
	t.Cleanup(func() {
		output.mu.Lock()
		defer output.mu.Unlock()
		output.to = io.Discard
	})
	return slog.New(slog.NewTextHandler(output, nil))
}

type switchedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *switchedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

// Run runs a component until the test ends or stop is called. An error from it fails the test.
func Run(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("component stopped with: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}
