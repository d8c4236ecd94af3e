package chstore

import (
	"context"
	"maps"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// mostDays bounds the rows that inFewerTiers adds for each link.
const mostDays = 64

// creditTop finds the links that can be the most clicked, and credits their exact clicks. At the ends of a range the buckets
// are narrow, and their leaders often name every link. Only for the time between those does it read the links' own buckets.
func (s *ownersSeries) creditTop(ctx context.Context, query *store.Query, summary *store.Summary) error {
	spans := query.Range()
	candidates := store.Candidates{}
	exact := make([]store.Candidates, len(spans)) // nil for a span whose leaders leave some clicks out
	for i := range exact {
		exact[i] = store.Candidates{}
	}
	laterIsEmpty := len(s.later) > 0
	err := s.eachBucket(ctx, slices.Concat(spans, s.later), blobs{leaders: true}, func(b *bucket) error {
		if clicks.Within(s.later, b.Start) {
			laterIsEmpty = false // An edge's clock is ahead.
			return nil
		}
		i := spanOf(spans, b.Start)
		if exact[i] == nil || exact[i].Full() || !b.NamesAllLinks() {
			exact[i] = nil
		} else if err := exact[i].Add(&b.Part); err != nil {
			return err
		}
		return candidates.Add(&b.Part)
	})
	if err != nil {
		return err
	}
	from, to := 0, len(spans)
	for from < to && exact[from] != nil {
		from++
	}
	for from < to && exact[to-1] != nil {
		to--
	}
	between := spans[from:to]
	if laterIsEmpty && from < to {
		// Today's bucket then holds the same clicks as its hours, and reading it instead saves a tier.
		between = clicks.Cover(spans[from].From, s.later[len(s.later)-1].To)
		to = len(spans)
	}
	best := candidates.Best()
	for _, counts := range slices.Concat(exact[:from], exact[to:]) {
		for _, key := range best {
			summary.Credit(key, float64(counts[key]))
		}
	}
	return s.creditFromLinks(ctx, best, inFewerTiers(between), summary)
}

// restOfToday covers the time from the end of spans to the next midnight in UTC. It is nil if spans end in the past.
func restOfToday(spans []clicks.Span) []clicks.Span {
	if len(spans) == 0 {
		return nil
	}
	end := spans[len(spans)-1].To
	if end <= clicks.MinuteOf(time.Now()) {
		return nil
	}
	return clicks.Cover(end, (end-1).Floor(clicks.Day)+clicks.Day)
}

// inFewerTiers covers the same time with days in place of 16 days, and hours in place of 6 hours. Each tier
// is a place of its own for each link, where the server reads a whole granule however few of its rows are wanted.
func inFewerTiers(spans []clicks.Span) []clicks.Span {
	spans = slices.Clone(spans)
	for i, span := range spans {
		switch {
		case span.Width == 6*clicks.Hour:
			spans[i].Width = clicks.Hour
		case span.Width > clicks.Day && span.To-span.From <= mostDays*clicks.Day:
			spans[i].Width = clicks.Day
		}
	}
	return spans
}

func (s *ownersSeries) creditFromLinks(ctx context.Context, keys []link.Key, spans []clicks.Span, summary *store.Summary) error {
	domains, codes := map[string]bool{}, map[string]bool{}
	wanted := map[link.Key]bool{}
	for _, key := range keys {
		domains[key.Domain] = true
		codes[key.Code] = true
		wanted[key] = true
	}
	// Two lists are far quicker for the server than one of pairs, but can let in a namesake from another domain.
	links := series{
		Store: s.Store, level: ofLinks, chosen: `domain IN {domains:Array(String)} AND code IN {codes:Array(String)}`,
		params:  params{"domains": slices.Collect(maps.Keys(domains)), "codes": slices.Collect(maps.Keys(codes))},
		pending: slices.DeleteFunc(s.linkRows, func(row bucket) bool { return !wanted[row.Key] }),
	}
	return links.eachBucket(ctx, spans, blobs{}, func(b *bucket) error {
		if wanted[b.Key] {
			summary.Credit(b.Key, float64(b.Clicks))
		}
		return nil
	})
}
