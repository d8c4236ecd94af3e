package erasure

import (
	"context"

	pb "waypost/proto"
)

// owners are those that the erasures cover whole.
func (d Due) owners() map[string]bool {
	owners := map[string]bool{}
	for _, erasure := range d {
		if erasure.Owner != "" {
			owners[erasure.Owner] = true
		}
	}
	return owners
}

// eraseWebhooks removes the events that hold the URLs of erased owners' webhooks, from this region's control logs.
func (e *Eraser) eraseWebhooks(ctx context.Context, due Due) error {
	owners := due.owners()
	if len(owners) == 0 {
		return nil
	}
	err := e.removeControl(ctx, func(event *pb.ControlEvent) bool { return owners[event.GetWebhookSet().GetOwner()] })
	if err != nil {
		return err
	}
	return e.Control.DropSnapshot(ctx)
}
