package natsd

import (
	"log/slog"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startJetStream(t *testing.T) jetstream.JetStream {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	server, err := Start(Config{Dir: t.TempDir(), Topology: mesh.Alone(), Secret: secret.Generate(), Logger: logger})
	check(t, err)
	t.Cleanup(server.Stop)
	m, err := mesh.Connect(mesh.Alone(), 1, server.Dial, logger)
	check(t, err)
	t.Cleanup(m.Close)
	return m.Local.Home
}

func TestALogsBoundCanExceedTheFreeSpace(t *testing.T) {
	_, err := startJetStream(t).CreateStream(t.Context(), jetstream.StreamConfig{Name: "log", MaxBytes: 1 << 48})
	check(t, err)
}

func TestALogTakesWritesAgainOnceItsDiskDoes(t *testing.T) {
	js := startJetStream(t)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "log"})
	check(t, err)
	half := make([]byte, 600<<10)
	_, err = js.Publish(t.Context(), "log", half)
	check(t, err)

	// A limit on the size of files fails a write as a full disk does, and needs no mount.
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	_, err = js.Publish(t.Context(), "log", half)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if err == nil {
		t.Fatal("a write that did not fit was acknowledged")
	}

	testkit.Eventually(t, func() error { _, err := js.Publish(t.Context(), "log", nil); return err })
	testkit.Eventually(t, func() error { _, err := stream.GetMsg(t.Context(), 1); return err })
}
