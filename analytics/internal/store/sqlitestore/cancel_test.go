package sqlitestore

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAnEndlessAggregateStopsWithItsContext(t *testing.T) {
	s := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := s.view(ctx, func(t *txn) error {
		time.AfterFunc(20*time.Millisecond, cancel)
		return t.aggregate(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n`, nil, new(int))
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
