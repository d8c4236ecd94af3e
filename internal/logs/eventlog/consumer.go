package eventlog

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

const (
	createTimeout    = 3 * time.Second
	consumerIdleLife = 30 * time.Second
)

// createConsumer makes a consumer of the messages after a sequence. While no answer comes it asks again, each
// time under a new name: JetStream may have placed the last on a server that is lost, and would keep it there.
func createConsumer(ctx context.Context, origin *mesh.Origin, log Log, after uint64) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	// Once the outcome is decided, each try drops its consumer unless that is the one kept.
	var kept string
	decided := make(chan struct{})
	defer close(decided)
	consumer, err := retry.Hedge(ctx, mesh.AskAgainEvery, func(ctx context.Context) (jetstream.Consumer, error) {
		name := "follow-" + nuid.Next()
		consumer, err := origin.Copy.CreateConsumer(ctx, string(log), jetstream.ConsumerConfig{
			Name:              name,
			DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
			OptStartSeq:       after + 1,
			AckPolicy:         jetstream.AckNonePolicy,
			MemoryStorage:     true,
			Replicas:          1,
			InactiveThreshold: consumerIdleLife,
		})
		mayExist := err == nil || ctx.Err() != nil
		go func() {
			<-decided
			if mayExist && name != kept {
				dropConsumer(origin, log, name)
			}
		}()
		return consumer, err
	})
	if err != nil {
		return nil, mesh.Explain(err)
	}
	kept = consumer.CachedInfo().Name
	return consumer, nil
}

// dropConsumer does not wait for the answer, since an idle consumer also expires.
func dropConsumer(origin *mesh.Origin, log Log, name string) {
	_ = origin.Conn.PublishRequest("$JS.API.CONSUMER.DELETE."+string(log)+"."+name, nats.NewInbox(), nil)
}
