package api

import (
	"maps"
	"time"
)

//go:generate go run generate.go

// Filters maps the name of each dimension that is filtered to the wanted value.
func (p *StatsParams) Filters() map[string]string {
	filters := p.byDimension()
	maps.DeleteFunc(filters, func(_, value string) bool { return value == "" })
	return filters
}

// Stats is the figures of a link, or of many, over a range of time.
type Stats struct {
	From            time.Time                 `json:"from" doc:"The start of the range that the figures cover."`
	To              time.Time                 `json:"to" doc:"The end of that range, exclusive."`
	TZ              string                    `json:"tz" doc:"The IANA time zone in which days begin."`
	Interval        string                    `json:"interval" doc:"The length of each point of the series: minute, hour, day, week or month."`
	Clicks          uint64                    `json:"clicks" doc:"Clicks by people."`
	BotClicks       uint64                    `json:"bot_clicks" doc:"HEAD requests, prefetches and known bots, curl among them. Under a dimension filter it is unknown, and given as 0."`
	UniqueVisitors  *uint64                   `json:"unique_visitors" doc:"An estimate of how many people clicked. Null under a dimension filter."`
	ImportedClicks  uint64                    `json:"imported_clicks" doc:"Clicks counted by another shortener before an import. The range and dimension filters do not apply to it."`
	Sampled         bool                      `json:"sampled" doc:"Whether the breakdowns are estimates."`
	Series          []SeriesPoint             `json:"series" nullable:"false" doc:"The figures of each interval, oldest first."`
	Breakdowns      map[string][]BreakdownRow `json:"breakdowns" doc:"People's clicks by dimension, largest first. region is the region that served the click, not where the visitor is."`
	AsOf            map[string]time.Time      `json:"as_of" doc:"How far each region's clicks have been taken in. A share names no region, and gives the one furthest behind as all."`
	Conversions     []ConversionSum           `json:"conversions" nullable:"true" doc:"The conversions of the range's clicks, whenever they were reported: up to 50 events, the most frequent first, and then other. Null if unknown."`
	ConversionsNote string                    `json:"conversions_note,omitempty" doc:"Why conversions is null."`
	TopLinks        []TopLink                 `json:"top_links,omitzero" doc:"Only for many links: up to 100, the most clicked first."`

	Variants       []VariantStats `json:"variants,omitempty" doc:"Only for a link with a split, and not under a dimension filter or totals_only: each variant's figures in the range, in the rules' order."`
	Verdict        *Verdict       `json:"verdict,omitempty" doc:"Given with variants: the verdict on the link's first split."`
	OtherVerdicts  []Verdict      `json:"other_verdicts,omitempty" doc:"The verdicts on the link's further splits."`
	Edits          []EditMark     `json:"edits,omitempty" doc:"Only for one link, and not under totals_only: its changes within the range, oldest first. At most the latest 100."`
	EditsTruncated bool           `json:"edits_truncated,omitempty" doc:"True if the range may hold changes that edits does not list."`
}

// Filtered reports whether a dimension filter applies. Bots, visitors and imported clicks have no
// dimensions, so their share of the figures is then unknown.
func (s *Stats) Filtered() bool { return s.UniqueVisitors == nil }

// TopLink is a link with its clicks in a range.
type TopLink struct {
	Code
	Clicks uint64 `json:"clicks" doc:"People's clicks on this link."`
}

// Tick is one event of a live stream: the clicks since the one before.
type Tick struct {
	At          time.Time `json:"at" doc:"When this event was sent."`
	Clicks      uint64    `json:"clicks" doc:"People's clicks since the event before, on all links, named here or not."`
	BotClicks   uint64    `json:"bot_clicks" doc:"Bots' clicks since the event before."`
	Links       []TopLink `json:"links" nullable:"false" doc:"Up to 100, the most clicked first."`
	Truncated   bool      `json:"truncated" doc:"True if more links were clicked than links names."`
	OtherClicks uint64    `json:"other_clicks" doc:"The part of clicks that was on links which are not named."`
}

// SeriesPoint is one interval of a series.
type SeriesPoint struct {
	Start          time.Time `json:"start" doc:"When the interval begins."`
	Clicks         uint64    `json:"clicks" doc:"People's clicks in the interval."`
	BotClicks      uint64    `json:"bot_clicks" doc:"Bots' clicks in the interval. Under a dimension filter it is unknown, and given as 0."`
	UniqueVisitors *uint64   `json:"unique_visitors" doc:"An estimate of how many people clicked in the interval. Null under a dimension filter, and for less than a day of coarsened data."`
}

// BreakdownRow counts the clicks with one value of a dimension.
type BreakdownRow struct {
	Value       string `json:"value" doc:"The dimension's value. unknown holds the clicks without one, and other those of the values that are not listed."`
	Clicks      uint64 `json:"clicks" doc:"People's clicks with this value."`
	Low         uint64 `json:"low" doc:"The lower end of a 95% interval."`
	High        uint64 `json:"high" doc:"The upper end of a 95% interval."`
	Conversions uint64 `json:"conversions,omitempty" doc:"Conversions of all events, from clicks with this value. Only for variant, country and device, and left out if there are none."`
}
