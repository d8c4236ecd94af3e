package writer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

const (
	idempotencyField  = "Idempotency-Key"
	maxIdempotencyKey = 255
	hashBytes         = 16
)

// changeLinkOnce is changeLink under an Idempotency-Key. It looks for the first attempt before it validates
// anything, since a request that was valid then can be invalid now.
func (w *Writer) changeLinkOnce(ctx context.Context, at *home, decision decide.Context, bill *bill) (*pb.CommandResult, error) {
	if decision.Command.GetIdempotencyKey() == "" {
		return w.changeLink(ctx, at, decision, bill)
	}
	idempotency, err := w.idempotencyOf(decision)
	if err != nil {
		return nil, err
	}
	decision.Idempotency = idempotency
	// Different requests under one key can lie in different stripes, so they queue here instead.
	release, err := at.idempotency.acquire(ctx, string(idempotency.GetKeyHash()))
	if err != nil {
		return nil, err
	}
	defer release()

	if replayed, err := w.replay(ctx, at, decision); replayed != nil || err != nil {
		return replayed, err
	}
	result, refusal := w.changeLink(ctx, at, decision, bill)
	if !isRefusal(refusal) {
		return result, refusal
	}
	// Another writer may have made the first attempt a moment ago, so catch up and look again.
	if err := w.config.View.Cursors.Of(at.ID).Sync(ctx); err != nil {
		return nil, err
	}
	if replayed, err := w.replay(ctx, at, decision); replayed != nil || err != nil {
		return replayed, err
	}
	return nil, refusal
}

// replay is the first attempt's result, or nil if there was none.
func (w *Writer) replay(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	first, err := w.firstAttempt(ctx, decision)
	if first == nil {
		return nil, err
	}
	return verdict{event: first, replayed: true}.result(at, w.config.View.Cursors.Of(at.ID).Sequence()), nil
}

// firstAttempt is the event that the same request has already caused, or nil.
func (w *Writer) firstAttempt(ctx context.Context, decision decide.Context) (*pb.LinkEvent, error) {
	if decision.Idempotency == nil {
		return nil, nil
	}
	first, err := w.config.View.GetIdempotent(ctx, decision.Idempotency.GetKeyHash())
	if first == nil {
		return nil, err
	}
	if !w.sameRequest(decision, first) || !access.MaySee(decision.Principal, first) {
		return nil, problem.Invalid(idempotencyField, "this Idempotency-Key was used for a different request in the last 24 hours")
	}
	current, err := w.config.View.Get(ctx, link.KeyOf(first.GetKey()))
	if err != nil {
		return nil, err
	}
	if !access.MaySee(decision.Principal, current) {
		return nil, problem.Conflict(idempotencyField, "this request has succeeded before, and its link has been handed over to another owner since")
	}
	return first, nil
}

func (w *Writer) sameRequest(decision decide.Context, first *pb.LinkEvent) bool {
	firstHash := first.GetIdempotency().GetRequestHash()
	if bytes.Equal(firstHash, decision.Idempotency.GetRequestHash()) {
		return true
	}
	// A create includes its domain's default code style, and that may have changed between the attempts.
	create := decision.Command.GetCreateLink()
	hasDefaultStyle := create != nil && create.GetCodeStyle() == decision.Domains[create.GetDomain()].GetCodeStyle()
	if !hasDefaultStyle || !w.config.Control.CodeStyleChangedSince(create.GetDomain(), first.GetAt().AsTime()) {
		return false
	}
	earlier := proto.CloneOf(decision.Command)
	for _, style := range append([]string{""}, decide.CodeStyles...) {
		earlier.GetCreateLink().CodeStyle = style
		if hash, err := w.requestHash(earlier); err == nil && bytes.Equal(hash, firstHash) {
			return true
		}
	}
	return false
}

func (w *Writer) idempotencyOf(decision decide.Context) (*pb.Idempotency, error) {
	key := decision.Command.GetIdempotencyKey()
	if len(key) > maxIdempotencyKey {
		return nil, problem.Invalid(idempotencyField, "Idempotency-Key is longer than the limit of %d bytes", maxIdempotencyKey)
	}
	requestHash, err := w.requestHash(decision.Command)
	if err != nil {
		return nil, err
	}
	keyHash := sha256.Sum256([]byte(decision.Principal.Owner + "\n" + key))
	return &pb.Idempotency{KeyHash: keyHash[:hashBytes], RequestHash: requestHash}, nil
}

// requestHash is stored in events, so it must stay the same from one release to the next.
func (w *Writer) requestHash(command *pb.Command) ([]byte, error) {
	action := proto.CloneOf(&pb.Command{Action: command.GetAction()})
	slices.Sort(action.GetCreateLink().GetPatch().GetFields())
	slices.Sort(action.GetEditLink().GetPatch().GetFields())
	request, err := proto.MarshalOptions{Deterministic: true}.Marshal(action)
	if err != nil {
		return nil, fmt.Errorf("encode a request: %w", err)
	}
	hash := secret.MAC(w.requestKey, string(request))
	return hash[:hashBytes], nil
}
