package shlink

import (
	"context"
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

var allTimeTotals = api.StatsParams{Window: "all", TotalsOnly: true}

type visitsSummary struct {
	Total   uint64 `json:"total"`
	NonBots uint64 `json:"nonBots"`
	Bots    uint64 `json:"bots"`
}

// summaryOf counts imported clicks as people's, as an export does.
func summaryOf(people, imported, bots uint64) visitsSummary {
	return visitsSummary{Total: people + imported + bots, NonBots: people + imported, Bots: bots}
}

func (v *visitsSummary) add(other visitsSummary) {
	v.Total += other.Total
	v.NonBots += other.NonBots
	v.Bots += other.Bots
}

func listedVisits(link *api.ListedLink) visitsSummary {
	return summaryOf(link.Clicks, link.ImportedClicks, link.BotClicks)
}

func (s *server) visitsOf(ctx context.Context, who access.Principal, name api.LinkParams) (visitsSummary, error) {
	stats, err := s.service.LinkStats(ctx, who, api.LinkStatsParams{LinkParams: name, StatsParams: allTimeTotals})
	return summaryOf(stats.Clicks, stats.ImportedClicks, stats.BotClicks), err
}

func (s *server) visitTotals(r *http.Request, who access.Principal) (any, error) {
	if err := queryOf(r).check(); err != nil {
		return nil, err
	}
	stats, err := s.service.AllStats(r.Context(), who, api.AllStatsParams{StatsParams: allTimeTotals})
	return map[string]any{"visits": map[string]any{
		"nonOrphanVisits": summaryOf(stats.Clicks, stats.ImportedClicks, stats.BotClicks),
		// Waypost has no such total. Zeros would be false, and clients expect the object.
		"orphanVisits": map[string]any{"total": nil, "nonBots": nil, "bots": nil},
	}}, err
}

func noVisitRows(*http.Request, access.Principal) (any, error) {
	return nil, problem.New(http.StatusNotImplemented, "",
		"Waypost keeps counts, and no row for each visit to list or delete: read visitsSummary, or /v1/stats for breakdowns")
}

func noMercure(*http.Request, access.Principal) (any, error) {
	return nil, newFailure(http.StatusNotImplemented, "mercure-not-configured", nil, "Waypost has no Mercure hub: follow /v1/live instead")
}
