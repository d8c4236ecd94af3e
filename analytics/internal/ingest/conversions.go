package ingest

import (
	"context"
	"fmt"

	"waypost/analytics/internal/store"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

var conversionField = new(pb.ClickBatch).ProtoReflect().Descriptor().Fields().ByName("conversions").Number()

// Conversions says where an ingester puts the conversions that it finds among the batches.
type Conversions struct {
	Store   store.Conversions
	StoreID string
	// DropErased removes the conversions of erased links. It can be nil.
	DropErased func(context.Context, []*pb.Conversion) ([]*pb.Conversion, error)
}

// put can be repeated, so conversions need neither a reserved range nor the ledger's verdict.
func (c Conversions) put(ctx context.Context, reports []*pb.Conversion) (err error) {
	if len(reports) > 0 && c.DropErased != nil {
		reports, err = c.DropErased(ctx, reports)
	}
	if err == nil && len(reports) > 0 {
		err = c.Store.PutConversions(ctx, reports)
	}
	if err != nil {
		return fmt.Errorf("store conversions: %w", err)
	}
	return nil
}

// recoverConversions stores the conversions that a build which knows none may have read past.
func (p *pass) recoverConversions(ctx context.Context) error {
	lastStoredIn := p.ledger.ConversionsIn
	p.ledger.ConversionsIn = p.Conversions.StoreID
	if lastStoredIn == p.Conversions.StoreID || p.progress.Sequence == 0 {
		return nil
	}
	stream, err := p.origin.Copy.Stream(ctx, string(eventlog.Clicks))
	if err != nil {
		return err
	}
	log := stream.CachedInfo().State
	if lastStoredIn == "" && log.FirstSeq > 1 {
		p.logger.Warn("an earlier release has counted into this stats store, so it lacks any conversions that were reported "+
			"meanwhile and have left the click log; there are none unless a newer console has run for longer than that log's age",
			"log_begins", log.FirstTime)
	}
	through := min(p.progress.Sequence, log.LastSeq)
	return eventlog.Read(ctx, p.logger, p.origin, eventlog.Clicks, 0, through, func(messages []eventlog.Message) error {
		var reports []*pb.Conversion
		for _, message := range messages {
			if hasConversion(message.Data) {
				reports = append(reports, decodeBatch(message.Data).GetConversions()...)
			}
		}
		return p.Conversions.put(ctx, reports)
	})
}

// hasConversion is much quicker than decoding a batch of clicks.
func hasConversion(batch []byte) bool {
	w := wire{batch, string(batch)}
	for f := new(field); len(w.data) > 0 && w.next(f); {
		if f.name == conversionField {
			return true
		}
	}
	return false
}
