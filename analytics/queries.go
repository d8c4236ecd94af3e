package analytics

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// How many owners' queries can run at once. At one each, they leave one of SQLite's readers to ingest.
	statsOwners = 4
	listOwners  = 3
	// heldQueries bounds the queries of one kind that run or wait for their turn.
	heldQueries = 8 * budget.WaitingReads
	// readSavings lets an owner who has been idle load a slow page of stats without waiting.
	readSavings = 20 * time.Second
	// clickHouseDiscount allows for the round trips that take most of a cheap query's time.
	clickHouseDiscount = 4
	trendDays          = 14
)

// turns shares the store between the owners who ask. Lists have their own, so that they never wait behind slow stats.
type turns struct{ stats, lists *budget.Reads }

func newTurns(config Config) turns {
	spent := config.Budgets.Rate(budget.ReadTime, readSavings)
	t := turns{stats: config.Budgets.Reads(spent, statsOwners), lists: config.Budgets.Reads(spent, listOwners)}
	if config.Store.ClickHouse != "" {
		t.stats.Discount = clickHouseDiscount
		t.lists.Discount = clickHouseDiscount
	}
	return t
}

func (a *Analytics) list(ctx context.Context, query *pb.ListQuery) (page *pb.LinkPage, err error) {
	// Waiting for the caller's own changes costs nothing, so it takes no turn.
	request, err := a.catalogue.Prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	// A console of an earlier release names no caller.
	caller := cmp.Or(rpc.Caller(ctx), query.GetOwner())
	err = a.turns.lists.Do(ctx, caller, func() (err error) {
		if query.GetCountOnly() {
			count, err := a.store.CountLinks(ctx, query.GetOwner())
			page = &pb.LinkPage{Count: &count}
			return err
		}
		page, err = a.catalogue.List(ctx, request)
		if err != nil || !query.GetTrend() {
			return err
		}
		return a.addTrends(ctx, page)
	})
	return page, err
}

func (a *Analytics) addTrends(ctx context.Context, page *pb.LinkPage) error {
	trends := map[link.Key][]uint64{}
	codes := map[string][]string{} // By domain.
	for _, listed := range page.GetLinks() {
		listed.Trend = make([]uint64, trendDays)
		if listed.GetClicks() > 0 {
			key := link.KeyOf(listed.GetLink().GetKey())
			trends[key] = listed.Trend
			codes[key.Domain] = append(codes[key.Domain], key.Code)
		}
	}
	end := clicks.MinuteOf(time.Now()).Floor(clicks.Day) + clicks.Day
	days := clicks.Span{Width: clicks.Day, From: end - trendDays*clicks.Day, To: end}
	for domain := range codes {
		err := a.store.Daily(ctx, domain, codes[domain], days, func(code string, at clicks.Minute, count uint64) {
			trends[link.Key{Domain: domain, Code: code}][(at-days.From)/clicks.Day] += count
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Analytics) stats(ctx context.Context, query *pb.StatsQuery) (answer *pb.Stats, err error) {
	// A console of an earlier release names no caller, so what it asks about stands in.
	caller := cmp.Or(rpc.Caller(ctx), query.GetAmong().GetOwner(), link.KeyOf(query.GetKey()).String())
	err = a.turns.stats.Do(ctx, caller, func() (err error) {
		answer, err = a.report(ctx, query)
		return err
	})
	return answer, err
}

func (a *Analytics) report(ctx context.Context, query *pb.StatsQuery) (*pb.Stats, error) {
	if query.GetCounted() != nil {
		counted, err := a.counted(ctx, query.GetCounted())
		return &pb.Stats{Counted: counted}, err
	}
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
	if query.GetTotalsOnly() && query.GetCountsOnly() {
		return answer, nil
	}
	if err := a.reporter.AddConversions(ctx, a.store, query, answer); err != nil {
		return nil, err
	}
	if err := a.reporter.AddSplits(ctx, a.store, query, answer, time.Now()); err != nil {
		return nil, err
	}
	return answer, nil
}
