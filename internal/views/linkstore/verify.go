package linkstore

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// eventsPerPass bounds a verification's memory: a longer log is compared in several passes, each
// over a share of the keys.
const eventsPerPass = 5_000_000

// Verification compares a store with the link logs, while both may be written to.
type Verification struct {
	Mesh   *mesh.Mesh
	Store  Store
	Logger *slog.Logger
	// Progress counts the events read, and Differs gets each difference.
	Progress func(done, total uint64)
	Differs  func(description string)

	checkpoints        map[uint32]eventlog.Place
	horizon            time.Time // Rows that expire before it are left out on both sides.
	pass, passes       uint64
	events, eventsRead uint64
}

// Run compares, and gives the number of events that came after the store's checkpoints.
func (v *Verification) Run(ctx context.Context) (behind uint64, err error) {
	v.checkpoints, err = v.Store.Checkpoints(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the link store: %w", err)
	}
	for _, origin := range v.Mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return 0, err
		}
		stored := v.checkpoints[origin.ID].Sequence
		if stored > head.Sequence || stored == 0 && head.Sequence > 0 {
			v.Differs(fmt.Sprintf("link store: it is at event %d of region %s, whose log ends at %d", stored, origin.Name, head.Sequence))
		}
		v.events += head.Sequence
		behind += max(head.Sequence, stored) - stored
	}
	v.horizon = time.Now().Add(time.Hour)
	v.passes = v.events/eventsPerPass + 1
	for v.pass = range v.passes {
		if err := v.compare(ctx); err != nil {
			return 0, err
		}
	}
	return behind, nil
}

// fingerprint is false for a row that this pass leaves out.
func (v *Verification) fingerprint(row Row) (uint64, bool) {
	if row.Key == ownerRow || xxhash.Sum64String(row.Key)%v.passes != v.pass || row.Expired(v.horizon) {
		return 0, false
	}
	whole := binary.AppendVarint(binary.AppendVarint([]byte(row.Key+"\x00"), row.Rank.Claim), row.Rank.Order)
	return xxhash.Sum64(append(whole, row.Value...)), true
}

func (v *Verification) scan(ctx context.Context, visit func(Row, uint64)) error {
	err := v.Store.Scan(ctx, func(row Row) error {
		if hash, ok := v.fingerprint(row); ok {
			visit(row, hash)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the link store: %w", err)
	}
	return nil
}

// compare reads the checkpoints, the store and then the logs. In this order every event up to a
// checkpoint must be in the store, and every stored row in a log, whatever is written meanwhile.
func (v *Verification) compare(ctx context.Context) error {
	unexplained := map[uint64]struct{}{}
	if err := v.scan(ctx, func(_ Row, hash uint64) { unexplained[hash] = struct{}{} }); err != nil {
		return err
	}
	for _, origin := range v.Mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		if err := eventlog.Read(ctx, v.Logger, origin, eventlog.Links, 0, head.Sequence, func(batch []eventlog.Message) error {
			for _, message := range batch {
				v.explain(ctx, origin, message, unexplained)
			}
			v.eventsRead += uint64(len(batch))
			v.Progress(min(v.eventsRead, v.events*v.passes), v.events*v.passes)
			return nil
		}); err != nil {
			return err
		}
	}
	if len(unexplained) == 0 {
		return nil
	}
	return v.scan(ctx, func(row Row, hash uint64) {
		if _, extra := unexplained[hash]; extra && !v.isOfErasedLink(ctx, row) {
			v.Differs("link store: " + describe(row) + " is in no log")
		}
	})
}

// isOfErasedLink recognises the pointer of an Idempotency-Key or to an extra code, which outlives the erased event that made it.
func (v *Verification) isOfErasedLink(ctx context.Context, row Row) bool {
	if !strings.HasPrefix(row.Key, idempotencyPrefix) && !strings.HasPrefix(row.Key, extraPrefix) {
		return false
	}
	var pointer pb.LinkPointer
	err := proto.Unmarshal(row.Value, &pointer)
	return err == nil && HasTombstone(ctx, v.Store, pointer.GetKey())
}

func (v *Verification) explain(ctx context.Context, origin *mesh.Origin, message eventlog.Message, unexplained map[uint64]struct{}) {
	event, err := link.Decode(message.Data)
	if err != nil {
		v.Differs(fmt.Sprintf("link log: event %d of region %s: %v", message.Sequence, origin.Name, err))
		return
	}
	for _, row := range RowsOf(event, message.Data) {
		hash, ok := v.fingerprint(row)
		_, stored := unexplained[hash]
		expected := ok && message.Sequence <= v.checkpoints[origin.ID].Sequence
		if expected && !stored && !HasTombstone(ctx, v.Store, event.GetKey()) {
			v.Differs(fmt.Sprintf("link store: %s is missing or altered (event %d of region %s)", describe(row), message.Sequence, origin.Name))
		}
		delete(unexplained, hash)
	}
}

func describe(row Row) string {
	switch kind, name := row.Key[:min(1, len(row.Key))], row.Key[min(1, len(row.Key)):]; kind {
	case linkPrefix:
		return fmt.Sprintf("version %d of the link %q", link.VersionOf(row.Rank.Order), name)
	case aliasPrefix:
		return fmt.Sprintf("the entry for the alias %q", name)
	case idempotencyPrefix:
		return fmt.Sprintf("the entry for the Idempotency-Key with hash %q", name)
	}
	return fmt.Sprintf("the row %q", row.Key)
}
