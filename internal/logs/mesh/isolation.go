package mesh

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	askJetStreamEvery = 2 * time.Second
	// leaveAfterFailures in a row outlast an election, which takes up to 9 seconds and silences every server alike.
	leaveAfterFailures = 8
)

// leaveIsolatedServers moves a connection to the next server whenever ask keeps failing, until the connection is closed.
// A server that has lost its peers still answers its clients' pings, so nothing else would move them.
func leaveIsolatedServers(conn *nats.Conn, interval time.Duration, ask func() error, logger *slog.Logger) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	// A user who may not ask gets no answer from any server, and must not wander among them.
	everAnswered := false
	failures := 0
	for ; !conn.IsClosed(); <-ticker.C {
		err := ask()
		everAnswered = everAnswered || err == nil
		if err == nil || !everAnswered || !conn.IsConnected() {
			failures = 0
			continue
		}
		failures++
		if failures == leaveAfterFailures {
			failures = 0
			logger.Warn("leaving a NATS server that cannot reach JetStream's leader", "server", conn.ConnectedServerName(), "error", err)
			_ = conn.ForceReconnect() // It fails only on a closed connection.
		}
	}
}

// askJetStream asks what only the leader of the whole cluster answers.
func (o *Origin) askJetStream() error {
	ctx, cancel := context.WithTimeout(context.Background(), askJetStreamEvery)
	defer cancel()
	_, err := o.Copy.AccountInfo(ctx)
	return err
}
