package eventlog

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/mesh"
)

// JetStream's secure delete sets a record's time to zero. After a crash the server expires a whole block by
// the time of its last record, if its first is too old. So a block that ends with an erased record would take
// unexpired clicks with it. From its first secure delete on, a click log is therefore expired by Expire. The
// server's own limit stays as a backstop, so high that no block begins beyond it and still holds unexpired clicks.
const (
	purgeKey       = "waypost.expires_by_purge"
	backstopFactor = 2
)

// ExpiresByPurge reports whether a log needs calls of Expire.
func ExpiresByPurge(config jetstream.StreamConfig) bool { return config.Metadata[purgeKey] != "" }

func takeOverExpiry(ctx context.Context, origin *mesh.Origin) error {
	return mesh.ChangeStream(ctx, origin, string(Clicks), func(config *jetstream.StreamConfig) {
		bound := BoundOf(*config)
		config.Metadata[purgeKey] = "true"
		bound.ApplyTo(config)
	})
}

// Expire purges the messages of a click log that were past its age when its info was read.
func Expire(ctx context.Context, stream jetstream.Stream) error {
	info := stream.CachedInfo()
	age := BoundOf(info.Config).Age
	if age == 0 { // An operator has lifted the limit with NATS's own tools.
		return nil
	}
	cutoff := info.TimeStamp.Add(-age) // By the server's clock, which also stamped the messages.
	// Let a hundredth of the age pile up, so that purges are rare.
	if info.State.Msgs == 0 || info.State.FirstTime.After(cutoff.Add(-age/100)) {
		return nil
	}
	// The server's own search by time is misled by erased records.
	last, err := bisect(ctx, stream, func(message Message) (bool, error) { return message.StoredAt.After(cutoff), nil })
	if err != nil || last == 0 {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(last+1))
}

// NextClicks reads a click log's first message at or after a sequence, or gives nil if there is none.
func NextClicks(ctx context.Context, stream jetstream.Stream, sequence uint64) (*jetstream.RawStreamMsg, error) {
	message, err := stream.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(clicksSubject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}
