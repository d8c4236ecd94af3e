package storetest

import (
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// HandedOver is the event that gives a link to another owner.
func HandedOver(event *pb.LinkEvent, to string) *pb.LinkEvent {
	return changed(event, func(next *pb.LinkEvent) {
		next.FormerOwners = append(slices.DeleteFunc(next.FormerOwners, func(name string) bool { return name == to }), next.Owner)
		next.Owner = to
		next.Change = pb.Change_CHANGE_HANDED_OVER
		next.Version++
	})
}

// handOver changes the model's link, whose later rows name the new owner. The caller stores the event.
func (m *ownersModel) handOver(n int, to string) *pb.LinkEvent {
	m.events[n] = HandedOver(m.events[n], to)
	for i := range m.rows {
		if m.rows[i].Key == link.KeyOf(m.events[n].GetKey()) {
			m.rows[i].Owner = to
		}
	}
	return m.events[n]
}

// clickNaming is a row of a link from an edge that takes it for an owner's.
func (m *ownersModel) clickNaming(n int, owner string) store.Row {
	values := &pb.Dimensions{Country: "DE", UtmCampaign: "for-" + m.events[n].GetKey().GetCode()}
	row := rowOf(m.events[n], m.minute(), 7, values)
	m.rows = append(m.rows, row)
	row.Owner = owner
	return row
}

func clicksFollowAHandover(s *subject) {
	m := newOwnersModel()
	m.days = []clicks.Minute{0, 20}
	s.put(m.events...)
	s.add(0, m.more()...)
	s.add(1, m.more()...)
	s.maintain()
	s.add(0, m.more()...)

	moved := []*pb.LinkEvent{m.handOver(0, "bo"), m.handOver(2, "cy"), m.handOver(5, "ana")}
	s.add(1, m.clickNaming(0, "bo")) // before the catalogue knows
	s.put(moved...)
	s.add(0, m.clickNaming(0, "ana"), m.clickNaming(5, "bo")) // from an edge that does not know yet
	m.compare(s, "just handed over")
	s.maintain()
	s.add(0, append(m.more(), m.clickNaming(0, "ana"))...)
	s.maintain()
	m.compare(s, "after housekeeping")

	// Link 0 goes back, and bo is left with nothing in the default domain.
	moved = nil
	for n, event := range m.events {
		if event.GetOwner() == "bo" && event.GetKey().GetDomain() == "" {
			moved = append(moved, m.handOver(n, "ana"))
		}
	}
	s.put(moved...)
	erased := changed(m.events[1], func(tombstone *pb.LinkEvent) {
		tombstone.Version, tombstone.Change, tombstone.Settings = 9, pb.Change_CHANGE_ERASED, nil
	})
	s.put(erased)
	s.must(s.Erase(s.Context(), "", []string{erased.GetKey().GetCode()}))
	for i := range m.rows {
		if m.rows[i].Key == link.KeyOf(erased.GetKey()) {
			m.rows[i].Details = nil
		}
	}
	s.maintain()
	m.compare(s, "after a second handover and an erasure")
	if left := s.list(store.Listing{Owner: "bo"}); len(left) > 0 {
		s.Errorf("bo still lists %q", codes(left))
	}
	spans := clicks.Cover(base, base+50_000)
	if got := s.figures(&store.Query{Among: &store.Selection{Owner: "bo", Domain: new("")}, Tallies: spans, Detail: spans}); got.Clicks > 0 {
		s.Errorf("bo still has %+v", got)
	}
}

func conversionsFollowAHandover(s *subject) {
	moving, staying := Event("k0", 0), Event("k1", 1)
	moving.Settings.Tags = []string{"spring"}
	s.put(moving, staying)
	s.must(s.PutConversions(s.Context(), []*pb.Conversion{Conversion("k0", 0), Conversion("k0", 1), Conversion("k1", 2)}))
	moving = HandedOver(moving, "bo")
	s.put(moving)
	later := Conversion("k0", 3)
	later.Owner = "bo"
	s.must(s.PutConversions(s.Context(), []*pb.Conversion{later}))
	spring := store.TagTerm("spring")
	s.expectConversions(conversionsAmong(store.Selection{Owner: "ana"}), "sale 1 EUR100")
	s.expectConversions(conversionsAmong(store.Selection{Owner: "ana", Term: spring}))
	s.expectConversions(conversionsAmong(store.Selection{Owner: "bo"}), "sale 3 EUR300")
	s.expectConversions(conversionsAmong(store.Selection{Owner: "bo", Term: spring}), "sale 3 EUR300")

	s.put(HandedOver(moving, "cy"))
	s.expectConversions(conversionsAmong(store.Selection{Owner: "bo"}))
	s.expectConversions(conversionsAmong(store.Selection{Owner: "cy"}), "sale 3 EUR300")
	s.expectConversions(conversionsAmong(store.Selection{}), "sale 4 EUR400")
	s.expectConversions(conversionsOf("k0"), "sale 3 EUR300")
}
