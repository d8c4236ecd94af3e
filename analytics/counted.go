package analytics

import (
	"context"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/ingest"
	pb "waypost/proto"
)

// counted tells an import of past visits which of its batches the store has, and how far back detail is worth sending.
func (a *Analytics) counted(ctx context.Context, query *pb.CountedQuery) (*pb.Counted, error) {
	horizon := clicks.HorizonAt(time.Now(), a.reporter.DetailRetention)
	answer := &pb.Counted{DetailFromMinute: int64(horizon.Detail)}
	ledgers := map[uint32]*ingest.Ledger{}
	for _, name := range query.GetNames() {
		origin := name.GetOrigin()
		if ledgers[origin] == nil {
			progress, err := a.store.ClickProgress(ctx, origin)
			if err != nil {
				return nil, err
			}
			ledgers[origin], err = ingest.DecodeLedger(progress.Ledger)
			if err != nil {
				return nil, err
			}
		}
		verdict := ledgers[origin].Judge(name.GetBootId(), name.GetCounter(), name.GetAt().AsTime())
		answer.Settled = append(answer.Settled, verdict != ingest.Fresh)
	}
	return answer, nil
}
