package sqlitestore

import (
	"context"
	"database/sql"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	pb "waypost/proto"
)

// A link cannot be subtracted from a sketch. So a handover has the backfill add the link to its new series,
// and fill the old one again from the period of the link's first click.

// handoverSchema is a migration.
const handoverSchema = `
-- Links whose clicks count in links.series, whichever owner they name.
CREATE TABLE handed_over (link INTEGER PRIMARY KEY) STRICT;

-- Owners who have a link that another once had.
CREATE TABLE former_owners (owner TEXT NOT NULL, former TEXT NOT NULL, PRIMARY KEY (owner, former)) STRICT, WITHOUT ROWID;
CREATE INDEX by_former ON former_owners (former);

-- Series that hold clicks, from start on, of a link that has left them.
CREATE TABLE stale_series (series INTEGER PRIMARY KEY, start INTEGER NOT NULL) STRICT`

// handOver takes a link's clicks out of every series that they are in, and plans to add them to its owner's.
func (t *txn) handOver(linkID int64, event *pb.LinkEvent) error {
	series, err := newOwnerWriter(t).seriesOf(event.GetKey().GetDomain(), event.GetOwner())
	if err != nil {
		return err
	}
	for _, former := range event.GetFormerOwners() {
		if err := t.exec(`INSERT OR IGNORE INTO former_owners (owner, former) VALUES (?, ?)`, event.GetOwner(), former); err != nil {
			return err
		}
	}
	if err := t.exec(`INSERT OR IGNORE INTO handed_over (link) VALUES (?)`, linkID); err != nil {
		return err
	}
	held, err := t.seriesHolding(linkID)
	if err != nil || slices.Equal(held, []int64{series}) {
		return err
	}
	if err := t.planMove(linkID, held); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM other_series WHERE link = ?`, linkID); err != nil {
		return err
	}
	return t.exec(`UPDATE OR FAIL links SET series = ? WHERE id = ?`, series, linkID)
}

func (t *txn) seriesHolding(linkID int64) ([]int64, error) {
	return t.idsOf(`SELECT series AS id FROM links WHERE id = ?1 AND series IS NOT NULL UNION SELECT series FROM other_series WHERE link = ?1`, linkID)
}

// planMove does nothing for a link without clicks.
func (t *txn) planMove(linkID int64, from []int64) error {
	var first sql.NullInt64
	_, err := t.get(`SELECT min(start) FROM (SELECT min(start) AS start FROM buckets WHERE link = ?1 AND width = ?2
		UNION ALL SELECT min(start) FROM loose WHERE link = ?1 UNION ALL SELECT min(start) FROM pending WHERE link = ?1)`,
		[]any{linkID, int64(clicks.Quarter)}, &first)
	if err != nil || !first.Valid {
		return err
	}
	start := clicks.Minute(first.Int64).Floor(period)
	for _, series := range from {
		err := t.exec(`INSERT INTO stale_series (series, start) VALUES (?, ?) ON CONFLICT DO UPDATE SET start = min(start, excluded.start)`,
			series, int64(start))
		if err != nil {
			return err
		}
	}
	return t.exec(`REPLACE INTO backfill (link) VALUES (?)`, linkID)
}

// seriesForClick picks between a link's series and that of the owner whom a click names.
func (t *txn) seriesForClick(linkID, own, named int64) (int64, error) {
	if own == named {
		return own, nil
	}
	handedOver, err := t.get(`SELECT 1 FROM handed_over WHERE link = ?`, []any{linkID}, new(int))
	if err != nil || handedOver {
		return own, err
	}
	return named, t.noteOtherSeries(linkID, own, named)
}

// emptyStaleSeries leaves them for the backfill to fill.
func (s *Store) emptyStaleSeries(ctx context.Context) error {
	var more bool
	err := s.db.Read.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM stale_series)`).Scan(&more)
	for more && err == nil {
		err = s.housekeep(ctx, func(t *txn) (err error) {
			more, err = t.emptySome()
			return err
		})
	}
	return err
}

// emptySome does one transaction's worth. It reports whether it found a stale series.
func (t *txn) emptySome() (found bool, err error) {
	var series, start int64
	found, err = t.get(`SELECT series, start FROM stale_series LIMIT 1`, nil, &series, &start)
	if !found {
		return false, err
	}
	for _, table := range []string{"owner_buckets", "owner_rows"} {
		ids, err := t.idsOf(`SELECT id FROM `+table+` WHERE series = ? AND start >= ? LIMIT ?`, series, start, expireRows)
		if err != nil {
			return false, err
		}
		err = t.exec(`DELETE FROM `+table+` WHERE id IN (SELECT value FROM json_each(?))`, asJSON(ids))
		if err != nil || len(ids) == expireRows {
			return true, err
		}
	}
	for _, statement := range []string{
		`DELETE FROM backlogs WHERE series = ?1 AND start >= ?2`,
		`DELETE FROM tainted WHERE series = ?1 AND start >= ?2`,
		`INSERT INTO backfill (link, start) SELECT id, ?2 FROM links INDEXED BY counted
			WHERE clicks + bots > 0 AND (owner, domain) = (SELECT owner, domain FROM series WHERE id = ?1)
			ON CONFLICT DO UPDATE SET start = min(start, excluded.start)`,
		`INSERT INTO backfill (link, start) SELECT id, ?2 FROM links INDEXED BY counted WHERE clicks + bots > 0 AND owner IS NULL AND series = ?1
			ON CONFLICT DO UPDATE SET start = min(start, excluded.start)`,
	} {
		if err := t.exec(statement, series, start); err != nil {
			return false, err
		}
	}
	return true, t.exec(`DELETE FROM stale_series WHERE series = ?`, series)
}

// seriesAreWhole reports whether the selected series hold their links' clicks and no others.
// It looks only at those, so that a handover does not slow other owners' stats.
func (t *txn) seriesAreWhole(among *store.Selection) (whole bool, err error) {
	where, args := conditionsOf(among)
	err = t.aggregate(`SELECT NOT EXISTS (SELECT 1 FROM stale_series CROSS JOIN series ON id = stale_series.series WHERE true`+where+`)
		AND NOT EXISTS (SELECT 1 FROM backfill CROSS JOIN links ON id = link WHERE owner IS NOT NULL`+where+`)`,
		slices.Concat(args, args), &whole)
	return whole, err
}

// ownedConversions is the condition for the conversions of an owner's links, with its arguments.
// Only for an owner who has given or taken a link does it look each conversion's link up.
func ownedConversions(owner string) (string, []any) {
	const condition = `owner IN (SELECT ? UNION SELECT former FROM former_owners WHERE owner = ?)
		AND (NOT EXISTS (SELECT 1 FROM former_owners WHERE owner = ? OR former = ?)
			OR ? = coalesce((SELECT links.owner FROM links JOIN handed_over ON link = links.id
				WHERE links.domain = conversions.domain AND links.code = conversions.code), owner))`
	return condition, []any{owner, owner, owner, owner, owner}
}
