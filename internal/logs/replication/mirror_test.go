package replication

import (
	"context"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit/testmesh"
)

// asMirror passes a log off as a mirror.
type asMirror struct{ jetstream.JetStream }

func (m asMirror) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := m.JetStream.Stream(ctx, name)
	if err == nil {
		stream.CachedInfo().Config.Mirror = &jetstream.StreamSource{Name: name}
	}
	return stream, err
}

func TestADeposedLeadersShortLogNeedsNoReseed(t *testing.T) {
	origin, leader := testmesh.NewDeposed(t)
	origin.Copy = asMirror{leader.JetStream}
	_, _, err := new(Replicator).maintainMirror(t.Context(), origin, eventlog.Control)
	if err == nil || strings.Contains(err.Error(), "reseed") || !leader.Challenged.Load() {
		t.Errorf("got %v, want the leader's failure to prove itself", err)
	}
}

func TestOnlyALogThatIsShorterThanItsCopyNeedsAReseed(t *testing.T) {
	origin := testmesh.New(t).Local
	if _, err := eventlog.AppendControl(t.Context(), origin, 0, []byte("a")); err != nil {
		t.Fatal(err)
	}
	if head, err := confirmHead(t.Context(), origin, eventlog.Control, 1); head != 1 || err != nil {
		t.Errorf("as long as its copy: got %d, %v", head, err)
	}
	if _, err := confirmHead(t.Context(), origin, eventlog.Control, 2); err == nil || !strings.Contains(err.Error(), "reseed") {
		t.Errorf("shorter than its copy: got %v", err)
	}
}
