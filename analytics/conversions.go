package analytics

import (
	"context"
	"slices"
	"time"

	"waypost/analytics/internal/ingest"
	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/views/erasure"
	pb "waypost/proto"
)

// seedConversions bounds one write of a seed.
const seedConversions = 10_000

func (a *Analytics) conversions() ingest.Conversions {
	conversions := ingest.Conversions{Store: a.store, StoreID: a.storeID}
	if a.config.Erasures != nil {
		conversions.DropErased = a.dropErased
	}
	return conversions
}

// dropErased keeps a report that crossed its link's erasure from being stored after it.
func (a *Analytics) dropErased(ctx context.Context, reports []*pb.Conversion) ([]*pb.Conversion, error) {
	control := a.config.Erasures.Control
	for control.Ready() != nil {
		if !retry.Pause(ctx, 50*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	var owners erasure.Owners
	erased := func(report *pb.Conversion) bool {
		return control.Erased(link.KeyOf(report.GetKey()), owners.Of(report.GetKey(), report.GetOwner()))
	}
	if !slices.ContainsFunc(reports, erased) {
		return reports, nil
	}
	// A link can have left its owner before that was erased.
	owners, err := a.config.Erasures.PresentOwners(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(reports, erased), nil
}

func copyConversions(ctx context.Context, source exporter, target store.Conversions) error {
	var waiting []*pb.Conversion
	err := source.EachConversion(ctx, func(conversion *pb.Conversion) error {
		waiting = append(waiting, conversion)
		if len(waiting) < seedConversions {
			return nil
		}
		full := waiting
		waiting = nil
		return target.PutConversions(ctx, full)
	})
	if err != nil {
		return err
	}
	return target.PutConversions(ctx, waiting)
}
