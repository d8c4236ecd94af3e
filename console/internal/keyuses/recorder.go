package keyuses

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/logs/mesh"
)

const (
	// A console notes a key's first use in each period, and no later one.
	period = 10 * time.Minute

	saveEvery   = 2 * time.Second
	saveTimeout = 5 * time.Second
	// lastSaveTimeout is how long a stop waits for NATS.
	lastSaveTimeout = 500 * time.Millisecond
	eraseEvery      = 10 * time.Second
	// arrivalTime is how long another console's note may stay although its key is not known here.
	arrivalTime = 24 * time.Hour
)

// Recorder is one console's part. It is safe for concurrent use.
type Recorder struct {
	mesh   *mesh.Mesh
	state  *control.State
	logger *slog.Logger

	// noted is the set of key ids that were used in this period.
	noted sync.Map

	mu      sync.Mutex
	unsaved Uses

	// cleared is the erased owners whose notes are gone. Only Run uses it.
	cleared map[string]bool
}

// NewRecorder makes a recorder that saves once Run is called.
func NewRecorder(m *mesh.Mesh, state *control.State, logger *slog.Logger) *Recorder {
	return &Recorder{mesh: m, state: state, logger: logger, unsaved: Uses{}, cleared: map[string]bool{}}
}

// Note records that a key was let in. For most requests that is one lookup, without a lock.
func (r *Recorder) Note(keyID string) {
	if _, noted := r.noted.Load(keyID); noted {
		return
	}
	r.noted.Store(keyID, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsaved) < shards*shardKeys {
		r.unsaved[keyID] = time.Now().Truncate(time.Minute).Unix()
	}
}

func (r *Recorder) unsavedUses() Uses {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.unsaved)
}

// Run saves the notes until ctx ends, and then once more.
func (r *Recorder) Run(ctx context.Context) {
	periodBegan, erasuresSeen := time.Now(), time.Now()
	for retry.Tick(ctx, saveEvery) {
		if time.Since(periodBegan) >= period-saveEvery {
			r.noted.Clear()
			periodBegan = time.Now()
		}
		retry.Forever(ctx, r.logger, "save when keys were used", func() error { return r.save(ctx) })
		if time.Since(erasuresSeen) >= eraseEvery {
			retry.Forever(ctx, r.logger, "forget when erased owners' keys were used", func() error { return r.clearErased(ctx) })
			erasuresSeen = time.Now()
		}
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	_ = r.save(stopping) // Not worth delaying a stop for.
}

func (r *Recorder) save(ctx context.Context) error {
	byShard := map[string]Uses{}
	for id, at := range r.unsavedUses() {
		key, _ := r.state.Key(id)
		shard := shardOf(key.Owner)
		if byShard[shard] == nil {
			byShard[shard] = Uses{}
		}
		byShard[shard][id] = at
	}
	for shard, uses := range byShard {
		if err := r.updateShard(ctx, shard, uses); err != nil {
			return err
		}
		r.markSaved(uses)
	}
	return nil
}

func (r *Recorder) markSaved(uses Uses) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, at := range uses {
		if r.unsaved[id] == at {
			delete(r.unsaved, id)
		}
	}
}

func (r *Recorder) clearErased(ctx context.Context) error {
	for _, erasure := range r.state.Erasures() {
		if erasure.Owner == "" || r.cleared[erasure.Owner] {
			continue
		}
		if err := r.updateShard(ctx, shardOf(erasure.Owner), nil); err != nil {
			return err
		}
		r.cleared[erasure.Owner] = true
	}
	return nil
}

func (r *Recorder) updateShard(ctx context.Context, shard string, uses Uses) error {
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	bucket, err := r.mesh.KV(ctx, bucketConfig)
	if err != nil {
		return err
	}
	return update(ctx, bucket, shard, uses, r.obsolete)
}

// obsolete reports whether a key is forgotten, or its owner erased. A revoked key's note stays until then,
// since it tells whether a leaked key was used.
func (r *Recorder) obsolete(keyID string, usedAt int64) bool {
	key, known := r.state.Key(keyID)
	if !known {
		return time.Since(time.Unix(usedAt, 0)) > arrivalTime
	}
	_, erased := r.state.ErasureOf(control.Target{Owner: key.Owner})
	return erased
}
