package chstore

import (
	"context"

	pb "waypost/proto"
)

// CountLinks implements store.Catalogue. Like sumImported it reads only the listing, which keeps a claim that has lost.
func (s *Store) CountLinks(ctx context.Context, owner string) (count uint64, err error) {
	err = s.get(ctx, `SELECT count() FROM db.listing FINAL
		WHERE shelf = {shelf:UInt8} AND ({owner:String} = '' OR owner = {owner:String})`,
		params{"owner": owner, "shelf": uint8(pb.Shelf_SHELF_UNSPECIFIED)}, &count)
	return count, err
}
