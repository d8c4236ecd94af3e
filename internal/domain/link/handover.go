package link

import pb "waypost/proto"

// handoverReader is the first reader version that knows that a link's owner can change. An earlier one
// would erase only some of such a link's events.
const handoverReader = 2

// HandedOver reports whether the link has ever had another owner.
func HandedOver(event *pb.LinkEvent) bool { return len(event.GetFormerOwners()) > 0 }

// MinReaderOf is the lowest reader version that understands a link's state.
func MinReaderOf(event *pb.LinkEvent) uint32 {
	if HandedOver(event) {
		return handoverReader
	}
	return 1
}

// Giver is the owner whom a handover took the link from, or "" for any other event.
func Giver(event *pb.LinkEvent) string {
	former := event.GetFormerOwners()
	if event.GetChange() != pb.Change_CHANGE_HANDED_OVER || len(former) == 0 {
		return ""
	}
	return former[len(former)-1]
}
