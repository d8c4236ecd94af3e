package sqlitestore

import (
	"context"
	"fmt"

	"waypost/analytics/internal/clicks"
)

// expireRows keeps each transaction short, because new clicks wait for the one writer.
const expireRows = 500

// Each of these statements takes a horizon and the most rows to change.
var (
	expireMinutes = []string{
		`DELETE FROM buckets WHERE id IN
			(SELECT id FROM buckets INDEXED BY expiring_minutes WHERE width = 1 AND start < ? LIMIT ?)`,
		`DELETE FROM owner_buckets WHERE id IN
			(SELECT id FROM owner_buckets INDEXED BY expiring_owner_minutes WHERE width = 1 AND start < ? LIMIT ?)`,
	}
	expireDetail = []string{
		`UPDATE buckets SET shares = NULL, details = NULL WHERE id IN
			(SELECT id FROM buckets INDEXED BY expiring_detail WHERE shares IS NOT NULL AND start + width <= ? LIMIT ?)`,
		`UPDATE owner_buckets SET shares = NULL, runs = NULL, details = NULL WHERE id IN
			(SELECT id FROM owner_buckets INDEXED BY expiring_owner_detail WHERE shares IS NOT NULL AND start + width <= ? LIMIT ?)`,
		`UPDATE loose SET details = NULL WHERE id IN
			(SELECT id FROM loose INDEXED BY loose_detail WHERE details IS NOT NULL AND start < ? LIMIT ?)`,
		`UPDATE owner_rows SET shares = NULL, details = NULL WHERE id IN
			(SELECT id FROM owner_rows INDEXED BY owner_rows_detail WHERE (shares IS NOT NULL OR details IS NOT NULL) AND start < ? LIMIT ?)`,
	}
)

// Maintain implements store.Clicks.
func (s *Store) Maintain(ctx context.Context, horizon clicks.Horizon) error {
	if err := s.rollUpLinks(ctx); err != nil {
		return fmt.Errorf("roll clicks up: %w", err)
	}
	if err := s.emptyStaleSeries(ctx); err != nil {
		return fmt.Errorf("take links that were handed over out of their owners' roll-ups: %w", err)
	}
	if err := s.backfill(ctx); err != nil {
		return fmt.Errorf("add earlier clicks to their owners' roll-ups: %w", err)
	}
	if err := s.rollUpOwners(ctx); err != nil {
		return fmt.Errorf("roll owners' clicks up: %w", err)
	}
	for _, statement := range expireMinutes {
		if err := s.expire(ctx, horizon.Minutes, statement); err != nil {
			return err
		}
	}
	for _, statement := range expireDetail {
		if err := s.expire(ctx, horizon.Detail, statement); err != nil {
			return err
		}
	}
	return s.coarsen(ctx, horizon.FineVisitors)
}

func (s *Store) expire(ctx context.Context, before clicks.Minute, statement string) error {
	for {
		result, err := s.db.Write.ExecContext(ctx, statement, int64(before), expireRows)
		if err != nil {
			return fmt.Errorf("expire clicks: %w", err)
		}
		if changed, err := result.RowsAffected(); err != nil || changed < expireRows {
			return err
		}
	}
}

func (s *Store) rollUp(ctx context.Context) error {
	if err := s.rollUpLinks(ctx); err != nil {
		return err
	}
	return s.rollUpOwners(ctx)
}
