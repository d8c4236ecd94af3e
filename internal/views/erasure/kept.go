package erasure

import (
	"sync"

	"waypost/internal/logs/mesh"
)

// keptScans passes what one step has found in an origin's log to a later step, which then reads only
// the rest. It only saves work: after a restart, or in another process, that step reads the whole log.
type keptScans[Scan any] struct {
	mu    sync.Mutex
	scans map[*mesh.Origin]keptScan[Scan]
}

type keptScan[Scan any] struct {
	due   Due
	epoch uint32
	scan  Scan
}

func (h *keptScans[Scan]) keep(origin *mesh.Origin, due Due, epoch uint32, scan Scan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scans == nil {
		h.scans = map[*mesh.Origin]keptScan[Scan]{}
	}
	h.scans[origin] = keptScan[Scan]{due: due, epoch: epoch, scan: scan}
}

// take returns the kept scan, or an empty one if that was for other erasures. The epoch must match
// too, since a restored log can have other messages at the same sequences.
func (h *keptScans[Scan]) take(origin *mesh.Origin, due Due, epoch uint32) (scan Scan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := h.scans[origin]
	delete(h.scans, origin)
	if kept.epoch == epoch && len(kept.due) == len(due) && len(due.Without(kept.due)) == 0 {
		return kept.scan
	}
	return scan
}
