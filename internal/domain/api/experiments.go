package api

import "time"

// VariantStats is the figures of one variant of a split.
type VariantStats struct {
	Value          string `json:"value" doc:"The variant's name."`
	Rule           string `json:"rule" doc:"The name of the rule whose split it belongs to."`
	Clicks         uint64 `json:"clicks" doc:"People's clicks that it got. Never sampled."`
	UniqueVisitors uint64 `json:"unique_visitors" doc:"An estimate of how many people made those clicks."`
	Conversions    uint64 `json:"conversions" doc:"Conversions of every event that came of its clicks."`
}

// Verdict says which variant of a split converts best.
type Verdict struct {
	Winner   *string         `json:"winner" doc:"The variant that beats every other, or null while that could be chance."`
	Leader   *string         `json:"leader" doc:"The variant with the best rate so far, or null if there is none. It is no winner until winner names it."`
	Lift     *float64        `json:"lift" doc:"How far the leader's rate is above the runner-up's: 0.2 is 20% more. Null without a leader, or if the runner-up has no conversions."`
	Detail   string          `json:"detail" doc:"The verdict in plain words."`
	Rule     string          `json:"rule" doc:"The name of the rule whose split is judged."`
	Event    string          `json:"event" doc:"The event that is judged. It is goal, or else the one that most clicks led to, or empty."`
	Since    time.Time       `json:"since" doc:"The last change to the split. The verdict counts from then, whatever range is asked for."`
	Variants []JudgedVariant `json:"variants" nullable:"false" doc:"The figures behind the verdict, for each variant with a weight above 0."`
}

// Verdicts lists the verdicts on all of a link's splits.
func (s *Stats) Verdicts() []Verdict {
	if s.Verdict == nil {
		return nil
	}
	return append([]Verdict{*s.Verdict}, s.OtherVerdicts...)
}

// JudgedVariant is the figures of a variant since its split last changed.
type JudgedVariant struct {
	Value          string  `json:"value" doc:"The variant's name."`
	UniqueVisitors uint64  `json:"unique_visitors" doc:"An estimate of how many people it got."`
	Converted      uint64  `json:"converted" doc:"How many of its clicks led to the event, once or more."`
	Rate           float64 `json:"rate" doc:"converted for each visitor: 0.05 is 5%."`
}

// EditMark is a change to a link, for a chart of its clicks.
type EditMark struct {
	At      time.Time `json:"at" doc:"When the change was made."`
	Version uint64    `json:"version" doc:"The version that it made."`
	Change  string    `json:"change" enum:"edited,deleted,restored" doc:"The kind of change."`
	Fields  []string  `json:"fields" nullable:"false" doc:"The link's fields that it changed, such as long_url or rules."`
}
