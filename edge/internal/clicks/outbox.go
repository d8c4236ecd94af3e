package clicks

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"waypost/internal/retry"
)

const (
	outboxBytes = 64 << 20
	// outboxBatches is over four hours of flushes.
	outboxBatches  = 1 << 15
	publishTimeout = 2 * time.Second
)

// outbox holds batches until the log has acknowledged them, and sends them in order.
type outbox struct {
	config   Config
	metrics  *metrics
	maxBytes int64
	waiting  chan *batch
	bytes    atomic.Int64
	lossLog  rate.Sometimes
}

func newOutbox(config Config, m *metrics) *outbox {
	return &outbox{
		config: config, metrics: m, maxBytes: outboxBytes, waiting: make(chan *batch, outboxBatches),
		lossLog: rate.Sometimes{Interval: 30 * time.Second},
	}
}

func (o *outbox) crowded() bool { return o.bytes.Load() > o.maxBytes/4 }

// add never waits. Only one goroutine may call it.
func (o *outbox) add(b *batch) {
	if o.bytes.Load()+int64(cap(b.data)) > o.maxBytes || len(o.waiting) == cap(o.waiting) {
		o.lose(b, outboxFull)
		o.lossLog.Do(func() { o.config.Logger.Error("losing clicks: the click log has been out of reach for too long") })
		return
	}
	o.hold(cap(b.data))
	o.waiting <- b
}

func (o *outbox) close() { close(o.waiting) }

// send runs until the outbox is closed and empty. Once ctx has ended, what is left is lost.
func (o *outbox) send(ctx context.Context) error {
	var lost uint64
	for b := range o.waiting {
		name := fmt.Sprintf("%016x-%d", b.bootID, b.counter)
		if retry.Forever(ctx, o.config.Logger, "publish clicks", func() error { return o.publish(ctx, name, b) }) {
			o.metrics.published.Add(float64(b.clicks))
		} else {
			o.lose(b, shutdown)
			lost += b.clicks
		}
		o.hold(-cap(b.data))
	}
	if lost > 0 {
		return fmt.Errorf("the click log did not acknowledge the last %d clicks within %s", lost, stopTimeout)
	}
	return nil
}

func (o *outbox) publish(ctx context.Context, name string, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	began := time.Now()
	err := o.config.Publish(ctx, name, b.data)
	o.metrics.publishSeconds.Observe(time.Since(began).Seconds())
	if err != nil {
		o.metrics.publishErrors.Inc()
	}
	return err
}

func (o *outbox) hold(bytes int) {
	o.bytes.Add(int64(bytes))
	o.metrics.outboxBytes.Add(float64(bytes))
}

func (o *outbox) lose(b *batch, reason string) {
	o.metrics.clicksLost.WithLabelValues(reason).Add(float64(b.clicks))
	o.metrics.detailLost.WithLabelValues(reason).Add(float64(b.kept))
}
