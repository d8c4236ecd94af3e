package chstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// digestLimits say how many rows of detail in a day are worth a digest. Fewer are read quickly as they are.
type digestLimits struct{ day, link uint64 }

var defaultDigestLimits = digestLimits{day: 2048, link: 4096}

// closesAfter is how long after its end a day can still expect clicks.
const closesAfter = 5 * time.Minute

// spilling makes the server group and sort on disk past 256 MiB, since visitors choose how many values there are.
const spilling = ` SETTINGS max_bytes_before_external_group_by = 268435456, max_bytes_before_external_sort = 268435456`

// digesting also bounds the join, and makes a part of up to a million rows, so that few need merging.
const digesting = spilling + `, max_threads = 2, max_insert_threads = 1, insert_deduplicate = 0, prefer_column_name_to_alias = 1,
	join_algorithm = 'grace_hash', max_bytes_in_join = 268435456`

// digest is a row of the table digests.
type digest struct {
	day       uint32
	id        uint64
	stamp     string // It is used only while its day has this stamp.
	ownerless bool   // Some of its rows had no owner, and no link in the catalogue to take one from.
	rows      uint64 // of details
	// steps is set if the day was still open. The digest then holds only the rows up to these steps.
	steps []uint64
}

func (d digest) isOpen() bool { return len(d.steps) > 0 }

// digestsOf lists a link's digests, or for the zero key everyone's. Those of a day ascend by id.
func (s *Store) digestsOf(ctx context.Context, domain, code string) (all []digest, err error) {
	var d digest
	err = s.each(ctx, `SELECT day, id, stamp, ownerless, detail_rows, steps FROM db.digests
		WHERE domain = {domain:String} AND code = {code:String} ORDER BY day, id`,
		params{"domain": domain, "code": code}, []any{&d.day, &d.id, &d.stamp, &d.ownerless, &d.rows, &d.steps}, func() error {
			all = append(all, d)
			d.steps = nil // Or the next row might reuse it.
			return nil
		})
	return all, err
}

// usable picks each day's newest digest among those that still match the day.
func usable(all []digest, states map[uint32]dayState) map[uint32]digest {
	byDay := map[uint32]digest{}
	for _, d := range all {
		if states[d.day].has(d.stamp) {
			byDay[d.day] = d
		}
	}
	return byDay
}

// Digest implements store.Digester. It goes from the newest day back, as queries mostly do.
func (s *Store) Digest(ctx context.Context) error {
	current, states, err := s.dropStaleDigests(ctx, inFirstRows)
	if err != nil {
		return err
	}
	var firstErr error
	made := false
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(states))) {
		if states[day].rows < s.digestLimits.day {
			continue
		}
		// A day that fails does not hold up the others.
		began, err := s.digestIfDue(ctx, day, states[day], current[day])
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("digest %s: %w", (clicks.Minute(day) * clicks.Day).Time().Format(time.DateOnly), err)
		}
		made = made || began
	}
	if !made {
		return firstErr
	}
	return cmp.Or(firstErr, s.tidyDigests(ctx))
}

func isOpen(day uint32) bool { return day >= dayOf(clicks.MinuteOf(time.Now().Add(-closesAfter))) }

// isDue lets an open day grow by half between digests, so that all of them cost three times the last.
func (s *Store) isDue(ctx context.Context, day uint32, state dayState, current digest) (bool, error) {
	if current.id == 0 || current.isOpen() && (!isOpen(day) || state.rows >= current.rows*3/2) {
		return true, nil
	}
	return s.ownersHaveArrived(ctx, current)
}

func (s *Store) digestIfDue(ctx context.Context, day uint32, state dayState, current digest) (began bool, err error) {
	due, err := s.isDue(ctx, day, state, current)
	if err != nil || !due {
		return false, err
	}
	d, err := s.beginDigest(ctx, day)
	if err != nil || d == nil {
		return false, err
	}
	err = d.finish(ctx)
	finished, _, checkErr := s.dropStaleDigests(ctx, inFirstRows)
	if checkErr == nil && finished[day].id != d.id {
		// It has failed, or an erasure or a rival has overtaken it.
		checkErr = s.dropDigests(ctx, []uint64{d.id})
	}
	return true, cmp.Or(err, checkErr)
}

// tidyDigests merges the parts of the partitions that days share, which the server alone would leave at several.
func (s *Store) tidyDigests(ctx context.Context) error {
	var partition string
	return s.scan(ctx, `SELECT _partition_id FROM db.digest_rows WHERE shape != 0 AND _part_offset = 0 GROUP BY _partition_id HAVING count() > 1`,
		nil, []any{&partition}, func() error {
			return s.exec(ctx, `OPTIMIZE TABLE db.digest_rows PARTITION ID {id:String}`, params{"id": partition})
		})
}

// ownersHaveArrived reports whether the catalogue now has a link that a digest found no owner for, as after a restore.
func (s *Store) ownersHaveArrived(ctx context.Context, d digest) (arrived bool, err error) {
	if !d.ownerless {
		return false, nil
	}
	// The set is a bounded sample, which is enough: when it is all that is left, it is whole.
	err = s.get(ctx, `SELECT true FROM db.listing WHERE `+packedLink+` IN (
		SELECT link FROM db.digest_rows WHERE day = {day:UInt32} AND id = {id:UInt64} AND shape = {shape:UInt8} AND code = '' AND owner = ''
		LIMIT 100000) LIMIT 1`,
		params{"day": d.day, "id": d.id, "shape": smallestShape(clicks.Day, []facet{linkFacet})}, &arrived)
	return arrived, err
}

// draft is a digest in the making. No query reads it until it is in the table digests, and each try has an
// id of its own, so it can be cut short or made by two processes at once.
type draft struct {
	*Store
	digest
	counted []uint64 // the steps that it reads
	kept    uint64   // the sum that each shape must have
}

// beginDigest gives nil during a deletion, and for a closed day with rows of an unfinished step, which may yet be counted.
func (s *Store) beginDigest(ctx context.Context, day uint32) (*draft, error) {
	states, err := s.dayStates(ctx)
	state := states[day]
	if err != nil || state.mutating() {
		return nil, err
	}
	all, err := s.marks(ctx)
	if err != nil {
		return nil, err
	}
	// Ids rise with time. The low bits tell apart those of one millisecond.
	id := uint64(time.Now().UnixMilli())<<16 | rand.Uint64N(1<<16)
	d := &draft{Store: s, digest: digest{day: day, id: id, stamp: state.closedStamp()}, counted: all.steps(counted)}
	if isOpen(day) {
		d.stamp, d.steps = state.openStamp(), d.counted
	}
	err = s.scan(ctx, `SELECT count(), max(owner = '') = 1 FROM db.details WHERE `+inDraft, d.params(),
		[]any{&d.rows, &d.ownerless}, func() error { return nil })
	if err != nil || d.rows == 0 || !d.isOpen() && d.rows != state.rows {
		return nil, err
	}
	return d, s.scan(ctx, `SELECT sum(kept) FROM db.details FINAL WHERE `+inDraft, d.params(), []any{&d.kept}, func() error { return nil })
}

const inDraft = `_partition_id = toString({day:UInt32}) AND ` + isCounted

func (d *draft) params() params {
	return params{
		"day": d.day, "id": d.id, "stamp": d.stamp, "rows": d.rows, "open_steps": d.steps, "steps": d.counted,
		"busy": d.digestLimits.link, "kept": d.kept, "shapes": len(shapes),
	}
}

func (d *draft) finish(ctx context.Context) error {
	for _, statement := range []string{d.insertFirstShape(), insertOtherShapes(), listDigest} {
		if err := d.exec(ctx, statement, d.params()); err != nil {
			return err
		}
	}
	return nil
}

const (
	intoDigestRows = `INSERT INTO db.digest_rows (day, id, stamp, shape, code, owner, domain, band, country, referrer, traits, texts, link,
		start, kept, excess, variance) SELECT {day:UInt32}, {id:UInt64}, {stamp:String}, `
	fromDraft = ` FROM db.digest_rows WHERE day = {day:UInt32} AND id = {id:UInt64}`
	// listDigest lists nothing unless every shape adds up, since the rows may have been dropped or repeated meanwhile.
	listDigest = `INSERT INTO db.digests (domain, code, day, id, stamp, detail_rows, steps, ownerless)
		SELECT if(code = '', '', domain) AS scope_domain, code, {day:UInt32}, {id:UInt64}, {stamp:String},
		{rows:UInt64}, {open_steps:Array(UInt64)}, max(code = '' AND owner = '')` + fromDraft + `
		AND (SELECT countIf(total = {kept:UInt64}) FROM (SELECT sum(kept) AS total` + fromDraft + ` AND code = '' GROUP BY shape)) = {shapes:UInt8}
		AND shape = {shapes:UInt8} - 1 GROUP BY scope_domain, code` + digesting
)

func (d *draft) insertFirstShape() string {
	var packed []string
	for _, f := range dimensionFacets {
		ids := dimension.Where(func(id dimension.ID) bool { return facetOf(id) == f })
		packed = append(packed, pack(func(name string) string { return name }, ids...)+` AS packed_`+string(f))
	}
	from := `(SELECT * FROM db.details FINAL WHERE ` + inDraft + `) AS d`
	owner := `owner`
	if d.ownerless {
		owner = `if(owner = '', listed_owner, owner)`
		from += ` LEFT ANY JOIN (SELECT domain, code, owner AS listed_owner FROM db.listing) AS l USING (domain, code)`
	}
	return intoDigestRows + `0, scope_code, known_owner, domain, ` + bandOf(`packed_referrer`) + `,
		packed_country, packed_referrer, packed_traits, packed_texts, if(scope_code = '', ` + packedLink + `, ''), start, sum_kept, sum_excess, sum_variance
		FROM (SELECT ` + owner + ` AS known_owner, domain, code, start, ` + strings.Join(packed, ", ") + `,
			sum(kept) AS sum_kept, sum(weight - kept) AS sum_excess, sum(variance) AS sum_variance FROM ` + from + ` GROUP BY ALL)
		ARRAY JOIN if((domain, code) IN (SELECT domain, code FROM db.details WHERE ` + inDraft + `
			GROUP BY domain, code HAVING count() >= {busy:UInt64}), ['', code], ['']) AS scope_code` + digesting
}

// insertOtherShapes sums the first shape. A grouping set leaves empty the facets that it lacks.
func insertOtherShapes() string {
	var sets, masks []string
	keys := []facet{countryFacet, referrerFacet, traitsFacet, textsFacet, linkFacet, "quarter"}
	for _, s := range shapes[1:] {
		set, mask := []facet{"code", "owner", "domain"}, 0
		for _, key := range keys {
			mask <<= 1
			if slices.Contains(s.facets, key) || key == "quarter" && s.width == clicks.Quarter {
				set = append(set, key)
			} else {
				mask++
			}
		}
		sets = append(sets, "("+joinFacets(set)+")")
		masks = append(masks, fmt.Sprint(mask))
	}
	return intoDigestRows + `indexOf([` + strings.Join(masks, ", ") + `], grouping(` + joinFacets(keys) + `)),
		code, owner, domain, ` + bandOf(`referrer`) + `, country, referrer, traits, texts, link,
		{day:UInt32} * 1440 + 15 * (toUInt8(intDiv(start % 1440, 15)) AS quarter), sum(kept), sum(excess), sum(variance)` + fromDraft + `
		AND shape = 0 GROUP BY GROUPING SETS (` + strings.Join(sets, ", ") + `)` + digesting
}

func joinFacets(facets []facet) string {
	names := make([]string, len(facets))
	for i, f := range facets {
		names[i] = string(f)
	}
	return strings.Join(names, ", ")
}
