// Package keyuses notes roughly when each API key was last used. Consoles keep the times in their own
// region's bucket, in a fixed number of bounded values, and read every region's to answer.
package keyuses

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	// An owner's keys lie in one shard, so that its list costs one read in each region.
	shards = 128
	// shardKeys, at 26 bytes each, keep the bucket under the 80% of its size that raises an alert.
	shardKeys = 3500

	// readTimeout is short, since a list of keys is worth more than its times.
	readTimeout = time.Second
	readsAtOnce = 32
)

var bucketConfig = jetstream.KeyValueConfig{Bucket: "key_uses", MaxBytes: 16 << 20}

// Uses holds, by key id, the Unix time of its last use.
type Uses map[string]int64

// Of is zero for a key of which no use is known.
func (u Uses) Of(keyID string) time.Time {
	if u[keyID] == 0 {
		return time.Time{}
	}
	return time.Unix(u[keyID], 0).UTC()
}

func (u Uses) merge(more Uses) {
	for id, at := range more {
		u[id] = max(u[id], at)
	}
}

// trim drops the oldest uses until the rest fit in a shard.
func (u Uses) trim() {
	if len(u) <= shardKeys {
		return
	}
	latestFirst := slices.SortedFunc(maps.Keys(u), func(a, b string) int { return cmp.Compare(u[b], u[a]) })
	for _, id := range latestFirst[shardKeys:] {
		delete(u, id)
	}
}

func shardOf(owner string) string {
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(owner)) % shards))
}

// load gives revision 0 for a shard without a value. It takes a damaged one for empty, so that the next save replaces it.
func load(ctx context.Context, bucket jetstream.KeyValue, shard string) (uses Uses, revision uint64, err error) {
	uses = Uses{}
	entry, err := bucket.Get(ctx, shard)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return uses, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	var stored pb.KeyUses
	if proto.Unmarshal(entry.Value(), &stored) == nil {
		uses.merge(stored.GetUsedAt())
	}
	return uses, entry.Revision(), nil
}

// update merges uses into a shard, and drops those that are obsolete.
func update(ctx context.Context, bucket jetstream.KeyValue, shard string, more Uses, obsolete func(keyID string, at int64) bool) error {
	for {
		stored, revision, err := load(ctx, bucket, shard)
		if err != nil {
			return err
		}
		next := maps.Clone(stored)
		next.merge(more)
		maps.DeleteFunc(next, obsolete)
		next.trim()
		if maps.Equal(next, stored) {
			return nil
		}
		value, err := proto.Marshal(&pb.KeyUses{UsedAt: next})
		if err != nil {
			return err
		}
		_, err = bucket.Update(ctx, shard, value, revision)
		anotherConsoleCameFirst := errors.Is(err, jetstream.ErrKeyExists) || mesh.IsConflict(err)
		if !anotherConsoleCameFirst {
			return err
		}
	}
}

// Read gives the last uses in some regions of at least the owners' keys. It leaves out the regions that
// do not answer, and returns them.
func Read(ctx context.Context, regions []*mesh.Origin, owners []string) (uses Uses, silent []*mesh.Origin) {
	wanted := map[string]bool{}
	for _, owner := range owners {
		wanted[shardOf(owner)] = true
	}
	uses = Uses{}
	var mu sync.Mutex
	found := func(more Uses) {
		mu.Lock()
		defer mu.Unlock()
		uses.merge(more)
	}
	failures := make([]error, len(regions))
	var reading sync.WaitGroup
	for i, region := range regions {
		reading.Go(func() { failures[i] = readRegion(ctx, region, wanted, found) })
	}
	reading.Wait()
	for i, region := range regions {
		if failures[i] != nil {
			silent = append(silent, region)
		}
	}
	return uses, silent
}

func readRegion(ctx context.Context, region *mesh.Origin, wanted map[string]bool, found func(Uses)) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	bucket, err := region.Home.KeyValue(ctx, bucketConfig.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var reading errgroup.Group
	reading.SetLimit(readsAtOnce)
	for shard := range wanted {
		reading.Go(func() error {
			uses, _, err := load(ctx, bucket, shard)
			found(uses)
			return err
		})
	}
	return reading.Wait()
}
