package rest

import (
	"context"

	"waypost/internal/domain/access"
)

// Handler answers a route. In and Out are huma's input and output structs.
type Handler[In, Out any] func(context.Context, access.Principal, *In) (*Out, error)

// Output is an answer with no headers of its own.
type Output[T any] struct{ Body T }

// Answer makes a handler's result of a call's.
func Answer[T any](body T, err error) (*Output[T], error) { return &Output[T]{Body: body}, err }

// Plain serves a call that takes nothing.
func Plain[T any](call func(context.Context, access.Principal) (T, error)) Handler[struct{}, Output[T]] {
	return func(ctx context.Context, who access.Principal, _ *struct{}) (*Output[T], error) {
		return Answer(call(ctx, who))
	}
}

// WithParams serves a call that takes the route's parameters.
func WithParams[In, T any](call func(context.Context, access.Principal, In) (T, error)) Handler[In, Output[T]] {
	return func(ctx context.Context, who access.Principal, in *In) (*Output[T], error) {
		return Answer(call(ctx, who, *in))
	}
}

// Input is a request that is all body.
type Input[T any] struct{ Body Body[T] }

// WithBody serves a call that takes the request's body.
func WithBody[In, T any](call func(context.Context, access.Principal, In) (T, error)) Handler[Input[In], Output[T]] {
	return func(ctx context.Context, who access.Principal, in *Input[In]) (*Output[T], error) {
		return Answer(call(ctx, who, in.Body.Object.Value))
	}
}

// NoContent serves a call that takes the route's parameters and has no answer.
func NoContent[In any](call func(context.Context, access.Principal, In) error) Handler[In, struct{}] {
	return func(ctx context.Context, who access.Principal, in *In) (*struct{}, error) {
		return nil, call(ctx, who, *in)
	}
}
