// Package linkstore is the view of the link logs that answers by key. A store is a plain table of
// ranked rows; which rows an event makes is decided here, once for every kind of store.
package linkstore

import (
	"context"
	"encoding/hex"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/link"
	pb "waypost/proto"
)

// IdempotencyLife is how long an Idempotency-Key holds.
const IdempotencyLife = 24 * time.Hour

// Row is one version of a key. A key's first row in rank is its value, and the rest its history.
type Row struct {
	Key   string
	Rank  link.Rank
	Value []byte
	// ExpiresAt is zero for a row that stays.
	ExpiresAt time.Time
}

// Expired reports whether the row no longer counts.
func (r Row) Expired(now time.Time) bool { return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt) }

// Store keeps rows. An error never stands for "not found".
type Store interface {
	// Put stores the rows and then raises the checkpoint. Repeating it, in any order, changes nothing.
	Put(ctx context.Context, rows []Row, checkpoint Checkpoint) error
	// First is the key's first row in rank, or nil.
	First(ctx context.Context, key string) (*Row, error)
	// Range lists the key's rows of one claim with after < Order <= through, in rising order.
	Range(ctx context.Context, key string, claim, after, through int64, limit int) ([]Row, error)
	// Checkpoints gives each origin's checkpoint.
	Checkpoints(ctx context.Context) (map[uint32]Checkpoint, error)
	// Scan visits every row, in any order. It is for verification, never for a request.
	Scan(ctx context.Context, visit func(Row) error) error
	Close() error
}

// The first letter of a row's key says what it holds.
const (
	linkPrefix        = "l"
	aliasPrefix       = "a"
	idempotencyPrefix = "i"
)

// LinkRow is the key of a link's events.
func LinkRow(key link.Key) string { return linkPrefix + key.String() }

// AliasRow is the key of the pointer that all spellings of an alias share.
func AliasRow(key link.Key) string { return aliasPrefix + key.Folded().String() }

// IdempotencyRow is the key of the pointer to the event that an Idempotency-Key caused.
func IdempotencyRow(keyHash []byte) string { return idempotencyPrefix + hex.EncodeToString(keyHash) }

// RowsOf gives the rows of an event, whose encoding is data.
func RowsOf(event *pb.LinkEvent, data []byte) []Row {
	key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
	rows := []Row{{Key: LinkRow(key), Rank: rank, Value: data}}
	pointer := func() []byte {
		// Cannot fail: the key was decoded from the same format.
		value, _ := proto.Marshal(&pb.LinkPointer{Key: event.GetKey(), Version: event.GetVersion()})
		return value
	}
	if event.GetCodeKind() == pb.CodeKind_CODE_KIND_ALIAS && event.GetVersion() == 1 {
		rows = append(rows, Row{Key: AliasRow(key), Rank: rank, Value: pointer()})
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
