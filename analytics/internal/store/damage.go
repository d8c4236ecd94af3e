package store

import (
	"context"
	"errors"
)

// ErrPartsHidden means that the store's user may not list its broken parts.
var ErrPartsHidden = errors.New("its user may not list the parts that were set aside")

// Damageable is a Store whose server, when it starts, sets damaged parts aside and goes on without their rows.
type Damageable interface {
	// BrokenParts lists the parts that are set aside. It notices a restart of the server only after a Ping,
	// and is cheap enough to call after each one.
	// The error can be ErrPartsHidden.
	BrokenParts(ctx context.Context) ([]BrokenPart, error)
	// Discard removes one for good.
	Discard(ctx context.Context, part BrokenPart) error
}

// BrokenPart names some rows that a store may have lost.
type BrokenPart struct {
	Table, Name string
	// OfLinks means that the rows came from the link logs, so that PutLinks can bring them back.
	OfLinks bool
}
