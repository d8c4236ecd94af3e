// Package stats answers a query for the figures of a link, or of many, from any store.
// Totals come from exact tallies, and breakdowns are estimated from sampled detail.
package stats

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/window"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// listedValues is the most values that a breakdown names, besides other and unknown.
const listedValues = 100

// Reporter is safe for concurrent use.
type Reporter struct {
	Store           store.Clicks
	Mesh            *mesh.Mesh // for the regions' names
	DetailRetention time.Duration
}

// Report answers a query. The caller fills in as_of.
func (r Reporter) Report(ctx context.Context, query *pb.StatsQuery, now time.Time) (*pb.Stats, error) {
	filter, err := r.filterOf(query.GetFilters())
	if err != nil {
		return nil, err
	}
	beginning, err := r.beginningOf(ctx, query)
	if err != nil {
		return nil, err
	}
	horizon := clicks.HorizonAt(now, r.DetailRetention)
	request := window.Request{
		Window: query.GetWindow(), From: query.GetFrom(), To: query.GetTo(), Zone: query.GetTz(),
		Interval: query.GetInterval(), Created: beginning,
	}
	if !filter.Empty() {
		request.DetailFrom = horizon.Detail
	}
	plan, err := window.Resolve(request, now, horizon.Minutes)
	if err != nil {
		return nil, err
	}
	read := storeQuery(query, filter, plan, horizon)
	points := newSeries(plan)
	coarse := newCoarsened(now)
	summary, err := r.Store.Read(ctx, read, coarse.watching(points.add))
	if err != nil {
		return nil, fmt.Errorf("read the clicks of %s: %w", read.Key, err)
	}

	sample := Sample{Clicks: points.clicks, Detail: summary.All}
	answer := &pb.Stats{
		From: timestamppb.New(plan.From().Time()), To: timestamppb.New(plan.To().Time()),
		Tz: plan.Zone.String(), Interval: plan.Interval, Sampled: sample.Sampled(),
	}
	unexplained := 0.0
	switch {
	case !filter.Empty():
		answer.Clicks = uint64(math.Round(sample.Of(summary.Shares.Total())))
		points.estimated(answer, sample, summary.Matches)
	case read.CountsOnly:
		points.counts(answer)
	default:
		err := points.exact(ctx, answer)
		if err == nil && coarse.until > 0 {
			err = r.recountVisitors(ctx, coarse, read, points, answer)
		}
		if err != nil {
			return nil, err
		}
		unexplained = sample.Unexplained()
	}
	if read.Among != nil {
		answer.ImportedClicks = summary.Imported
		answer.TopLinks = topLinks(summary, func(amount float64) float64 {
			if filter.Empty() {
				return amount
			}
			return sample.Of(clicks.Weight{Sum: amount})
		})
	}
	if query.GetTotalsOnly() {
		answer.Sampled = answer.GetSampled() && !filter.Empty()
		return answer, nil
	}
	summary.Shares.Trim(listedValues)
	for id := range dimension.Count {
		rows := sample.Breakdown(summary.Shares[id], answer.GetClicks(), unexplained)
		answer.Breakdowns = append(answer.Breakdowns, r.breakdown(id, rows))
	}
	return answer, nil
}

// storeQuery picks the buckets to read.
func storeQuery(query *pb.StatsQuery, filter clicks.Filter, plan window.Plan, horizon clicks.Horizon) store.Query {
	read := store.Query{Key: link.KeyOf(query.GetKey()), Among: selectionOf(query), Filter: filter, Tallies: clicks.Cover(plan.Bounds...)}
	switch {
	case !filter.Empty():
		read.Detail = read.Tallies // The series is estimated from the detail, so the tallies give only the total.
		read.Tallies = read.Range()
		read.CountsOnly = true
	case query.GetTotalsOnly():
		read.CountsOnly = query.GetCountsOnly()
	case read.Among != nil && !read.ByOwner() && plan.From() >= horizon.Detail:
		read.Detail = read.Tallies // Across many links, one pass for both beats a second pass over fewer buckets.
	default:
		// Only the detail's sum is needed, so its buckets can be wider than the series' points.
		read.Detail = clicks.Cover(max(plan.From(), horizon.Detail), plan.To())
	}
	return read
}

func (r Reporter) breakdown(id dimension.ID, rows []Row) *pb.Breakdown {
	breakdown := &pb.Breakdown{Dimension: dimension.Table[id].Name}
	for _, row := range rows {
		breakdown.Rows = append(breakdown.Rows, &pb.BreakdownRow{
			Value: r.shownValue(id, row.Value), Clicks: row.Clicks, Low: row.Low, High: row.High,
		})
	}
	return breakdown
}

func topLinks(summary *store.Summary, clicksOf func(float64) float64) (top []*pb.TopLink) {
	for _, key := range summary.Top() {
		top = append(top, &pb.TopLink{Key: key.Proto(), Clicks: uint64(math.Round(clicksOf(summary.ByLink[key])))})
	}
	return top
}
