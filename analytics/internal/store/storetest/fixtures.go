package storetest

import (
	"encoding/binary"

	"github.com/axiomhq/hyperloglog"

	"waypost/analytics/internal/store"
)

// Sketch encodes visitors as an edge does.
func Sketch(visitors ...uint64) []byte {
	sketch := hyperloglog.New14()
	for _, visitor := range visitors {
		sketch.Insert(binary.BigEndian.AppendUint64(nil, visitor))
	}
	encoded, _ := sketch.MarshalBinary() // fails only on a zero Sketch
	return encoded
}

// add appends rows as an origin's next group.
func (s *subject) add(origin uint32, rows ...store.Row) {
	s.Helper()
	progress, err := s.ClickProgress(s.Context(), origin)
	s.must(err)
	s.must(s.Reserve(s.Context(), origin, progress.Step, progress.Sequence+1))
	progress.Step++
	progress.Sequence++
	s.must(s.Append(s.Context(), origin, progress, rows))
}
