package analytics

import (
	"context"
	"math"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/signals"
	"waypost/internal/logs/statsstores"
)

// sendReports tells the region how this process and its store are doing, until ctx ends.
func (a *Analytics) sendReports(ctx context.Context) {
	conn := a.config.Mesh.Local.Conn
	for alive := true; alive; alive = retry.Tick(ctx, statsstores.ReportEvery) {
		statsstores.Publish(conn, a.ownReport())
		a.reportLag()
	}
	statsstores.Publish(conn, statsstores.Report{Process: a.process, Leaving: true})
}

func (a *Analytics) ownReport() statsstores.Report {
	report := statsstores.Report{
		Process: a.process, Store: a.storeID, Answering: a.answering(), Halted: a.halted.Load() != nil,
		Origins: map[uint32]statsstores.Progress{},
	}
	totals := a.totals.Load()
	for origin, ingester := range a.ingesters {
		progress := statsstores.Progress{Sequence: ingester.Sequence(), Age: math.MaxInt64}
		if asOf := ingester.AsOf(); !asOf.IsZero() {
			progress.Age = time.Since(asOf)
		}
		if totals != nil {
			progress.Total = new((*totals)[origin.ID])
		}
		report.Origins[origin.ID] = progress
		if origin.Hosted {
			report.Lag = max(report.Lag, ingester.Lag())
		}
	}
	return report
}

// reportLag gives the edges the lag of the store that is furthest ahead: they need not sample while any keeps up.
func (a *Analytics) reportLag() {
	processes := a.board.Look()
	own := processes[a.process]
	// After a start, a pause or a cut, this process has yet to hear the others.
	if !own.Steady() {
		return
	}
	least := own.Lag
	for _, other := range processes {
		if other.Answering {
			least = min(least, other.Lag)
		}
	}
	signals.ReportLag(a.config.Mesh.Local.Conn, least)
}
