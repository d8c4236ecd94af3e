package sqlitestore

import (
	"context"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/store"
	"waypost/internal/link"
	pb "waypost/proto"
)

// LinkPlace implements store.Catalogue.
func (s *Store) LinkPlace(ctx context.Context, origin uint32) (place store.Place, err error) {
	err = s.view(ctx, func(t *txn) error {
		_, err := t.get(`SELECT sequence, checksum FROM link_places WHERE origin = ?`, []any{origin},
			&place.Sequence, &place.Checksum)
		return err
	})
	return place, err
}

// PutLinks implements store.Catalogue.
func (s *Store) PutLinks(ctx context.Context, origin uint32, next store.Place, events []*pb.LinkEvent) error {
	return s.update(ctx, func(t *txn) error {
		type text struct {
			link   int64
			search string
		}
		var changed []text
		for _, event := range events {
			search := store.SearchText(event)
			id, err := t.putLink(event, search)
			if err != nil {
				return err
			}
			if id != 0 {
				changed = append(changed, text{id, search})
			}
		}
		// FTS5 writes a segment at every statement savepoint, such as an upsert's,
		// so its inserts come together at the end.
		for _, c := range changed {
			if err := t.exec(`REPLACE INTO trigrams (rowid, search) VALUES (?, ?)`, c.link, c.search); err != nil {
				return err
			}
		}
		return t.exec(`REPLACE INTO link_places (origin, sequence, checksum) VALUES (?, ?, ?)`,
			origin, next.Sequence, next.Checksum)
	})
}

// EachLink implements store.Catalogue.
func (s *Store) EachLink(ctx context.Context, visit func(event []byte, total uint64) error) error {
	return s.view(ctx, func(t *txn) error {
		var total uint64
		if _, err := t.get(`SELECT count(*) FROM states`, nil, &total); err != nil {
			return err
		}
		var event []byte
		return t.each(`SELECT event FROM states JOIN links ON id = link`, nil, []any{&event}, func() error { return visit(event, total) })
	})
}

// putLink gives the link's id, or 0 if the event is not the newest.
func (t *txn) putLink(event *pb.LinkEvent, search string) (id int64, err error) {
	key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
	var held link.Rank
	known, err := t.get(`SELECT rank_claim, rank_order FROM links JOIN states ON link = id WHERE domain = ? AND code = ?`,
		[]any{key.Domain, key.Code}, &held.Claim, &held.Order)
	if err != nil || known && !rank.Beats(held) {
		return 0, err
	}
	encoded, err := proto.Marshal(event)
	if err != nil {
		return 0, err
	}
	_, err = t.get(`INSERT INTO links (domain, code, owner, shelf, imported, created, updated) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET owner = excluded.owner, shelf = excluded.shelf, imported = excluded.imported,
		created = excluded.created, updated = excluded.updated RETURNING id`,
		[]any{
			key.Domain, key.Code, event.GetOwner(), int(store.ShelfOf(event)), event.GetImportedClicks(),
			event.GetCreatedAt().AsTime().UnixMicro(), event.GetAt().AsTime().UnixMicro(),
		}, &id)
	if err != nil {
		return 0, err
	}
	return id, t.exec(`REPLACE INTO states (link, rank_claim, rank_order, search, event) VALUES (?, ?, ?, ?, ?)`,
		id, rank.Claim, rank.Order, search, encoded)
}
