package chstore

import (
	"context"
	"slices"

	pb "waypost/proto"
)

// erasedAtOnce keeps a statement's parameters small.
const erasedAtOnce = 1000

// Erase implements store.Store. The server removes the replaced parts from its disk some minutes later.
func (s *Store) Erase(ctx context.Context, domain string, codes []string) error {
	for chunk := range slices.Chunk(codes, erasedAtOnce) {
		if err := s.erase(ctx, domain, chunk); err != nil {
			return err
		}
	}
	ctx, err := s.onEveryReplica(ctx)
	if err != nil {
		return err
	}
	// The digest of every day that lost rows is now stale.
	if _, _, err := s.dropStaleDigests(ctx, inAllRows); err != nil {
		return err
	}
	return s.eraseFromOwners(ctx, domain, codes)
}

func (s *Store) erase(ctx context.Context, domain string, codes []string) error {
	s.erasing.Lock()
	defer s.erasing.Unlock()
	ctx, err := s.onEveryReplica(ctx)
	if err != nil {
		return err
	}
	const chosen = ` WHERE domain = {domain:String} AND code IN {codes:Array(String)}`
	for _, statement := range []string{
		`links DELETE` + chosen + ` AND shelf != {erased:UInt8}`,
		`listing DELETE` + chosen + ` AND shelf != {erased:UInt8}`,
		`details DELETE` + chosen,
		`conversion_reports DELETE` + chosen,
		`conversions DELETE` + chosen,
		`pending UPDATE shares = ''` + chosen,
		`buckets UPDATE shares = ''` + chosen,
	} {
		err := s.exec(ctx, `ALTER TABLE db.`+statement, params{"domain": domain, "codes": codes, "erased": uint8(pb.Shelf_SHELF_ERASED)})
		if err != nil {
			return err
		}
	}
	return nil
}
