package sqlitestore

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// LinkPlace implements store.Catalogue.
func (s *Store) LinkPlace(ctx context.Context, origin uint32) (place eventlog.Place, err error) {
	err = s.view(ctx, func(t *txn) error {
		_, err := t.get(`SELECT sequence, checksum FROM link_places WHERE origin = ?`, []any{origin},
			&place.Sequence, &place.Checksum)
		return err
	})
	return place, err
}

// PutLinks implements store.Catalogue.
func (s *Store) PutLinks(ctx context.Context, origin uint32, next eventlog.Place, events []*pb.LinkEvent) error {
	// Sorting by code means that each page of an index is changed only once.
	events = slices.SortedStableFunc(slices.Values(events), func(a, b *pb.LinkEvent) int {
		return strings.Compare(a.GetKey().GetCode(), b.GetKey().GetCode())
	})
	return s.update(ctx, func(t *txn) error {
		var changed []searchText
		imported := importedChanges{}
		for _, event := range events {
			search := store.SearchText(event)
			id, err := t.putLink(event, search, imported)
			if err != nil {
				return err
			}
			if id != 0 {
				changed = append(changed, searchText{id, search})
			}
		}
		if err := t.addImported(imported); err != nil {
			return err
		}
		if slices.ContainsFunc(events, link.Erased) {
			if err := t.exec(mergeLate); err != nil {
				return err
			}
		}
		if err := t.indexTexts(changed); err != nil {
			return err
		}
		return t.exec(`REPLACE INTO link_places (origin, sequence, checksum) VALUES (?, ?, ?)`,
			origin, next.Sequence, next.Checksum)
	})
}

// mergeLate has FTS5 rewrite a level of the search index once 60% of its entries are deleted, rather than 10%.
// An owner's erasure would otherwise rewrite it many times. The setting stays in the file.
const mergeLate = `INSERT INTO trigrams (trigrams, rank) VALUES ('deletemerge', 60)`

type searchText struct {
	link   int64
	search string
}

// indexTexts comes last in a transaction, since FTS5 writes a segment at every statement savepoint, such as an upsert's.
func (t *txn) indexTexts(texts []searchText) error {
	// It also writes one whenever an id is lower than the one before, as those of edited links would be.
	slices.SortStableFunc(texts, func(a, b searchText) int { return cmp.Compare(a.link, b.link) })
	for _, text := range texts {
		if err := t.exec(`REPLACE INTO trigrams (rowid, search) VALUES (?, ?)`, text.link, text.search); err != nil {
			return err
		}
	}
	return nil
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
func (t *txn) putLink(event *pb.LinkEvent, search string, imported importedChanges) (id int64, err error) {
	key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
	var claim, order sql.NullInt64
	var oldOwner sql.NullString
	var oldImported int64
	_, err = t.get(`SELECT id, owner, imported, rank_claim, rank_order FROM links LEFT JOIN states ON link = id WHERE domain = ? AND code = ?`,
		[]any{key.Domain, key.Code}, &id, &oldOwner, &oldImported, &claim, &order)
	if err != nil || claim.Valid && !rank.Beats(link.Rank{Claim: claim.Int64, Order: order.Int64}) {
		return 0, err
	}
	encoded, err := proto.Marshal(event)
	if err != nil {
		return 0, err
	}
	imported[seriesKey{key.Domain, oldOwner.String}] -= oldImported
	imported[seriesKey{key.Domain, event.GetOwner()}] += int64(event.GetImportedClicks())
	columns := []any{
		event.GetOwner(), int(store.ShelfOf(event)), event.GetImportedClicks(),
		event.GetCreatedAt().AsTime().UnixMicro(), event.GetAt().AsTime().UnixMicro(),
	}
	// OR FAIL is faster than an upsert or the default ABORT, which copy each changed page to a statement journal.
	if id == 0 {
		id, err = t.insert(`INSERT OR FAIL INTO links (owner, shelf, imported, created, updated, domain, code) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			append(columns, key.Domain, key.Code)...)
	} else {
		err = t.exec(`UPDATE links SET owner = ?, shelf = ?, imported = ?, created = ?, updated = ? WHERE id = ?`, append(columns, id)...)
	}
	if err != nil {
		return 0, err
	}
	// Any later event will do, since events can come in any order.
	if link.HandedOver(event) && (oldOwner.String != event.GetOwner() || store.ShowsHandover(event)) {
		if err := t.handOver(id, event); err != nil {
			return 0, err
		}
	}
	return id, t.exec(`REPLACE INTO states (link, rank_claim, rank_order, search, event) VALUES (?, ?, ?, ?, ?)`,
		id, rank.Claim, rank.Order, search, encoded)
}
