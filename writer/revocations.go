package writer

import (
	"context"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const recordRevocationsEvery = time.Second

// recordRevocations gives each key that was revoked as a descendant an event of its own, until ctx ends.
// The key is refused without one, but an earlier release needs it, and so does a state that has
// forgotten the key's makers. Several writers may do this at once: a repeat changes nothing.
func (w *Writer) recordRevocations(ctx context.Context) error {
	for retry.Tick(ctx, recordRevocationsEvery) {
		if w.Ready() != nil {
			continue
		}
		retry.Forever(ctx, w.config.Logger, "record the revocation of a key's descendants", func() error {
			return w.recordKnownRevocations(ctx)
		})
	}
	return ctx.Err()
}

func (w *Writer) recordKnownRevocations(ctx context.Context) error {
	for {
		id, found := w.config.Control.UnrecordedRevocation()
		if !found {
			return nil
		}
		revoke := &pb.Command_RevokeKey{RevokeKey: &pb.Revocation{KeyId: id, Descendants: true}}
		result, err := rpc.Send(ctx, w.config.Mesh.Local, &pb.Command{Actor: rpc.Itself(), Action: revoke})
		if err != nil {
			return err
		}
		if err := w.config.Control.Cursors.Wait(ctx, result.GetPosition()); err != nil {
			return err
		}
		if result.GetControl() == nil {
			return nil // Another writer is at it, or another region's event is on its way.
		}
	}
}
