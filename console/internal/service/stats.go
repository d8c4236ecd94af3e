package service

import (
	"context"
	"fmt"
	"time"
	_ "time/tzdata" // the zones that analytics knows, on any host

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// LinkStats reads a link's clicks.
func (s *Service) LinkStats(ctx context.Context, who access.Principal, in api.LinkStatsParams) (api.Stats, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var query *pb.StatsQuery
	var imported uint64
	var splits []split
	var changedAt time.Time
	err := s.findInTurn(ctx, who, in.LinkParams, func(event *pb.LinkEvent) error {
		query = &pb.StatsQuery{Key: event.GetKey(), LinkCreatedAt: link.Beginning(event)}
		imported = event.GetImportedClicks()
		if event.GetVersion() > 1 {
			changedAt = event.GetAt().AsTime()
		}
		if !in.TotalsOnly && len(in.Filters()) == 0 {
			splits = s.splitsOf(ctx, event)
			query.Splits = splitQueries(splits)
		}
		return nil
	})
	if err != nil {
		return api.Stats{}, err
	}
	stats, answer, err := s.figures(ctx, who, query, &in.StatsParams)
	if err != nil {
		return api.Stats{}, err
	}
	stats.ImportedClicks = imported
	addExperiments(&stats, splits, answer.GetSplits(), in.Goal)
	if !in.TotalsOnly && !changedAt.Before(stats.From) {
		s.addEdits(ctx, who, in.LinkParams, &stats)
	}
	return stats, nil
}

// AllStats reads the clicks of an owner, a tag or a domain.
func (s *Service) AllStats(ctx context.Context, who access.Principal, in api.AllStatsParams) (api.Stats, error) {
	among, err := s.selection(ctx, who, in.AmongParams)
	if err != nil {
		return api.Stats{}, err
	}
	among.Tag = in.Tag
	// The window "all" begins when the oldest of the selected owners was created.
	since := time.Now()
	for _, owner := range s.control.Owners() {
		if (among.GetOwner() == "" || among.GetOwner() == owner.Name) && owner.CreatedAt.Before(since) {
			since = owner.CreatedAt
		}
	}
	stats, _, err := s.figures(ctx, who, &pb.StatsQuery{Among: among, LinkCreatedAt: timestamppb.New(since)}, &in.StatsParams)
	return stats, err
}

// figures completes the query from the parameters, and asks analytics. It gives the answer in both forms.
func (s *Service) figures(ctx context.Context, who access.Principal, query *pb.StatsQuery, in *api.StatsParams) (api.Stats, *pb.Stats, error) {
	query.Window = in.Window
	query.From, query.To = in.From, in.To
	query.Tz = in.TZ
	query.Interval = in.Interval
	query.Filters = in.Filters()
	query.TotalsOnly = in.TotalsOnly
	var stats pb.Stats
	if err := s.ask(ctx, who, rpc.Stats, query, &stats); err != nil {
		return api.Stats{}, nil, err
	}
	zone, err := time.LoadLocation(stats.GetTz())
	if err != nil {
		return api.Stats{}, nil, fmt.Errorf("load the time zone of the stats: %w", err)
	}
	shown := statsIn(zone, &stats)
	if query.GetAmong() != nil {
		shown.ImportedClicks = stats.GetImportedClicks()
		shown.TopLinks = s.topLinks(stats.GetTopLinks())
	}
	return shown, &stats, nil
}

func (s *Service) topLinks(links []*pb.TopLink) []api.TopLink {
	shown := make([]api.TopLink, len(links))
	for i, top := range links {
		shown[i] = api.TopLink{Code: s.CodeOf(link.KeyOf(top.GetKey())), Clicks: top.GetClicks()}
	}
	return shown
}

// statsIn converts an answer of analytics to the API's form, with its times in zone.
func statsIn(zone *time.Location, stats *pb.Stats) api.Stats {
	shown := api.Stats{
		From: stats.GetFrom().AsTime().In(zone), To: stats.GetTo().AsTime().In(zone),
		TZ: stats.GetTz(), Interval: stats.GetInterval(), Sampled: stats.GetSampled(),
		Clicks: stats.GetClicks(), BotClicks: stats.GetBotClicks(), UniqueVisitors: stats.UniqueVisitors,
		Series: []api.SeriesPoint{}, Breakdowns: map[string][]api.BreakdownRow{}, AsOf: map[string]time.Time{},
	}
	shown.Conversions, shown.ConversionsNote = conversionsIn(stats)
	for _, point := range stats.GetSeries() {
		shown.Series = append(shown.Series, api.SeriesPoint{
			Start:  point.GetStart().AsTime().In(zone),
			Clicks: point.GetClicks(), BotClicks: point.GetBotClicks(), UniqueVisitors: point.UniqueVisitors,
		})
	}
	for _, breakdown := range stats.GetBreakdowns() {
		rows := make([]api.BreakdownRow, len(breakdown.GetRows()))
		for i, row := range breakdown.GetRows() {
			rows[i] = api.BreakdownRow{Value: row.GetValue(), Clicks: row.GetClicks(), Low: row.GetLow(), High: row.GetHigh(), Conversions: row.GetConversions()}
		}
		shown.Breakdowns[breakdown.GetDimension()] = rows
	}
	for region, at := range stats.GetAsOf() {
		shown.AsOf[region] = at.AsTime()
	}
	return shown
}
