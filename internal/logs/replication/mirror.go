package replication

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// feedWindow is how many messages can be on their way to a mirror.
const feedWindow = 4096

// maintainMirror makes the local copy a mirror of the log as it now is, and gives the ends of both.
// Mirrors are durable, fed by a consumer on the origin: plain ones took over a minute to notice a heal.
func (r *Replicator) maintainMirror(ctx context.Context, origin *mesh.Origin, log eventlog.Log) (head, held uint64, err error) {
	local, err := streamInfo(ctx, origin.Copy, log)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// The logs may be closed for an erasure. A new question waits until they are open again.
		local, err = streamInfo(ctx, origin.Copy, log)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		local, err = &jetstream.StreamInfo{}, nil
	}
	if err != nil {
		return 0, 0, err
	}
	source, err := openStream(ctx, origin.Home, log)
	if err != nil {
		return 0, 0, err
	}
	head, held = source.CachedInfo().State.LastSeq, local.State.LastSeq
	want, have := eventlog.IdentityOf(source.CachedInfo()), eventlog.IdentityOf(local)
	switch {
	case want.Copy:
		return 0, 0, errors.New("its host has yet to run `waypost region adopt` or `reseed`")
	case local.Config.Mirror == nil && held > 0:
		return 0, 0, eventlog.ErrOtherRegion
	case have.Lineage != "" && (want.Lineage != have.Lineage || want.Epoch < have.Epoch):
		return 0, 0, errors.New("another system answers under its id, or it has lost its disks: it needs `waypost region reseed`")
	case local.Config.Mirror == nil || want.Epoch > have.Epoch:
		// A mirror cannot change its source, and a new epoch begins from the longest copy, so
		// starting again loses nothing.
		if held > 0 {
			if _, err := r.notes.PutString(ctx, refillingKey(origin.ID), "yes"); err != nil {
				return 0, 0, err
			}
		}
		return head, 0, r.replaceMirror(ctx, origin, source, want)
	case held > head:
		head, err = confirmHead(ctx, origin, log, held)
		if err != nil {
			return 0, 0, err
		}
	}
	return head, held, r.ensureFeed(ctx, source, *local.Config.Mirror.Consumer, held)
}

// confirmHead asks again for the end of a log that looks shorter than its copy, since a deposed leader's does too.
func confirmHead(ctx context.Context, origin *mesh.Origin, log eventlog.Log, held uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	head, err := eventlog.Head(ctx, origin, log)
	if err != nil {
		return 0, err
	}
	if held > head.Sequence {
		return 0, errors.New("it is shorter than the copy here, as after a restore: its region needs `waypost region reseed`")
	}
	return head.Sequence, nil
}

func feedPrefix(reader *mesh.Origin) string { return "mirror-" + mesh.Domain(reader.ID) + "-" }

// Mirrored gives, by name of the region, the last sequence that each other region has confirmed of a log that
// is written here. It also knows that in a cut. A region that has never mirrored the log is left out.
func Mirrored(ctx context.Context, m *mesh.Mesh, log jetstream.Stream) (map[string]uint64, error) {
	confirmed := map[string]uint64{}
	if len(m.Origins) == 1 {
		return confirmed, nil
	}
	feeds := log.ListConsumers(ctx)
	for feed := range feeds.Info() {
		for _, reader := range m.Origins {
			if !reader.Retired() && strings.HasPrefix(feed.Name, feedPrefix(reader)) {
				confirmed[reader.Name] = max(confirmed[reader.Name], feed.AckFloor.Stream, feed.Config.OptStartSeq-1)
			}
		}
	}
	return confirmed, feeds.Err()
}

// flowsBothWays is nil once new link events pass between this region and another at once. A mirror
// takes a moment to attach to its feed, which an empty log does not show.
func (r *Replicator) flowsBothWays(ctx context.Context, other *mesh.Origin) error {
	if !feeds(ctx, other, r.mesh.Local) {
		return errors.New("the mirror of its link log has yet to attach")
	}
	if !other.Retired() && !feeds(ctx, r.mesh.Local, other) {
		return errors.New("it does not mirror this region yet: it must be running with this regions file")
	}
	return nil
}

func feeds(ctx context.Context, origin, reader *mesh.Origin) (attached bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	source, err := openStream(ctx, origin.Home, eventlog.Links)
	if err != nil {
		return false
	}
	for feed := range source.ListConsumers(ctx).Info() {
		attached = attached || feed.PushBound && strings.HasPrefix(feed.Name, feedPrefix(reader))
	}
	return attached
}

// replaceMirror gives each new mirror a new feed: an old one would resume where it was, and the
// mirror would silently skip the history.
func (r *Replicator) replaceMirror(ctx context.Context, origin *mesh.Origin, source jetstream.Stream, identity eventlog.Identity) error {
	ctx, cancel := context.WithTimeout(ctx, 5*requestTimeout)
	defer cancel()
	log, name := source.CachedInfo().Config.Name, feedPrefix(r.mesh.Local)+nuid.Next()
	for old := range source.ConsumerNames(ctx).Name() {
		if strings.HasPrefix(old, feedPrefix(r.mesh.Local)) {
			_ = source.DeleteConsumer(ctx, old) // One that stays only takes a little room.
		}
	}
	feed := jetstream.StreamConsumerSource{Name: name, DeliverSubject: "feed." + name}
	if err := r.ensureFeed(ctx, source, feed, 0); err != nil {
		return err
	}
	identity.Copy = true
	config := eventlog.StreamConfig(eventlog.Log(log), identity, eventlog.BoundOf(source.CachedInfo().Config))
	config.Mirror = &jetstream.StreamSource{Name: log, Domain: mesh.Domain(origin.Host), Consumer: &feed}
	return replaceStream(ctx, r.mesh, origin, config)
}

func replaceStream(ctx context.Context, m *mesh.Mesh, origin *mesh.Origin, config jetstream.StreamConfig) error {
	if err := origin.Copy.DeleteStream(ctx, config.Name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("remove the old copy: %w", err)
	}
	if _, err := m.CreateStream(ctx, origin, config); err != nil {
		return fmt.Errorf("create the mirror: %w", err)
	}
	return nil
}

func (r *Replicator) ensureFeed(ctx context.Context, source jetstream.Stream, feed jetstream.StreamConsumerSource, held uint64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := source.PushConsumer(ctx, feed.Name); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	_, err := source.CreatePushConsumer(ctx, jetstream.ConsumerConfig{
		Durable: feed.Name, DeliverSubject: feed.DeliverSubject,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: held + 1,
		AckPolicy: jetstream.AckFlowControlPolicy, FlowControl: true, IdleHeartbeat: time.Second, MaxAckPending: feedWindow,
	})
	return mesh.Explain(err)
}
