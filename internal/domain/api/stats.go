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
	From           time.Time                 `json:"from"`
	To             time.Time                 `json:"to" doc:"Exclusive."`
	TZ             string                    `json:"tz"`
	Interval       string                    `json:"interval"`
	Clicks         uint64                    `json:"clicks" doc:"Clicks by people."`
	BotClicks      uint64                    `json:"bot_clicks" doc:"HEAD requests, prefetches and known bots, curl among them."`
	UniqueVisitors *uint64                   `json:"unique_visitors" doc:"An estimate. Null under a dimension filter."`
	ImportedClicks uint64                    `json:"imported_clicks" doc:"Clicks counted by another shortener before an import."`
	Sampled        bool                      `json:"sampled" doc:"Whether the breakdowns are estimates."`
	Series         []SeriesPoint             `json:"series" nullable:"false"`
	Breakdowns     map[string][]BreakdownRow `json:"breakdowns" doc:"People's clicks by dimension, largest first."`
	AsOf           map[string]time.Time      `json:"as_of" doc:"How far each region's clicks have been taken in."`
	TopLinks       []TopLink                 `json:"top_links,omitzero" doc:"Only for many links: up to 100, the most clicked first."`
}

// TopLink is a link with its clicks in a range.
type TopLink struct {
	Code
	Clicks uint64 `json:"clicks"`
}

// Tick is one event of a live stream: the clicks since the one before.
type Tick struct {
	At        time.Time `json:"at"`
	Clicks    uint64    `json:"clicks"`
	BotClicks uint64    `json:"bot_clicks"`
	Links     []TopLink `json:"links" nullable:"false" doc:"Up to 100, the most clicked first."`
}

// SeriesPoint is one interval of a series.
type SeriesPoint struct {
	Start          time.Time `json:"start"`
	Clicks         uint64    `json:"clicks"`
	BotClicks      uint64    `json:"bot_clicks"`
	UniqueVisitors *uint64   `json:"unique_visitors"`
}

// BreakdownRow counts the clicks with one value of a dimension.
type BreakdownRow struct {
	Value  string `json:"value"`
	Clicks uint64 `json:"clicks"`
	Low    uint64 `json:"low" doc:"The lower end of a 95% interval."`
	High   uint64 `json:"high" doc:"The upper end of a 95% interval."`
}
