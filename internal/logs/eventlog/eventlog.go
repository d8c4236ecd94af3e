// Package eventlog keeps an origin region's three logs in JetStream: links, control and clicks.
// It moves bytes in order and knows nothing of what they mean.
package eventlog

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/mesh"
)

// Log names a stream. A mirror has the name of its source, in the same account.
type Log string

// The logs of each origin.
const (
	Links   Log = "LINKS"
	Control Log = "CONTROL"
	Clicks  Log = "CLICKS"
)

// Logs lists them.
var Logs = []Log{Links, Control, Clicks}

// noun is what messages call the log: "link", "control" or "click".
func (l Log) noun() string { return strings.TrimSuffix(strings.ToLower(string(l)), "s") }

// MaxMessageBytes leaves room for headers under NATS's default payload limit of 1 MiB.
const MaxMessageBytes = 900 << 10

// HeadInfo says how far a log reaches.
type HeadInfo struct {
	// Sequence is the last message's, or 0.
	Sequence uint64
	// Epoch rises when the log is re-seeded or restored. A mirror has none.
	Epoch uint32
	// Expired is the last sequence that has left a click log by age or size, or 0.
	Expired uint64
}

// Head asks the place where the log is written, which can be another region. It covers every acknowledged append.
func Head(ctx context.Context, origin *mesh.Origin, log Log) (HeadInfo, error) {
	return head(ctx, origin.HomeStream, origin, log)
}

// LocalHead asks this region's copy. Just after an election, it can lack the latest appends.
func LocalHead(ctx context.Context, origin *mesh.Origin, log Log) (HeadInfo, error) {
	return head(ctx, origin.Copy.Stream, origin, log)
}

func head(ctx context.Context, open func(context.Context, string) (jetstream.Stream, error), origin *mesh.Origin, log Log) (HeadInfo, error) {
	stream, err := open(ctx, string(log))
	if err != nil {
		return HeadInfo{}, fmt.Errorf("find the end of %s's log %s: %w", origin.Name, log, err)
	}
	info := stream.CachedInfo()
	if info.Cluster != nil && len(info.Cluster.Replicas) > 0 && info.Cluster.Leader == "" {
		return HeadInfo{}, fmt.Errorf("%s's log %s has no leader", origin.Name, log)
	}
	found := HeadInfo{Sequence: info.State.LastSeq, Expired: lastExpired(info)}
	if identity := IdentityOf(info); !identity.Copy {
		found.Epoch = identity.Epoch
	}
	return found, nil
}

// Get reads one message from this region's copy, or gives nil if it has none at that sequence.
func Get(ctx context.Context, origin *mesh.Origin, log Log, sequence uint64) (*Message, error) {
	return get(ctx, origin, log, sequence)
}

// GetFrom is Get, except that for a message that was removed it gives the next one.
func GetFrom(ctx context.Context, origin *mesh.Origin, log Log, sequence uint64) (*Message, error) {
	return get(ctx, origin, log, sequence, jetstream.WithGetMsgSubject(">"))
}

func get(ctx context.Context, origin *mesh.Origin, log Log, sequence uint64, options ...jetstream.GetMsgOpt) (*Message, error) {
	stream, err := origin.Copy.Stream(ctx, string(log))
	if err != nil {
		return nil, fmt.Errorf("open %s's log %s: %w", origin.Name, log, err)
	}
	message, err := getOne(ctx, stream, sequence, options...)
	if err != nil {
		return nil, fmt.Errorf("read %s's log %s: %w", origin.Name, log, err)
	}
	return message, nil
}
