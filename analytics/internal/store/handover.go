package store

import (
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Clicks and conversions name the owner that their link had then. Once a link has been handed over, a store
// counts all of them for its present owner. A seed or a backup names no owners, so nothing else would last.

// ShowsHandover reports whether a store must look at whose the link's clicks are. That includes
// the tombstone of a link that has changed hands, which is all that a new store learns of it.
func ShowsHandover(event *pb.LinkEvent) bool {
	return event.GetChange() == pb.Change_CHANGE_HANDED_OVER || link.Erased(event) && link.HandedOver(event)
}
