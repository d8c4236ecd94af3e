package console

import (
	"context"
	"fmt"
	"time"
	_ "time/tzdata" // the zones that analytics knows, on any host

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// StatsParams pick a range and filter it.
type StatsParams struct {
	Window     string `query:"window" doc:"How far back from now: 15m, 1h, 1d (the default), 7d, 30d, all, ..."`
	From       string `query:"from" doc:"A date or an RFC 3339 time, instead of window."`
	To         string `query:"to" doc:"Exclusive."`
	TZ         string `query:"tz" doc:"An IANA time zone. UTC by default."`
	Interval   string `query:"interval" doc:"minute, hour, day, week or month. By default, one that suits the range."`
	TotalsOnly bool   `query:"totals_only" doc:"Leave the breakdowns out, which is quicker."`
	api.StatsFilters
}

type statsInput struct {
	LinkParams
	StatsParams
}

func (c *Console) stats(ctx context.Context, caller control.Key, in *statsInput) (*rest.Output[api.Stats], error) {
	event, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	// The window "all" begins when the code was claimed here. An imported link's creation can be years earlier.
	stats, err := c.figures(ctx, &pb.StatsQuery{Key: event.GetKey(), LinkCreatedAt: event.GetClaimedAt()}, &in.StatsParams)
	stats.ImportedClicks = event.GetImportedClicks()
	return &rest.Output[api.Stats]{Body: stats}, err
}

// AmongParams pick many links.
type AmongParams struct {
	Owner  string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Domain string `query:"domain" doc:"Without it, every domain."`
}

func (c *Console) selection(ctx context.Context, caller control.Key, in AmongParams) (*pb.LinkSelection, error) {
	owner, err := c.ownerFilter(caller, in.Owner)
	if err != nil {
		return nil, err
	}
	if in.Domain == "" || in.Domain == everyDomain {
		return &pb.LinkSelection{Owner: owner}, nil
	}
	domain, err := c.domain(ctx, in.Domain)
	if err != nil {
		return nil, err
	}
	return &pb.LinkSelection{Owner: owner, Domain: &domain}, nil
}

type allStatsInput struct {
	AmongParams
	Tag string `query:"tag" doc:"Only the links that have this tag now."`
	StatsParams
}

func (c *Console) allStats(ctx context.Context, caller control.Key, in *allStatsInput) (*rest.Output[api.Stats], error) {
	among, err := c.selection(ctx, caller, in.AmongParams)
	if err != nil {
		return nil, err
	}
	among.Tag = in.Tag
	// The window "all" begins when the oldest of the selected owners was created.
	since := time.Now()
	for _, owner := range c.control.Owners() {
		if (among.GetOwner() == "" || among.GetOwner() == owner.Name) && owner.CreatedAt.Before(since) {
			since = owner.CreatedAt
		}
	}
	stats, err := c.figures(ctx, &pb.StatsQuery{Among: among, LinkCreatedAt: timestamppb.New(since)}, &in.StatsParams)
	return &rest.Output[api.Stats]{Body: stats}, err
}

// figures completes the query from the parameters, and asks analytics.
func (c *Console) figures(ctx context.Context, query *pb.StatsQuery, in *StatsParams) (api.Stats, error) {
	query.Window = in.Window
	query.From, query.To = in.From, in.To
	query.Tz = in.TZ
	query.Interval = in.Interval
	query.Filters = in.Given()
	query.TotalsOnly = in.TotalsOnly
	var stats pb.Stats
	if err := c.ask(ctx, rpc.Stats, query, &stats); err != nil {
		return api.Stats{}, err
	}
	zone, err := time.LoadLocation(stats.GetTz())
	if err != nil {
		return api.Stats{}, fmt.Errorf("load the time zone of the stats: %w", err)
	}
	shown := statsIn(zone, &stats)
	if query.GetAmong() != nil {
		shown.ImportedClicks = stats.GetImportedClicks()
		shown.TopLinks = c.topLinks(stats.GetTopLinks())
	}
	return shown, nil
}

func (c *Console) topLinks(links []*pb.TopLink) []api.TopLink {
	shown := make([]api.TopLink, len(links))
	for i, top := range links {
		shown[i] = api.TopLink{Code: c.codeOf(link.KeyOf(top.GetKey())), Clicks: top.GetClicks()}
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
	for _, point := range stats.GetSeries() {
		shown.Series = append(shown.Series, api.SeriesPoint{
			Start:  point.GetStart().AsTime().In(zone),
			Clicks: point.GetClicks(), BotClicks: point.GetBotClicks(), UniqueVisitors: point.UniqueVisitors,
		})
	}
	for _, breakdown := range stats.GetBreakdowns() {
		rows := make([]api.BreakdownRow, len(breakdown.GetRows()))
		for i, row := range breakdown.GetRows() {
			rows[i] = api.BreakdownRow{Value: row.GetValue(), Clicks: row.GetClicks(), Low: row.GetLow(), High: row.GetHigh()}
		}
		shown.Breakdowns[breakdown.GetDimension()] = rows
	}
	for region, at := range stats.GetAsOf() {
		shown.AsOf[region] = at.AsTime()
	}
	return shown
}
