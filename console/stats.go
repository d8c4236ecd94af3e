package console

import (
	"context"
	"fmt"
	"maps"
	"time"
	_ "time/tzdata" // the zones that analytics knows, on any host

	"waypost/console/internal/rest"
	"waypost/internal/api"
	"waypost/internal/control"
	"waypost/internal/rpc"
	pb "waypost/proto"
)

type statsInput struct {
	LinkParams
	Window   string `query:"window" doc:"How far back from now: 15m, 1h, 1d (the default), 7d, 30d, all, ..."`
	From     string `query:"from" doc:"A date or an RFC 3339 time, instead of window."`
	To       string `query:"to" doc:"Exclusive."`
	TZ       string `query:"tz" doc:"An IANA time zone. UTC by default."`
	Interval string `query:"interval" doc:"minute, hour, day, week or month. By default, one that suits the range."`

	Country     string `query:"country"`
	Referrer    string `query:"referrer"`
	Device      string `query:"device"`
	Browser     string `query:"browser"`
	OS          string `query:"os"`
	Region      string `query:"region"`
	UTMSource   string `query:"utm_source"`
	UTMMedium   string `query:"utm_medium"`
	UTMCampaign string `query:"utm_campaign"`
	Trigger     string `query:"trigger"`
	Variant     string `query:"variant"`
}

func (in *statsInput) filters() map[string]string {
	filters := map[string]string{
		"country": in.Country, "referrer": in.Referrer, "device": in.Device, "browser": in.Browser, "os": in.OS,
		"region": in.Region, "utm_source": in.UTMSource, "utm_medium": in.UTMMedium, "utm_campaign": in.UTMCampaign,
		"trigger": in.Trigger, "variant": in.Variant,
	}
	maps.DeleteFunc(filters, func(_, value string) bool { return value == "" })
	return filters
}

func (c *Console) stats(ctx context.Context, caller control.Key, in *statsInput) (*rest.Output[api.Stats], error) {
	event, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	var stats pb.Stats
	if err := c.ask(ctx, rpc.Stats, &pb.StatsQuery{
		Key: event.GetKey(), LinkCreatedAt: event.GetCreatedAt(),
		Window: in.Window, From: in.From, To: in.To, Tz: in.TZ, Interval: in.Interval, Filters: in.filters(),
	}, &stats); err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(stats.GetTz())
	if err != nil {
		return nil, fmt.Errorf("load the time zone of the stats: %w", err)
	}
	return rest.Answer(statsIn(zone, &stats))
}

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
