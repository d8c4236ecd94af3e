package decide

import (
	"cmp"
	"slices"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// maxFindingsPerBlock keeps an unblock small, which repeats the findings of all the link's blocks.
const maxFindingsPerBlock = 64

// blockForHits makes one block of a scanner's hits. It leaves out those on a destination that the link no longer
// has, those that block it already, and those that an admin has overruled.
func (c Context) blockForHits(state Accounts, event *pb.ControlEvent) (*pb.ControlEvent, error) {
	block := &pb.Block{Key: c.Command.GetBlockLink().GetKey()}
	target := control.TargetOf(block)
	destinations := link.Destinations(c.Link.GetSettings())
	for _, hit := range c.Command.GetHits() {
		isNew := slices.Contains(destinations, hit.GetDestination()) && !state.KnowsFinding(target, hit.GetFinding())
		if isNew && len(block.Findings) < maxFindingsPerBlock {
			block.Reason = cmp.Or(block.Reason, hit.GetReason())
			block.Findings = append(block.Findings, hit.GetFinding())
		}
	}
	// At the limit the link is stopped anyway, and a refusal would only make the scanner try again.
	if len(block.Findings) == 0 || len(state.Blocks(target)) >= maxBlocksPerLink {
		return nil, nil
	}
	event.Change = &pb.ControlEvent_LinkBlocked{LinkBlocked: block}
	return event, checkBlock(state, block)
}
