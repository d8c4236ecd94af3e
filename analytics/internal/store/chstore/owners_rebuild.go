package chstore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"waypost/analytics/internal/store"
)

const (
	// rebuildTurn is how long one call of Maintain goes on to further partitions.
	rebuildTurn = 5 * time.Second
	// catalogueWait is how long a rebuild waits for links that have clicks and no event, once no more of them arrive.
	catalogueWait = time.Minute
	// lateLinksEvery is how often the links that a rebuild went on without are looked for.
	lateLinksEvery = 5 * time.Minute
	// recomputeTries bounds how often an erasure computes one partition, while other processes roll up.
	recomputeTries = 5
)

// withListedOwner joins the chosen links' buckets with the catalogue, which knows the owner of those that name none.
func withListedOwner(chosen string) string {
	return ` LEFT ANY JOIN (SELECT domain, code, owner AS listed_owner FROM db.listing WHERE ` + chosen + `) AS listed USING (domain, code)`
}

const everyOwner = `true`

// spillingJoin moves a large catalogue to disk.
const spillingJoin = `join_algorithm = 'grace_hash', max_bytes_in_join = 268435456`

var errRolledMeanwhile = errors.New("another process rolled clicks up while the owners' buckets were being computed")

// missingLinks is how many clicked links the catalogue lacked at the last look, and since when.
type missingLinks struct {
	count uint64
	since time.Time
}

// mendOwners fills the gaps in the owners' buckets by computing them again from the links', a partition
// at a time. It records each, and so resumes in a later call or process.
func (s *Store) mendOwners(ctx context.Context) error {
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	if all.ownersWhole() {
		return s.reopenForLateLinks(ctx, all)
	}
	missing, err := s.countMissingLinks(ctx)
	if err != nil || !s.hasWaitedFor(missing) {
		return err
	}
	// Gaps only rise, so their sum tells this rebuild from every earlier one.
	var gaps uint64
	for _, step := range all.steps(gap) {
		gaps += step
	}
	var due []string
	err = s.get(ctx, `SELECT groupUniqArray(_partition_id) FROM db.buckets WHERE width > 0
		AND _partition_id NOT IN (SELECT partition FROM db.owner_rebuilds WHERE gaps >= {gaps:UInt64})`, params{"gaps": gaps}, &due)
	if err != nil {
		return err
	}
	began := time.Now()
	for _, partition := range due {
		if time.Since(began) > rebuildTurn {
			return nil
		}
		if err := s.recomputeOwners(ctx, partition, everyOwner, params{}); err != nil {
			return err
		}
		if err := s.insertRow(ctx, `owner_rebuilds (partition, gaps)`, partition, gaps); err != nil {
			return err
		}
	}
	if err := s.record(ctx, "missing links", strconv.FormatUint(missing, 10)); err != nil {
		return err
	}
	for origin, step := range all.steps(gap) {
		if step <= all[origin][mended].Step {
			continue
		}
		if err := s.markStep(ctx, uint32(origin), step, mended); err != nil {
			return err
		}
	}
	return nil
}

// countMissingLinks counts the clicked links without a known owner. After a restore, the clicks are there first.
func (s *Store) countMissingLinks(ctx context.Context) (count uint64, err error) {
	err = s.scan(ctx, `SELECT count() FROM (SELECT domain, code FROM db.buckets WHERE width = 0 AND owner = ''
		AND domain != {variants:String}) AS clicked`+withListedOwner(everyOwner)+` WHERE listed_owner = '' SETTINGS `+spillingJoin,
		params{"variants": store.VariantDomain}, []any{&count}, func() error { return nil })
	return count, err
}

// hasWaitedFor reports whether a rebuild should go on without so many links.
func (s *Store) hasWaitedFor(missing uint64) bool {
	last := s.missing.Load()
	if last == nil || last.count != missing {
		last = &missingLinks{missing, time.Now()}
		s.missing.Store(last)
	}
	return missing == 0 || time.Since(last.since) > catalogueWait
}

// reopenForLateLinks marks a new gap if links have arrived that the last rebuild went on without.
// A gap must be after the one before, so this takes effect only once more clicks have been rolled up.
func (s *Store) reopenForLateLinks(ctx context.Context, all *marks) error {
	if time.Since(time.Unix(s.lookedForLateLinks.Load(), 0)) < lateLinksEvery {
		return nil
	}
	s.lookedForLateLinks.Store(time.Now().Unix())
	var leftOut uint64
	err := s.get(ctx, `SELECT toUInt64OrZero(argMax(value, at)) FROM db.facts WHERE name = 'missing links'`, nil, &leftOut)
	if err != nil || leftOut == 0 {
		return err
	}
	missing, err := s.countMissingLinks(ctx)
	if err != nil || missing >= leftOut {
		return err
	}
	for origin, step := range all.steps(rolled) {
		if step <= all[origin][gap].Step {
			continue
		}
		if err := s.markStep(ctx, uint32(origin), step, gap); err != nil {
			return err
		}
	}
	return nil
}

// recomputeOwners replaces the chosen owners' buckets in one partition with the sums of their links' buckets.
func (s *Store) recomputeOwners(ctx context.Context, partition, chosen string, p params) error {
	s.recomputing.Lock()
	defer s.recomputing.Unlock()
	// Only between two roll-ups do all buckets hold the same steps.
	before, err := s.marks(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(before.steps(rolling), before.steps(rolled)) {
		return errRolledMeanwhile
	}
	revision := time.Now().UnixMicro()
	p = p.with(params{"partition": partition, "revision": revision, "steps": before.steps(rolled), "first_seed": uint64(firstSeed)})
	candidates := chosen
	if chosen != everyOwner {
		// This spares reading the other owners' blobs.
		candidates = `((` + chosen + `) OR (domain, code) IN (SELECT domain, code FROM db.handed_over WHERE ` + chosen + `)
			OR owner = '' AND (domain, code) IN (SELECT domain, code FROM db.listing WHERE ` + chosen + `))`
	}
	links, err := s.open(ctx, scanTimeout, `SELECT domain, code, owner, width, start, least(source, {first_seed:UInt64}) AS origin, step,
		clicks, bots, visitors, shares, '' FROM (
			SELECT domain, code, multiIf(present_owner != '', present_owner, named_owner != '', named_owner, listed_owner) AS owner,
				width, start, source, step, clicks, bots, visitors, shares
			FROM (SELECT * FROM (SELECT *, owner AS named_owner FROM db.buckets FINAL PREWHERE `+candidates+`
				WHERE _partition_id = {partition:String}) AS stored
				LEFT ANY JOIN (SELECT domain, code, owner AS present_owner FROM db.handed_over FINAL) AS moved USING (domain, code)
			) AS clicked`+withListedOwner(chosen)+`
		) WHERE owner != '' AND `+chosen+` ORDER BY domain, owner, start, origin`+smallBlocks+`, `+spillingJoin, p)
	if err != nil {
		return err
	}
	defer links.close()
	// A roll-up that began before the query could have put later steps into it.
	if err := s.checkNoRollUp(ctx, before); err != nil {
		return err
	}
	if err := s.writeSums(ctx, links, before, revision); err != nil {
		return err
	}
	// One that began since can have replaced these sums with what it made of the old ones.
	if err := s.checkNoRollUp(ctx, before); err != nil {
		return err
	}
	if err := s.deleteEarlierSums(ctx, chosen, p); err != nil {
		return err
	}
	return s.checkNoRollUp(ctx, before)
}

// deleteEarlierSums removes the rows that a recomputation has outdated. They can hold values that have been erased,
// and no new row replaces those whose links have all been handed over.
func (s *Store) deleteEarlierSums(ctx context.Context, chosen string, p params) error {
	earlier := chosen + ` AND revision < {revision:Int64} AND step <= {steps:Array(UInt64)}[source + 1]`
	// A mutation takes up to a second even if it finds nothing.
	var found bool
	err := s.get(ctx, `SELECT true FROM db.owner_buckets WHERE _partition_id = {partition:String} AND `+earlier+` LIMIT 1`, p, &found)
	if err != nil || !found {
		return err
	}
	return s.exec(ctx, `ALTER TABLE db.owner_buckets DELETE IN PARTITION ID {partition:String} WHERE `+earlier, p)
}

func (s *Store) checkNoRollUp(ctx context.Context, since *marks) error {
	now, err := s.marks(ctx)
	if err == nil && !slices.Equal(now.steps(rolling), since.steps(rolling)) {
		return errRolledMeanwhile
	}
	return err
}

// writeSums takes links' buckets in the order of the owners' buckets that they belong to.
func (s *Store) writeSums(ctx context.Context, links *cursor, at *marks, revision int64) error {
	sums := bucketWriter{store: s, into: ofOwners}
	var sum *store.Sum
	var current slot
	finish := func() error {
		if sum == nil {
			return nil
		}
		b := bucket{Part: sum.Bounded(), source: current.source, owner: current.key.Code, revision: revision}
		if b.source < firstSeed {
			b.Step = at[b.source][rolled].Step
		}
		return sums.add(ctx, b)
	}
	var row bucket
	err := links.each(row.columns(), func() error {
		part := row.OfOwner(row.owner)
		if next := (slot{key: part.Key, start: part.Start, source: row.source}); next != current {
			if err := finish(); err != nil {
				return err
			}
			current = next
			sum = store.NewSum(part.In(part.Width))
		}
		return sum.Add(&part)
	})
	if err == nil {
		err = finish()
	}
	if err != nil {
		return err
	}
	return sums.flush(ctx)
}

// eraseFromOwners takes the shares of erased links out of their owners' buckets. It comes after the links' own are gone.
func (s *Store) eraseFromOwners(ctx context.Context, domain string, codes []string) error {
	if err := s.rollUp(ctx); err != nil {
		return err
	}
	// A former owner's buckets can still hold these links' values.
	if err := s.mendHandovers(ctx); err != nil {
		return err
	}
	owners, partitions := map[string]bool{}, map[string]bool{}
	for chunk := range slices.Chunk(codes, erasedAtOnce) {
		const erased = ` WHERE domain = {domain:String} AND code IN {codes:Array(String)}`
		var owner, partition string
		err := s.each(ctx, `SELECT DISTINCT toString(owner), _partition_id FROM db.buckets`+erased+` AND width > 0
			UNION ALL SELECT DISTINCT toString(owner), '' FROM db.listing`+erased,
			params{"domain": domain, "codes": chunk}, []any{&owner, &partition}, func() error {
				owners[owner] = true
				partitions[partition] = true
				return nil
			})
		if err != nil {
			return err
		}
	}
	delete(partitions, "")
	p := params{"domain": domain, "owners": slices.Collect(maps.Keys(owners))}
	for partition := range partitions {
		if err := s.recomputeAfterRollUp(ctx, partition, `domain = {domain:String} AND owner IN {owners:Array(String)}`, p); err != nil {
			return err
		}
	}
	return nil
}

// recomputeAfterRollUp rolls up first. That keeps the backlog short during a long erasure, so that no other process needs to.
func (s *Store) recomputeAfterRollUp(ctx context.Context, partition, chosen string, p params) (err error) {
	for range recomputeTries {
		if err := s.rollUp(ctx); err != nil {
			return err
		}
		err = s.recomputeOwners(ctx, partition, chosen, p)
		if !errors.Is(err, errRolledMeanwhile) {
			break
		}
	}
	return err
}
