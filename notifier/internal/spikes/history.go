package spikes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/logs/rpc"
	"waypost/internal/logs/statsstores"
	pb "waypost/proto"
)

const (
	// accountSuffix gives an owner's checks a read budget apart from the owner's own. No owner's name has a slash.
	accountSuffix = "/spikes"
	// maxLag is how far analytics may be behind. Minutes that it lacks would pass for quiet ones.
	maxLag = 5 * time.Minute
)

var errBehind = errors.New("analytics is still taking in earlier clicks")

// statsHistory asks the region's analytics.
type statsHistory struct{ board *statsstores.Board }

func (h statsHistory) minutes(ctx context.Context, of candidate, from, to time.Time) (series, error) {
	query := &pb.StatsQuery{
		Key: of.key.Proto(), From: from.UTC().Format(time.RFC3339), To: to.UTC().Format(time.RFC3339),
		Interval: "minute", TotalsOnly: true, CountsOnly: true,
	}
	var stats pb.Stats
	if err := h.board.Ask(ctx, rpc.Stats, of.owner+accountSuffix, query, &stats); err != nil {
		return series{}, fmt.Errorf("ask analytics: %w", err)
	}
	if !anyReaches(stats.GetAsOf(), of.at.Add(-maxLag)) {
		return series{}, errBehind
	}
	s := series{start: stats.GetFrom().AsTime(), clicks: make([]float64, len(stats.GetSeries()))}
	for i, point := range stats.GetSeries() {
		s.clicks[i] = float64(point.GetClicks())
	}
	return s, nil
}

// anyReaches is content with one region, since the others can be cut off.
func anyReaches(asOf map[string]*timestamppb.Timestamp, at time.Time) bool {
	for _, reached := range asOf {
		if reached.AsTime().After(at) {
			return true
		}
	}
	return false
}
