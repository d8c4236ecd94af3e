package service

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
)

const queryTimeout = 15 * time.Second

type readBudget struct{}

func newReadBudget(*budget.Budgets) *readBudget { return &readBudget{} }

// ask queries this region's analytics, or for a dry run one of its edges.
func (s *Service) ask(ctx context.Context, subject string, query, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := rpc.Call(ctx, s.mesh.Local.Conn, subject, query, answer)
	switch {
	case !errors.Is(err, rpc.ErrNoAnswer):
		return err
	case subject == rpc.Route:
		return problem.Unavailable("no edge answered in region %s; try again", s.mesh.Local.Name)
	}
	return problem.Unavailable("analytics did not answer in region %s; try again", s.mesh.Local.Name)
}
