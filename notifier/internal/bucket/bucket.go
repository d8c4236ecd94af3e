// Package bucket holds what a region's notifiers have done so far. It is in no backup and no other
// region, so losing it may repeat work but must skip none.
package bucket

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"waypost/internal/logs/mesh"
)

const timeout = 5 * time.Second

// The TTL clears away what nobody has deleted.
var config = jetstream.KeyValueConfig{Bucket: "notifier", TTL: 90 * 24 * time.Hour}

// Bucket is created on first use. It is safe for concurrent use.
type Bucket struct {
	Mesh *mesh.Mesh

	opened atomic.Pointer[jetstream.KeyValue]
}

// with bounds the time of one use of the bucket.
func (b *Bucket) with(ctx context.Context, use func(context.Context, jetstream.KeyValue) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	kv := b.opened.Load()
	if kv == nil {
		opened, err := b.Mesh.KV(ctx, config)
		if err != nil {
			return err
		}
		kv = &opened
		b.opened.Store(kv)
	}
	err := use(ctx, *kv)
	if err != nil {
		b.opened.Store(nil) // It can have been deleted.
	}
	return err
}

// Load leaves value as it is if the key has none.
func (b *Bucket) Load(ctx context.Context, key string, value proto.Message) error {
	_, err := b.LoadRevision(ctx, key, value)
	return err
}

// LoadRevision is Load for a later Update. The revision is zero if the key has no value.
func (b *Bucket) LoadRevision(ctx context.Context, key string, value proto.Message) (revision uint64, err error) {
	err = b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) error {
		entry, err := kv.Get(ctx, key)
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		revision = entry.Revision()
		return proto.Unmarshal(entry.Value(), value)
	})
	return revision, err
}

// Save costs a sync to disk, beside those of the link log.
func (b *Bucket) Save(ctx context.Context, key string, value proto.Message) error {
	data, err := proto.Marshal(value)
	if err != nil {
		return err
	}
	return b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) error {
		_, err := kv.Put(ctx, key, data)
		return mesh.Explain(err)
	})
}

// Update is Save, but fails unless the key is still at the expected revision. It is for keys that are never deleted.
func (b *Bucket) Update(ctx context.Context, key string, value proto.Message, expected uint64) (revision uint64, err error) {
	data, err := proto.Marshal(value)
	if err != nil {
		return 0, err
	}
	err = b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) (err error) {
		revision, err = kv.Update(ctx, key, data, expected)
		return mesh.Explain(err)
	})
	return revision, err
}

// Delete removes a key's value.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) error { return kv.Delete(ctx, key) })
}
