package sqlitestore

import (
	"context"

	pb "waypost/proto"
)

// CountLinks implements store.Catalogue. It reads only the owner's part of each domain's index.
func (s *Store) CountLinks(ctx context.Context, owner string) (count uint64, err error) {
	domains, err := s.Domains(ctx, owner, pb.Shelf_SHELF_UNSPECIFIED)
	if err != nil {
		return 0, err
	}
	query := `SELECT count(*) FROM links INDEXED BY owner_created WHERE domain IN (SELECT value FROM json_each(?)) AND shelf = ?`
	args := []any{asJSON(domains), int(pb.Shelf_SHELF_UNSPECIFIED)}
	if owner != "" {
		query += ` AND owner = ?`
		args = append(args, owner)
	}
	err = s.view(ctx, func(t *txn) error { return t.aggregate(query, args, &count) })
	return count, err
}
