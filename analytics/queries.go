package analytics

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/rpc"
	pb "waypost/proto"
)

const (
	// A long series of a busy link holds some 25 MB of sketches.
	concurrentStats = 4
	// Lists spend most of their time waiting for the caller's own changes.
	concurrentLists = 32
)

func (a *Analytics) listen() ([]*rpc.Server, error) {
	conn, logger := a.config.Mesh.Local.Conn, a.config.Logger
	stats, err := rpc.Listen(conn, rpc.Stats, concurrentStats, logger, measured(a.metrics, "stats", whileUp(&a.health, a.stats)))
	if err != nil {
		return nil, err
	}
	lists, err := rpc.Listen(conn, rpc.List, concurrentLists, logger, measured(a.metrics, "list", whileUp(&a.health, a.catalogue.List)))
	return []*rpc.Server{stats, lists}, err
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
