package ingest

import (
	"sync"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// batchDetails is the detail of one batch. Decoding it is most of the work of counting, and needs nothing of other batches.
type batchDetails struct {
	encoded []wire
	region  string

	decoded sync.Once
	runs    []detailRun
	bad     uint64 // how many rows were left out
}

// detailRun is rows of one link and minute that follow one another.
type detailRun struct {
	rowKey
	owner   string
	details []clicks.Detail
}

// decode sets runs and bad. It is safe for concurrent use.
func (b *batchDetails) decode() {
	b.decoded.Do(func() {
		all := make([]clicks.Detail, 0, len(b.encoded))
		first := 0 // of the last run
		var d detail
		for _, from := range b.encoded {
			if !d.decode(from) || !plausible(d.Weight) || !d.placeable() {
				b.bad++
				continue
			}
			d.Values[dimension.Region] = b.region
			d.Values.Store()
			if len(b.runs) == 0 || b.runs[len(b.runs)-1].rowKey != d.rowKey {
				first = len(all)
				b.runs = append(b.runs, detailRun{rowKey: d.rowKey, owner: d.owner})
			}
			all = append(all, d.Detail)
			b.runs[len(b.runs)-1].details = all[first:]
		}
	})
}
