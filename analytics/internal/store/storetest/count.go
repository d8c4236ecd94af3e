package storetest

import pb "waypost/proto"

func liveLinksAreCounted(s *subject) {
	s.put(Event("edited", 1), Event("deleted", 2), Event("handed", 3))
	s.put(
		changed(Event("edited", 1), func(e *pb.LinkEvent) { e.Version = 2 }),
		changed(Event("deleted", 2), func(e *pb.LinkEvent) { e.Version, e.Deleted = 2, true }),
		changed(Event("handed", 3), func(e *pb.LinkEvent) { e.Version, e.Owner = 2, "bo" }),
		changed(Event("extra", 6), func(e *pb.LinkEvent) { e.SameAs = &pb.LinkKey{Code: "edited"} }),
		changed(Event("edited", 7), func(e *pb.LinkEvent) { e.Key.Domain = "other.example" }),
	)
	for owner, want := range map[string]uint64{"ana": 2, "bo": 1, "cy": 0, "": 3} {
		got, err := s.CountLinks(s.Context(), owner)
		if err != nil || got != want {
			s.Errorf("owner %q has %d links, %v; want %d", owner, got, err, want)
		}
	}
}
