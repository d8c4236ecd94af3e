package link

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

// Beginning is the time before which a link has no clicks: when its code was claimed here, or its first pulled visit.
// An imported link's creation can be years before either.
func Beginning(event *pb.LinkEvent) *timestamppb.Timestamp {
	first := event.GetPulled().GetFirstVisit()
	if first != 0 && first < event.GetClaimedAt().GetSeconds() {
		return &timestamppb.Timestamp{Seconds: first}
	}
	return event.GetClaimedAt()
}
