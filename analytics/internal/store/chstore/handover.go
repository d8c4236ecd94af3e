package chstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Stored rows go on naming a link's former owner. So after a handover the two owners' buckets are computed again,
// and their detail and conversions are found by link. Other owners' queries stay as they are.

var (
	// handedOverTable has the present owner of each link that has had another.
	handedOverTable = table{
		name: "handed_over", columns: `domain LowCardinality(String), code String, owner LowCardinality(String), ` + rankColumns,
		version: "rank", layout: `ORDER BY (domain, code)`,
	}
	// partiesTable has a row for each giver and taker in one write of the catalogue, which has the id and came at the minute.
	partiesTable = table{
		name: "handover_parties", columns: `owner String, id UInt64, minute Int64, mended Bool`,
		version: "mended", layout: `ORDER BY (owner, id)`,
	}
)

func addHandovers(t *target) []string {
	return []string{t.create(handedOverTable), t.create(partiesTable)}
}

const (
	// clockMargin allows for edges whose clocks are ahead, and for a group that was on its way.
	clockMargin clicks.Minute = 15
	// groupPatience bounds the wait for groups that were on their way.
	groupPatience = 3 * time.Second
)

var errGroupUnfinished = errors.New("a group of clicks from before a handover has yet to be stored")

func (s *Store) insertHandovers(ctx context.Context, events []*pb.LinkEvent) error {
	var handovers []*pb.LinkEvent
	parties := map[string]bool{}
	for _, event := range events {
		if !store.ShowsHandover(event) {
			continue
		}
		handovers = append(handovers, event)
		parties[event.GetOwner()] = true
		for _, former := range event.GetFormerOwners() {
			parties[former] = true
		}
	}
	if len(handovers) == 0 {
		return nil
	}
	err := s.insertEvents(ctx, `handed_over (domain, code, rank_claim, rank_order, owner)`, handovers,
		func(event *pb.LinkEvent) ([]any, error) { return []any{event.GetOwner()}, nil })
	if err != nil {
		return err
	}
	id, now := rand.Uint64(), int64(clicks.MinuteOf(time.Now()))
	return s.insert(ctx, `handover_parties (owner, id, minute, mended)`, "", func(batch driver.Batch) error {
		for owner := range parties {
			if err := batch.Append(owner, id, now, false); err != nil {
				return err
			}
		}
		return nil
	})
}

// withPresentOwners corrects the rows of clicks that arrive after their link's handover.
func (s *Store) withPresentOwners(ctx context.Context, rows []store.Row) ([]store.Row, error) {
	var anyMoved bool
	if err := s.get(ctx, `SELECT true FROM db.handed_over LIMIT 1`, nil, &anyMoved); err != nil || !anyMoved {
		return rows, err
	}
	clicked, err := ext.NewTable("clicked", ext.Column("domain", "String"), ext.Column("code", "String"))
	if err != nil {
		return nil, err
	}
	for i := range rows {
		if err := clicked.Append(rows[i].Key.Domain, rows[i].Key.Code); err != nil {
			return nil, err
		}
	}
	owners := map[link.Key]string{}
	var key link.Key
	var owner string
	err = s.scan(clickhouse.Context(ctx, clickhouse.WithExternalTable(clicked)),
		`SELECT domain, code, owner FROM db.handed_over FINAL WHERE (domain, code) IN clicked`,
		nil, []any{&key.Domain, &key.Code, &owner}, func() error {
			owners[key] = owner
			return nil
		})
	rows = slices.Clone(rows)
	for i := range rows {
		if owner, moved := owners[rows[i].Key]; moved {
			rows[i].Owner = owner
		}
	}
	return rows, err
}

// handovers is what a selection must allow for.
type handovers struct {
	// last is the minute of its owner's latest, or 0. It is 0 for everyone's links, among which a handover changes nothing.
	last clicks.Minute
	// unmended means that the owners' buckets are out of date.
	unmended bool
}

func (h handovers) happened() bool { return h.last > 0 }

// misnameFrom reports whether rows from this minute on can name a former owner.
func (h handovers) misnameFrom(from clicks.Minute) bool {
	return h.happened() && from <= h.last+clockMargin
}

func (s *Store) handoversOf(ctx context.Context, among *store.Selection) (h handovers, err error) {
	if among == nil {
		return h, nil
	}
	err = s.get(ctx, `SELECT maxIf(minute, owner = {owner:String}), countIf(NOT mended) > 0
		FROM db.handover_parties FINAL WHERE {owner:String} = '' OR owner = {owner:String}`,
		params{"owner": among.Owner}, (*int64)(&h.last), &h.unmended)
	return h, err
}

// ownedAfterHandovers is the condition for the rows of an owner's links, whichever owner the rows name.
const ownedAfterHandovers = `(owner = {owner:String} AND (domain, code) NOT IN (SELECT domain, code FROM db.handed_over)
	OR (domain, code) IN (SELECT domain, code FROM db.handed_over FINAL WHERE owner = {owner:String}))`

// mendHandovers computes the buckets of the owners who have given or taken links again, where those links have clicks.
func (s *Store) mendHandovers(ctx context.Context) error {
	var owners []string
	var ids []uint64
	err := s.get(ctx, `SELECT groupUniqArray(owner), groupUniqArray(id) FROM db.handover_parties FINAL WHERE NOT mended`, nil, &owners, &ids)
	if err != nil || len(owners) == 0 {
		return err
	}
	if err := s.awaitReservedGroups(ctx); err != nil {
		return err
	}
	if err := s.rollUp(ctx); err != nil {
		return err
	}
	const chosen = `owner IN {owners:Array(String)}`
	p := params{"owners": owners, "ids": ids}
	partitions := map[string]bool{}
	var partition string
	err = s.scan(ctx, `SELECT DISTINCT _partition_id FROM db.buckets
		WHERE width > 0 AND (domain, code) IN (SELECT domain, code FROM db.handed_over FINAL WHERE `+chosen+`)`, p, []any{&partition}, func() error {
		partitions[partition] = true
		return nil
	})
	if err != nil {
		return err
	}
	for partition := range partitions {
		if err := s.recomputeAfterRollUp(ctx, partition, chosen, p); err != nil {
			return err
		}
	}
	return s.exec(ctx, `INSERT INTO db.handover_parties (owner, id, minute, mended)
		SELECT owner, id, minute, true FROM db.handover_parties WHERE id IN {ids:Array(UInt64)}`, p)
}

// awaitReservedGroups waits for the groups that are on their way, which may have looked their owners up too early.
func (s *Store) awaitReservedGroups(ctx context.Context) error {
	var begun []uint64
	for began := time.Now(); ; {
		all, err := s.marks(ctx)
		if err != nil {
			return err
		}
		if begun == nil {
			begun = all.steps(reserved)
		}
		unfinished := false
		for origin, step := range all.steps(counted) {
			unfinished = unfinished || step < begun[origin]
		}
		if !unfinished {
			return nil
		}
		if time.Since(began) > groupPatience || !retry.Pause(ctx, 100*time.Millisecond) {
			return errGroupUnfinished
		}
	}
}
