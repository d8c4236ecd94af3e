package analytics

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// A long series of a busy link holds some 25 MB of sketches.
	concurrentStats = 4
	// Lists spend most of their time waiting for the caller's own changes.
	concurrentLists = 32
	trendDays       = 14
)

func (a *Analytics) listen() ([]*rpc.Server, error) {
	conn, logger := a.config.Mesh.Local.Conn, a.config.Logger
	stats, err := rpc.Listen(conn, rpc.Stats, concurrentStats, logger, measured(a.metrics, "stats", whileUp(&a.health, a.stats)))
	if err != nil {
		return nil, err
	}
	lists, err := rpc.Listen(conn, rpc.List, concurrentLists, logger, measured(a.metrics, "list", whileUp(&a.health, a.list)))
	return []*rpc.Server{stats, lists}, err
}

func (a *Analytics) list(ctx context.Context, query *pb.ListQuery) (*pb.LinkPage, error) {
	page, err := a.catalogue.List(ctx, query)
	if err != nil || !query.GetTrend() {
		return page, err
	}
	trends := map[string][]uint64{}
	for _, listed := range page.GetLinks() {
		listed.Trend = make([]uint64, trendDays)
		if listed.GetClicks() > 0 {
			trends[listed.GetLink().GetKey().GetCode()] = listed.Trend
		}
	}
	if len(trends) == 0 {
		return page, nil
	}
	end := clicks.MinuteOf(time.Now()).Floor(clicks.Day) + clicks.Day
	days := clicks.Span{Width: clicks.Day, From: end - trendDays*clicks.Day, To: end}
	return page, a.store.Daily(ctx, query.GetDomain(), slices.Collect(maps.Keys(trends)), days,
		func(code string, at clicks.Minute, count uint64) { trends[code][(at-days.From)/clicks.Day] += count })
}

func (a *Analytics) stats(ctx context.Context, query *pb.StatsQuery) (*pb.Stats, error) {
	// Taken before the read, so that it never claims more than the answer holds.
	asOf := map[string]*timestamppb.Timestamp{}
	for origin, ingester := range a.ingesters {
		if at := ingester.AsOf(); !at.IsZero() {
			asOf[origin.Name] = timestamppb.New(at.Truncate(time.Millisecond))
		}
	}
	answer, err := a.reporter.Report(ctx, query, time.Now())
	if err != nil {
		return nil, err
	}
	answer.AsOf = asOf
	return answer, nil
}
