package chstore

import (
	"context"
	"math"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// LinkPlace implements store.Catalogue.
func (s *Store) LinkPlace(ctx context.Context, origin uint32) (place eventlog.Place, err error) {
	err = s.get(ctx, `SELECT sequence, checksum FROM db.link_places WHERE origin = {origin:UInt32} ORDER BY at DESC LIMIT 1`+fewRows,
		params{"origin": origin}, &place.Sequence, &place.Checksum)
	return place, err
}

// PutLinks implements store.Catalogue. It writes the table listing before links,
// so that the listing always has a row for the event that links holds.
func (s *Store) PutLinks(ctx context.Context, origin uint32, next eventlog.Place, events []*pb.LinkEvent) error {
	if err := s.insertListing(ctx, events); err != nil {
		return err
	}
	if err := s.insertHandovers(ctx, events); err != nil {
		return err
	}
	err := s.insertEvents(ctx, `links (domain, code, rank_claim, rank_order, shelf, event)`, events,
		func(event *pb.LinkEvent) ([]any, error) {
			encoded, err := proto.Marshal(event)
			return []any{uint8(store.ShelfOf(event)), encoded}, err
		})
	if err != nil {
		return err
	}
	return s.insertRow(ctx, `link_places (origin, sequence, checksum)`, origin, next.Sequence, next.Checksum)
}

func (s *Store) insertListing(ctx context.Context, events []*pb.LinkEvent) error {
	return s.insertEvents(ctx, `listing (domain, code, rank_claim, rank_order, created, updated, owner, shelf, imported, search)`, events,
		func(event *pb.LinkEvent) ([]any, error) {
			return []any{
				event.GetCreatedAt().AsTime().UnixMicro(), event.GetAt().AsTime().UnixMicro(), event.GetOwner(),
				uint8(store.ShelfOf(event)), event.GetImportedClicks(), store.SearchText(event),
			}, nil
		})
}

// insertEvents inserts each event's key and rank, and then what rest gives.
func (s *Store) insertEvents(ctx context.Context, into string, events []*pb.LinkEvent, rest func(*pb.LinkEvent) ([]any, error)) error {
	if len(events) == 0 {
		return nil
	}
	return s.insert(ctx, into, "", func(batch driver.Batch) error {
		for _, event := range events {
			key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
			values, err := rest(event)
			if err == nil {
				err = batch.Append(append([]any{key.Domain, key.Code, rank.Claim, rank.Order}, values...)...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// EachLink implements store.Catalogue.
func (s *Store) EachLink(ctx context.Context, visit func(event []byte, total uint64) error) error {
	var total uint64
	if err := s.get(ctx, `SELECT count() FROM db.links`, nil, &total); err != nil {
		return err
	}
	var event string
	return s.scan(ctx, `SELECT event FROM db.links FINAL`+smallBlocks, nil, []any{&event},
		func() error { return visit([]byte(event), total) })
}

// smallEvent is the size up to which an event is fetched without asking whether the page has room for it.
const smallEvent = 4096

// newest gives the current events of the first count codes. That is all of them, unless their events are large.
func (s *Store) newest(ctx context.Context, domain string, codes []string) (events map[string]*pb.LinkEvent, count int, err error) {
	events = make(map[string]*pb.LinkEvent, len(codes))
	largeSizes := map[string]uint64{}
	fetch := func(codes []string, largest int) error {
		var code, encoded string
		var size uint64
		return s.each(ctx, `SELECT code, size, fetched FROM (
			SELECT code, rank, length(event) AS size, if(size <= {largest:UInt64}, event, '') AS fetched
			FROM db.links WHERE domain = {domain:String} AND code IN {codes:Array(String)}) ORDER BY rank DESC LIMIT 1 BY code`,
			params{"domain": domain, "codes": codes, "largest": largest}, []any{&code, &size, &encoded}, func() (err error) {
				if encoded == "" {
					largeSizes[code] = size
					return nil
				}
				events[code], err = link.Decode([]byte(encoded))
				return err
			})
	}
	if err := fetch(codes, smallEvent); err != nil {
		return nil, 0, err
	}
	var large []string
	for size := uint64(0); count < len(codes) && size <= store.PageBytes; count++ {
		if code := codes[count]; largeSizes[code] > 0 {
			large = append(large, code)
			size += largeSizes[code]
		}
	}
	if len(large) == 0 {
		return events, count, nil
	}
	return events, count, fetch(large, math.MaxInt32)
}
