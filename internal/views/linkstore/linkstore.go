// Package linkstore is the view of the link logs that answers by key. A store is a plain table of
// ranked rows; which rows an event makes is decided here, once for every kind of store.
package linkstore

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// IdempotencyLife is how long an Idempotency-Key holds.
const IdempotencyLife = 24 * time.Hour

// RangeBytes is the size of values at which a Range stops.
const RangeBytes = 1 << 20

// Row is one version of a key. A key's first row in rank is its value, and the rest its history.
type Row struct {
	Key   string
	Rank  link.Rank
	Value []byte
	// ExpiresAt is zero for a row that stays.
	ExpiresAt time.Time
	// Erases has Put remove the key's earlier rows of the same claim. It is not stored.
	Erases bool
}

// Expired reports whether the row no longer counts.
func (r Row) Expired(now time.Time) bool { return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt) }

// Store keeps rows. An error never stands for "not found".
type Store interface {
	// Put stores the rows and then raises the checkpoint. Repeating it, in any order, changes nothing.
	Put(ctx context.Context, rows []Row, checkpoint Checkpoint) error
	// First is the key's first row in rank, or nil.
	First(ctx context.Context, key string) (*Row, error)
	// HasAny reports whether one of the keys has a row, in one round trip. It is for keys whose rows do not expire.
	HasAny(ctx context.Context, keys []string) (bool, error)
	// Range lists the key's rows of one claim with after < Order <= through, in rising order.
	// It stops at limit rows, or with the row that brings their values to RangeBytes.
	Range(ctx context.Context, key string, claim, after, through int64, limit int) ([]Row, error)
	// Checkpoints gives each origin's checkpoint.
	Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error)
	// Scan visits every row, in any order. It is for verification, never for a request.
	Scan(ctx context.Context, visit func(Row) error) error
	Close() error
}

// LateSyncer is a Store that acknowledges a write before it is on disk.
type LateSyncer interface {
	// SyncPeriod is how far back a crash can lose writes.
	SyncPeriod() time.Duration
}

// Batcher is a Store that says how many events of a backlog it takes best in one Put.
type Batcher interface {
	BatchEvents() int
}

// BulkLoader is a Store that fills faster while nobody looks anything up in it.
type BulkLoader interface {
	// BulkLoad calls fill, which may only call Put and Checkpoints.
	BulkLoad(ctx context.Context, fill func() error) error
}

// The first letter of a row's key says what it holds.
const (
	linkPrefix        = "l"
	aliasPrefix       = "a"
	idempotencyPrefix = "i"
	usesPrefix        = "u"
	extraPrefix       = "x"
)

// LinkRow is the key of a link's events.
func LinkRow(key link.Key) string { return linkPrefix + key.String() }

// AliasRow is the key of the pointer that all spellings of an alias share.
func AliasRow(key link.Key) string { return aliasPrefix + key.Folded().String() }

// IdempotencyRow is the key of the pointer to the event that an Idempotency-Key caused.
func IdempotencyRow(keyHash []byte) string { return idempotencyPrefix + hex.EncodeToString(keyHash) }

// UsesRow is the key of the events that count a link's uses.
func UsesRow(key link.Key) string { return usesPrefix + key.String() }

// ExtraCodesRow is the key of the pointers to a link's extra codes, all of claim 0.
func ExtraCodesRow(key link.Key) string { return extraPrefix + key.String() }

// RowsOf gives the rows of an event, whose encoding is data.
func RowsOf(event *pb.LinkEvent, data []byte) []Row {
	key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
	if link.IsUse(event) {
		return []Row{{Key: UsesRow(key), Rank: rank, Value: data}}
	}
	erases := link.Erased(event)
	rows := []Row{{Key: LinkRow(key), Rank: rank, Value: data, Erases: erases}}
	pointer := func() []byte {
		// Cannot fail: the key was decoded from the same format.
		value, _ := proto.Marshal(&pb.LinkPointer{Key: event.GetKey(), Version: event.GetVersion()})
		return value
	}
	if event.GetCodeKind() == pb.CodeKind_CODE_KIND_ALIAS && (event.GetVersion() == 1 || erases) {
		rows = append(rows, Row{Key: AliasRow(key), Rank: rank, Value: pointer(), Erases: erases})
	}
	if event.GetSameAs() != nil && event.GetVersion() == 1 {
		// Ordered by creation time. The hash separates codes created in the same millisecond.
		order := event.GetClaimedAt().AsTime().UnixMilli()<<20 | int64(xxhash.Sum64String(key.String())>>44)
		rows = append(rows, Row{Key: ExtraCodesRow(link.KeyOf(event.GetSameAs())), Rank: link.Rank{Order: order}, Value: pointer()})
	}
	if hash := event.GetIdempotency().GetKeyHash(); len(hash) > 0 {
		// The latest use ranks first, so that a key can be used again once it has expired.
		at := event.GetAt().AsTime()
		rows = append(rows, Row{
			Key: IdempotencyRow(hash), Rank: link.Rank{Order: at.UnixMicro()}, Value: pointer(),
			ExpiresAt: at.Add(IdempotencyLife).Truncate(time.Second),
		})
	}
	return rows
}

// HasTombstone reports whether the store has a link's tombstone, and gives false on an error.
// An erased link's events leave the store before they leave the log.
func HasTombstone(ctx context.Context, store Store, key *pb.LinkKey) bool {
	row, _ := store.First(ctx, LinkRow(link.KeyOf(key)))
	if row == nil {
		return false
	}
	event, _ := link.Decode(row.Value)
	return link.Erased(event)
}
