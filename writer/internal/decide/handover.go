package decide

import (
	"slices"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// maxFormerOwners bounds what every later event of the link carries.
const maxFormerOwners = 50

// HandOver gives a link, live or deleted, to another owner. It gives no event if they have it already.
func (c Context) HandOver(current *pb.LinkEvent) (*pb.LinkEvent, error) {
	handover := c.Command.GetHandOverLink()
	if current.GetOwner() == handover.GetOwner() {
		return nil, nil
	}
	if current.GetOwner() != handover.GetFrom() {
		return nil, problem.Conflict("", "%q has just been handed over to another owner", current.GetKey().GetCode())
	}
	if err := checkVersion(current, handover.GetIfMatch()); err != nil {
		return nil, err
	}
	event := c.next(current, pb.Change_CHANGE_HANDED_OVER)
	event.Owner = handover.GetOwner()
	event.FormerOwners = slices.DeleteFunc(event.FormerOwners, func(name string) bool { return name == event.Owner })
	event.FormerOwners = append(event.FormerOwners, current.GetOwner())
	if len(event.FormerOwners) > maxFormerOwners {
		return nil, problem.Conflict("owner", "this link has reached the limit of %d former owners, and can only go back to one of them", maxFormerOwners)
	}
	event.MinReader = link.MinReaderOf(event)
	return event, nil
}
