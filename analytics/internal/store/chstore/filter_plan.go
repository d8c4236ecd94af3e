package chstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// isCounted selects the rows of details whose step is finished.
const isCounted = `step <= {steps:Array(UInt64)}[source + 1]`

// filterPlan says which rows a filtered query reads: each day's digest, and from the table details what no digest holds.
type filterPlan struct {
	*reading
	values     params
	digests    []digest
	undigested []string // conditions on details, any of which a row may meet
	// Whether a selection must ask the listing for its links, since it has a tag or some rows lack their owner.
	detailsByListing, digestsByListing bool
}

func (r *reading) planFilter(ctx context.Context, steps []uint64) (*filterPlan, error) {
	p := &filterPlan{reading: r}
	current, err := p.usableDigests(ctx)
	if err != nil {
		return nil, err
	}
	from, to := p.bounds()
	var ids []uint64
	var wholeDays []uint32
	for day := dayOf(from); day <= dayOf(to-1); day++ {
		d, found := current[day]
		if !found {
			wholeDays = append(wholeDays, day)
			continue
		}
		p.digests = append(p.digests, d)
		p.digestsByListing = p.digestsByListing || d.ownerless
		ids = append(ids, d.id)
		if d.isOpen() && !slices.Equal(d.steps, steps) {
			later := fmt.Sprintf(`intDiv(start, 1440) = %d AND step > %s[source + 1]`, day, strings.ReplaceAll(fmt.Sprint(d.steps), " ", ","))
			p.undigested = append(p.undigested, later)
		}
	}
	if len(wholeDays) > 0 {
		p.undigested = append(p.undigested, `intDiv(start, 1440) IN {days:Array(UInt32)}`)
	}
	buckets := []int64{0}
	for _, span := range r.query.Detail {
		for at := span.From; at < span.To; at += span.Width {
			buckets = append(buckets, int64(at))
		}
	}
	p.values = r.params(params{"from": int64(from), "to": int64(to), "steps": steps, "days": wholeDays, "ids": ids, "buckets": buckets})
	for _, id := range p.filtered() {
		p.values["wanted_"+dimension.Table[id].Name] = r.query.Filter[id]
	}
	switch among := r.query.Among; {
	case among == nil:
	case among.Term != "" || r.handovers.misnameFrom(from):
		p.detailsByListing, p.digestsByListing = true, true
	case len(p.undigested) > 0:
		err = p.get(ctx, `SELECT true FROM db.details WHERE `+p.undigestedRows()+` AND owner = '' LIMIT 1`, p.values, &p.detailsByListing)
	}
	return p, err
}

func (p *filterPlan) listDigests(ctx context.Context) ([]digest, error) {
	if p.query.Among != nil {
		return p.digestsOf(ctx, "", "")
	}
	if p.query.Key.Code == "" {
		return nil, nil // No link has that code, and the digests that do are the owners'.
	}
	return p.digestsOf(ctx, p.query.Key.Domain, p.query.Key.Code)
}

func (p *filterPlan) usableDigests(ctx context.Context) (map[uint32]digest, error) {
	all, err := p.listDigests(ctx)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	states, err := p.dayStates(ctx)
	return usable(all, states), err
}

// digestsRemain reports whether none of the plan's digests has been dropped, which would have left the sums short.
func (p *filterPlan) digestsRemain(ctx context.Context) (bool, error) {
	if len(p.digests) == 0 {
		return true, nil
	}
	all, err := p.listDigests(ctx)
	return !slices.ContainsFunc(p.digests, func(used digest) bool {
		return !slices.ContainsFunc(all, func(d digest) bool { return d.id == used.id })
	}), err
}

func (p *filterPlan) bounds() (from, to clicks.Minute) {
	spans := p.query.Detail
	return spans[0].From, spans[len(spans)-1].To
}

// wholeRange is the query's range in the widest buckets, for the sums that are not by time.
func (p *filterPlan) wholeRange() []clicks.Span { return clicks.Cover(p.bounds()) }

func (p *filterPlan) filtered() []dimension.ID {
	return dimension.Where(func(id dimension.ID) bool { return p.query.Filter[id] != "" })
}

func (p *filterPlan) filterFacets() (facets []facet) {
	for _, id := range p.filtered() {
		facets = append(facets, facetOf(id))
	}
	return facets
}

func (p *filterPlan) undigestedRows() string {
	return `(` + strings.Join(p.undigested, ` OR `) + `) AND start >= {from:Int64} AND start < {to:Int64} AND ` + isCounted
}

func (p *filterPlan) fromDetails() string {
	links := p.chosen()
	if p.query.Among != nil && !p.detailsByListing {
		links = p.selected()
	}
	return ` FROM db.details FINAL PREWHERE ` + links + ` AND ` + p.undigestedRows()
}

func wanted(name string) string { return `{wanted_` + name + `:String}` }

// detailsMatch adds the filter to fromDetails.
func (p *filterPlan) detailsMatch() (conditions string) {
	for _, id := range p.filtered() {
		name := dimension.Table[id].Name
		conditions += ` AND ` + name + ` = ` + wanted(name)
	}
	return conditions
}

// fromDigests reads those of the given rows that are of the query's links.
func (p *filterPlan) fromDigests(rows string) string {
	var links string
	switch {
	case p.query.Among == nil:
		links = `code = {code:String} AND domain = {domain:String}`
	case p.digestsByListing:
		links = `code = '' AND link IN (SELECT ` + packedLink + ` FROM db.listing FINAL WHERE ` + p.selected() + `)`
		if p.query.Among.Owner != "" && !p.handovers.happened() {
			links += ` AND owner IN ('', {owner:String})` // for the index
		}
	default:
		links = `code = '' AND ` + p.selected()
	}
	return ` FROM db.digest_rows PREWHERE id IN {ids:Array(UInt64)} AND ` + rows + ` AND ` + links
}

// digestsMatch adds the filter to fromDigests.
func (p *filterPlan) digestsMatch() (conditions string) {
	for _, id := range p.filtered() {
		packed := pack(wanted, id)
		switch f := facetOf(id); f {
		case countryFacet:
			conditions += ` AND country = ` + packed
		case referrerFacet:
			conditions += ` AND referrer = ` + packed + ` AND band = ` + bandOf(packed)
		default:
			conditions += ` AND position(` + string(f) + `, ` + packed + `) > 0`
		}
	}
	return conditions
}

// digestRows is the condition for the fewest rows that cover spans and have the given facets.
func (p *filterPlan) digestRows(spans []clicks.Span, facets []facet) string {
	if len(p.digests) == 0 {
		return `false`
	}
	if p.digestsByListing {
		facets = append(slices.Clip(facets), linkFacet)
	}
	first, last := p.digests[0].day, p.digests[len(p.digests)-1].day
	spans = slices.DeleteFunc(slices.Clone(spans), func(span clicks.Span) bool { return dayOf(span.To-1) < first || dayOf(span.From) > last })
	var ranges []string
	from := spans[0].From
	for i, span := range spans {
		shape := smallestShape(span.Width, facets)
		if i+1 < len(spans) && smallestShape(spans[i+1].Width, facets) == shape {
			continue
		}
		ranges = append(ranges, fmt.Sprintf(`shape = %d AND day BETWEEN %d AND %d AND start BETWEEN %d AND %d`,
			shape, dayOf(from), dayOf(span.To-1), from, span.To-1))
		from = span.To
	}
	return `(` + strings.Join(ranges, ` OR `) + `)`
}
