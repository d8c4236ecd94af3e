//go:build servers

package chstore

import (
	"testing"

	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
)

func TestDigestsFollowAHandover(t *testing.T) {
	m := newModelled(t, "listing")
	m.list()
	m.add(m.draw(400, 3))
	m.must(m.Digest(t.Context()))
	m.events[0] = storetest.HandedOver(m.events[0], "bo")
	m.list()
	m.hasDigests("after a handover", 3, 3)
	for _, among := range []store.Selection{{Owner: "ana"}, {Owner: "bo"}, {Owner: "bo", Term: store.TagTerm("t0")}} {
		m.answers("after a handover", store.Query{Among: &among, Filter: modelFilters[0], Detail: modelRanges[0]})
	}
}
