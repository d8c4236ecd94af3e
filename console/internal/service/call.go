package service

import (
	"context"
	"errors"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const ownWritesDelay = time.Second

// send has an origin's writer decide a command.
func (s *Service) send(ctx context.Context, origin *mesh.Origin, who access.Principal, command *pb.Command) (*pb.CommandResult, error) {
	if origin == nil {
		return nil, problem.Unavailable("this server does not know the region that decides this")
	}
	command.Actor = who.Actor()
	result, err := rpc.Send(ctx, origin, command)
	if errors.Is(err, rpc.ErrNoAnswer) {
		return nil, problem.Unavailable("region %s did not answer, so the change may or may not have been made: %s",
			origin.Name, retryAdvice(command))
	}
	return result, err
}

// sendAndWait is send, and then waits briefly until this process's views show the result.
func (s *Service) sendAndWait(ctx context.Context, origin *mesh.Origin, who access.Principal, command *pb.Command) (*pb.CommandResult, error) {
	result, err := s.send(ctx, origin, who, command)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, ownWritesDelay)
	defer cancel()
	// The change is made, so a view that lags is no reason to report a failure.
	_ = s.view.Cursors.Wait(waiting, result.GetPosition())
	_ = s.control.Cursors.Wait(waiting, result.GetPosition())
	return result, nil
}

// sendHere has this region decide a control command, so that it works while the region is cut off.
func (s *Service) sendHere(ctx context.Context, who access.Principal, command *pb.Command) error {
	_, err := s.sendAndWait(ctx, s.mesh.Local, who, command)
	return err
}

func retryAdvice(command *pb.Command) string {
	switch command.GetAction().(type) {
	case *pb.Command_CreateLink, *pb.Command_EditLink, *pb.Command_DeleteLink, *pb.Command_RestoreLink:
		if command.GetIdempotencyKey() == "" {
			return "send an Idempotency-Key with each change, since a retry with the same Idempotency-Key is safe"
		}
		return "a retry with the same Idempotency-Key is safe"
	case *pb.Command_HandOverLink:
		return "a retry is safe"
	}
	return "look whether it was, then try again"
}

// reachableRegions are those worth asking now. missing names the others that are not retired.
func (s *Service) reachableRegions() (reachable []*mesh.Origin, missing []string) {
	for _, origin := range s.mesh.Origins {
		switch {
		case origin.Retired():
		case origin.Hosted || s.view.Cursors.Of(origin.ID).Reachable():
			reachable = append(reachable, origin)
		default:
			missing = append(missing, origin.Name)
		}
	}
	return reachable, missing
}
