package service

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console/internal/past"
	"waypost/console/internal/verdict"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	pb "waypost/proto"
)

const (
	// maxShownVariants bounds the cost of a link's stats, since each variant is read like a link.
	maxShownVariants = 100
	// historyPatience is how long stats wait for a link's history before they go on without it.
	historyPatience = 2 * time.Second
)

// split is what stats need of a rule with a split.
type split struct {
	past.Start
	rule     string
	variants []verdict.Variant
}

// splitsOf lists a link's splits. Those past maxShownVariants have no variants.
func (s *Service) splitsOf(ctx context.Context, event *pb.LinkEvent) []split {
	var rules []*pb.Rule
	for _, rule := range event.GetSettings().GetRules() {
		if len(rule.GetSplit()) > 0 {
			rules = append(rules, rule)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	splits := make([]split, len(rules))
	count := 0
	for i, start := range past.Starts(ctx, s.view, event, rules) {
		splits[i] = split{Start: start, rule: rules[i].GetName()}
		count += len(rules[i].GetSplit())
		if count > maxShownVariants {
			continue
		}
		for _, variant := range rules[i].GetSplit() {
			splits[i].variants = append(splits[i].variants, verdict.Variant{Name: variant.GetName(), Weight: variant.GetWeight()})
		}
	}
	return splits
}

func splitQueries(splits []split) (queries []*pb.SplitQuery) {
	for _, split := range splits {
		query := &pb.SplitQuery{Since: timestamppb.New(split.At), NamesReused: split.NamesReused}
		for _, variant := range split.variants {
			query.Variants = append(query.Variants, variant.Name)
		}
		queries = append(queries, query)
	}
	return queries
}

// addExperiments adds the variants and verdicts. Analytics of an earlier release gives no figures for them.
func addExperiments(stats *api.Stats, splits []split, figures []*pb.SplitFigures, goal string) {
	for i, split := range splits[:min(len(splits), len(figures))] {
		for j, counted := range figures[i].GetVariants() {
			variant := &split.variants[j]
			variant.Clicks = counted.GetClicksSince()
			variant.Visitors = counted.GetVisitorsSince()
			variant.Converted = counted.GetConvertedSince()
			stats.Variants = append(stats.Variants, api.VariantStats{
				Value: variant.Name, Rule: split.rule,
				Clicks: counted.GetClicks(), UniqueVisitors: counted.GetVisitors(), Conversions: counted.GetConversions(),
			})
		}
		judged := split.judge(figures[i], goal)
		judged.Rule = split.rule
		judged.Since = split.At.In(stats.From.Location())
		if i == 0 {
			stats.Verdict = &judged
		} else {
			stats.OtherVerdicts = append(stats.OtherVerdicts, judged)
		}
	}
}

func (s split) judge(figures *pb.SplitFigures, goal string) api.Verdict {
	judged := verdict.Judge(s.variants, goal)
	switch {
	case len(s.variants) == 0:
		judged.Detail = fmt.Sprintf("Not judged: stats cover only the first %d variants of a link.", maxShownVariants)
	case figures.GetTooManyEvents():
		judged.Detail = "Not judged: the link's conversions have too many different events."
	case !s.Found:
		judged.Detail += " This counts only from a later edit, since the link's history could not be read back to the split's last change."
	}
	return judged
}

// addEdits marks the link's changes within the stats' range. A failure only leaves the list truncated.
func (s *Service) addEdits(ctx context.Context, who access.Principal, name api.LinkParams, stats *api.Stats) {
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	whole := false
	err := s.findInTurn(ctx, who, name, func(current *pb.LinkEvent) error {
		stats.Edits, whole = past.Edits(ctx, s.view, current, stats.From, stats.To)
		return nil
	})
	stats.EditsTruncated = err != nil || !whole
}
