package controlview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"waypost/internal/logs/mesh"
)

const (
	bucketName  = "control-snapshot"
	streamName  = "KV_" + bucketName
	manifestKey = "manifest"
	// spareBytes is room for the manifest and for what JetStream adds to each message.
	spareBytes = 1 << 20
	// requestTimeout bounds each request, so that a bucket which is away delays a start only briefly.
	requestTimeout   = 3 * time.Second
	concurrentChunks = 4
)

// bucket keeps the region's one snapshot in JetStream, where a process without a data folder finds it too.
type bucket struct {
	mesh *mesh.Mesh
	key  [32]byte
}

func chunkKey(name string, i int) string { return fmt.Sprint(name, ".", i) }

// manifest gives the zero manifest if there is no snapshot. It gives the revision of an unusable one too.
func (b bucket) manifest(ctx context.Context) (found manifest, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var entry jetstream.KeyValueEntry
	kv, err := b.mesh.Local.Copy.KeyValue(ctx, bucketName)
	if err == nil {
		entry, err = kv.Get(ctx, manifestKey)
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrKeyNotFound) {
		return manifest{}, 0, nil
	}
	if err != nil {
		return manifest{}, 0, err
	}
	found, err = unsealManifest(b.key, entry.Value())
	if err == nil {
		err = found.checkLogs(ctx, b.mesh)
	}
	if err != nil {
		return manifest{}, entry.Revision(), err
	}
	return found, entry.Revision(), nil
}

// load reads and checks the whole snapshot. On an error it gives the zero one, and the revision if it is known.
func (b bucket) load(ctx context.Context) (snapshot, uint64, error) {
	for {
		found, revision, err := b.manifest(ctx)
		if err != nil || len(found.Checksums) == 0 {
			return snapshot{manifest: found}, revision, err
		}
		chunks, err := b.readChunks(ctx, found)
		if err == nil {
			return snapshot{manifest: found, chunks: chunks}, revision, nil
		}
		_, latest, _ := b.manifest(ctx)
		replacedMeanwhile := latest > revision
		if !replacedMeanwhile {
			return snapshot{}, revision, err
		}
	}
}

func (b bucket) readChunks(ctx context.Context, m manifest) ([][]byte, error) {
	opening, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	kv, err := b.mesh.Local.Copy.KeyValue(opening, bucketName)
	if err != nil {
		return nil, err
	}
	chunks := make([][]byte, len(m.Checksums))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(concurrentChunks)
	for i, checksum := range m.Checksums {
		reading.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			entry, err := kv.Get(ctx, chunkKey(m.Name, i))
			if errors.Is(err, jetstream.ErrKeyNotFound) || err == nil && xxhash.Sum64(entry.Value()) != checksum {
				return fmt.Errorf("%w: its part %d is missing or damaged", errUnusable, i)
			}
			if err == nil {
				chunks[i] = entry.Value()
			}
			return err
		})
	}
	return chunks, reading.Wait()
}

// save replaces the snapshot of a revision, or none for 0. The manifest goes last, so that a reader
// finds the old snapshot or the whole new one. Of two saves at once, the later to finish changes nothing.
func (b bucket) save(ctx context.Context, s snapshot, replaces uint64) error {
	kv, err := b.mesh.KV(ctx, jetstream.KeyValueConfig{Bucket: bucketName})
	if err != nil {
		return err
	}
	if err := b.makeRoom(ctx, s); err != nil {
		return err
	}
	s.Format = snapshotFormat
	s.Name = rand.Text()
	s.Checksums = nil
	var first uint64
	for i, chunk := range s.chunks {
		revision, err := kv.Put(ctx, chunkKey(s.Name, i), chunk)
		if err != nil {
			return errors.Join(err, b.removeChunks(ctx, s.Name))
		}
		if i == 0 {
			first = revision
		}
		s.Checksums = append(s.Checksums, xxhash.Sum64(chunk))
	}
	sealed, err := s.seal(b.key)
	if err != nil {
		return err
	}
	if replaces == 0 {
		_, err = kv.Create(ctx, manifestKey, sealed)
	} else {
		_, err = kv.Update(ctx, manifestKey, sealed, replaces)
	}
	if mesh.IsConflict(err) {
		return b.removeChunks(ctx, s.Name)
	}
	if err != nil || first == 0 {
		return err
	}
	// This also removes what an interrupted save has left.
	return b.purge(ctx, jetstream.WithPurgeSequence(first))
}

// makeRoom enlarges a bucket that has a size, as in an account that requires one, to hold s as well.
func (b bucket) makeRoom(ctx context.Context, s snapshot) error {
	stream, err := b.mesh.Local.Copy.Stream(ctx, streamName)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	needed := int64(info.State.Bytes) + spareBytes
	for _, chunk := range s.chunks {
		needed += int64(len(chunk))
	}
	if info.Config.MaxBytes <= 0 || info.Config.MaxBytes >= needed {
		return nil
	}
	return mesh.ChangeStream(ctx, b.mesh.Local, streamName, func(config *jetstream.StreamConfig) { config.MaxBytes = needed })
}

func (b bucket) removeChunks(ctx context.Context, name string) error {
	return b.purge(ctx, jetstream.WithPurgeSubject("$KV."+bucketName+"."+name+".*"))
}

// purge goes to the bucket's stream, since removing a key would leave a marker behind for good.
func (b bucket) purge(ctx context.Context, which ...jetstream.StreamPurgeOpt) error {
	stream, err := b.mesh.Local.Copy.Stream(ctx, streamName)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, which...)
}
