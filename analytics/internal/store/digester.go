package store

import "context"

// Digester is a Store that makes filters fast by summing its detail ahead of time.
type Digester interface {
	// Digest sums the days that are new or have changed, which can take minutes. It changes
	// no answer, can be cut short, and may run beside any other call, in any process.
	Digest(ctx context.Context) error
}
