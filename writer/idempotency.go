package writer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

const (
	idempotencyField  = "Idempotency-Key"
	maxIdempotencyKey = 255
	hashBytes         = 16
)

// idempotencyOf is nil for a command without a key.
func (w *Writer) idempotencyOf(command *pb.Command, owner string) (*pb.Idempotency, error) {
	key := command.GetIdempotencyKey()
	if key == "" {
		return nil, nil
	}
	if len(key) > maxIdempotencyKey {
		return nil, problem.Invalid(idempotencyField, "Idempotency-Key is longer than the limit of %d bytes", maxIdempotencyKey)
	}
	action := proto.CloneOf(&pb.Command{Action: command.GetAction()})
	slices.Sort(action.GetCreateLink().GetPatch().GetFields())
	slices.Sort(action.GetEditLink().GetPatch().GetFields())
	request, err := proto.MarshalOptions{Deterministic: true}.Marshal(action)
	keyHash, requestHash := sha256.Sum256([]byte(owner+"\n"+key)), secret.MAC(w.requestKey, string(request))
	return &pb.Idempotency{KeyHash: keyHash[:hashBytes], RequestHash: requestHash[:hashBytes]}, err
}

// firstAttempt is the event that the same request has already caused, or nil.
func (w *Writer) firstAttempt(ctx context.Context, idempotency *pb.Idempotency) (*pb.LinkEvent, error) {
	if idempotency == nil {
		return nil, nil
	}
	first, err := w.config.View.GetIdempotent(ctx, idempotency.GetKeyHash())
	if first != nil && !bytes.Equal(first.GetIdempotency().GetRequestHash(), idempotency.GetRequestHash()) {
		return nil, problem.Invalid(idempotencyField, "this Idempotency-Key was used for a different request in the last 24 hours")
	}
	return first, err
}
