package linkview

import (
	"context"
	"sync/atomic"

	"waypost/internal/views/linkstore"
)

type meterKey struct{}

// Metered has the lookups under ctx add the bytes that they decode to read, so that the caller can be charged.
func Metered(ctx context.Context, read *atomic.Int64) context.Context {
	return context.WithValue(ctx, meterKey{}, read)
}

func meter(ctx context.Context, row *linkstore.Row) {
	if read, ok := ctx.Value(meterKey{}).(*atomic.Int64); ok {
		read.Add(int64(len(row.Value)))
	}
}
