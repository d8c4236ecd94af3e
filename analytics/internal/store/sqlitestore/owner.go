package sqlitestore

import (
	"context"
	"database/sql"
)

// Claim implements store.Store.
func (s *Store) Claim(ctx context.Context, system string) (owner string, err error) {
	err = s.db.Update(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO owner SELECT ? WHERE NOT EXISTS (SELECT 1 FROM owner)`, system); err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT system FROM owner`).Scan(&owner)
	})
	return owner, err
}
