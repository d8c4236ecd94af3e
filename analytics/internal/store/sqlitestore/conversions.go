package sqlitestore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// conversionsSchema is a migration. Both indexes hold all that their queries read.
const conversionsSchema = `
CREATE TABLE conversions (
	owner    TEXT NOT NULL,
	event    TEXT NOT NULL,
	id       TEXT NOT NULL,
	reported INTEGER NOT NULL,
	click    INTEGER NOT NULL,
	amount   INTEGER NOT NULL,
	currency TEXT NOT NULL,
	domain   TEXT NOT NULL,
	code     TEXT NOT NULL,
	minute   INTEGER NOT NULL,
	variant  TEXT NOT NULL,
	country  TEXT NOT NULL,
	device   TEXT NOT NULL,
	PRIMARY KEY (owner, event, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX link_conversions  ON conversions (domain, code, minute, variant, country, device, currency, amount, click);
CREATE INDEX owner_conversions ON conversions (owner, minute, domain, code, variant, country, device, currency, amount)`

// PutConversions implements store.Conversions.
func (s *Store) PutConversions(ctx context.Context, reports []*pb.Conversion) error {
	// The comparison is store.CompareReports.
	const put = `INSERT INTO conversions (` + store.ConversionColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET (reported, click, amount, currency, domain, code, minute, variant, country, device)
			= (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
		WHERE (?4, ?5, ?6, ?7) < (reported, click, amount, currency)`
	return s.update(ctx, func(t *txn) error {
		for _, report := range reports {
			if err := t.exec(put, store.ConversionValues(report)...); err != nil {
				return err
			}
		}
		return nil
	})
}

// chosenConversions is the FROM and WHERE of a query.
func chosenConversions(query store.ConversionQuery) (clause string, args []any) {
	clause = ` WHERE minute >= ? AND minute < ?`
	args = []any{int64(query.From), int64(query.To)}
	and := func(condition string, value any) {
		clause += ` AND ` + condition
		args = append(args, value)
	}
	for _, id := range store.ConversionDimensions {
		if query.Filter[id] != "" {
			and(dimension.Table[id].Name+` = ?`, query.Filter[id])
		}
	}
	among := query.Among
	if among == nil {
		and(`domain = ?`, query.Key.Domain)
		and(`code = ?`, query.Key.Code)
		return ` FROM conversions INDEXED BY link_conversions` + clause, args
	}
	if among.Owner != "" {
		owned, ownerArgs := ownedConversions(among.Owner)
		clause += ` AND ` + owned
		args = append(args, ownerArgs...)
	} else {
		and(`owner NOT GLOB ?`, "*"+access.LoadOwnerSuffix)
	}
	if among.Domain != nil {
		and(`domain = ?`, *among.Domain)
	}
	if among.Term != "" {
		and(`instr((SELECT search FROM links JOIN states ON link = links.id
			WHERE links.domain = conversions.domain AND links.code = conversions.code), ?)`, among.Term)
	}
	return ` FROM conversions INDEXED BY owner_conversions` + clause, args
}

// SumConversions implements store.Conversions.
func (s *Store) SumConversions(ctx context.Context, query store.ConversionQuery, visit func(store.ConversionSum)) error {
	chosen, args := chosenConversions(query)
	var sum store.ConversionSum
	return s.view(ctx, func(t *txn) error {
		return t.each(`SELECT event, currency, count(*), total(amount)`+chosen+` GROUP BY event, currency ORDER BY event, currency`,
			args, []any{&sum.Event, &sum.Currency, &sum.Count, &sum.Amount}, func() error {
				visit(sum)
				return nil
			})
	})
}

// ConversionsByValue implements store.Conversions.
func (s *Store) ConversionsByValue(ctx context.Context, query store.ConversionQuery, by dimension.ID) (map[string]uint64, error) {
	chosen, args := chosenConversions(query)
	counts := map[string]uint64{}
	var value string
	var count uint64
	return counts, s.view(ctx, func(t *txn) error {
		return t.each(`SELECT `+dimension.Table[by].Name+`, count(*)`+chosen+` GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?`,
			append(args, store.MaxConversionGroups), []any{&value, &count}, func() error {
				counts[value] = count
				return nil
			})
	})
}

// ConversionsByVariant implements store.Conversions.
func (s *Store) ConversionsByVariant(ctx context.Context, key link.Key, from, to clicks.Minute) (groups []store.VariantConversions, err error) {
	chosen, args := chosenConversions(store.ConversionQuery{Key: key, From: from, To: to})
	var group store.VariantConversions
	err = s.view(ctx, func(t *txn) error {
		return t.each(`SELECT variant, event, count(*), count(DISTINCT click)`+chosen+` GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT ?`,
			append(args, store.MaxConversionGroups), []any{&group.Variant, &group.Event, &group.Count, &group.Clicks}, func() error {
				groups = append(groups, group)
				return nil
			})
	})
	return groups, err
}

// LinkConversions implements store.Catalogue.
func (s *Store) LinkConversions(ctx context.Context, domain string, codes []string, visit func(string, store.ConversionSum)) error {
	const query = `SELECT event, currency, count(*), total(amount) FROM conversions INDEXED BY link_conversions
		WHERE domain = ? AND code = ? GROUP BY event, currency ORDER BY event, currency`
	var sum store.ConversionSum
	return s.view(ctx, func(t *txn) error {
		for _, code := range codes {
			err := t.each(query, []any{domain, code}, []any{&sum.Event, &sum.Currency, &sum.Count, &sum.Amount}, func() error {
				visit(code, sum)
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// EachConversion implements store.Conversions.
func (s *Store) EachConversion(ctx context.Context, visit func(*pb.Conversion) error) error {
	columns, next := store.ScanConversions(visit)
	return s.view(ctx, func(t *txn) error {
		return t.each(`SELECT `+store.ConversionColumns+` FROM conversions`, nil, columns, next)
	})
}
