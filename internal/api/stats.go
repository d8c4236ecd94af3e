package api

import "time"

// Stats is a link's figures over a range of time.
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
