package writer

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

// planHandover plans to give a code to another owner, for a principal who may manage both.
func (w *Writer) planHandover(ctx context.Context, handover *pb.HandOverLink) plan {
	key := link.KeyOf(handover.GetKey())
	return plan{unique: key.Folded().String(), decide: func(decision decide.Context) (verdict, error) {
		state := w.config.Control
		found, err := w.config.View.Resolve(ctx, key)
		if err != nil {
			return verdict{}, err
		}
		current := found.Link
		giver := state.ActingFor(decision.Principal, current.GetOwner())
		if !access.MaySee(giver, current) || link.KeyOf(current.GetKey()) != key {
			return verdict{}, noSuchLink(key)
		}
		if err := access.Check(giver, access.HandOver, access.Resource{Owner: current.GetOwner()}); err != nil {
			return verdict{}, err
		}
		if err := state.CheckRecipient(decision.Principal, handover.GetOwner(), decision.Domains[key.Domain]); err != nil {
			return verdict{}, err
		}
		decision.Principal = giver
		return w.decideChange(ctx, decision, current)
	}}
}
