package console

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/control"
	"waypost/internal/mesh"
	"waypost/internal/problem"
	"waypost/internal/rpc"
	pb "waypost/proto"
)

const (
	hostedTimeout = 5 * time.Second
	// remoteTimeout keeps the refusal of a region that is cut off within two seconds.
	remoteTimeout  = 1800 * time.Millisecond
	queryTimeout   = 15 * time.Second
	ownWritesDelay = time.Second
)

// send has an origin's writer decide a command, and waits briefly until this process's views show
// the result.
func (c *Console) send(ctx context.Context, origin *mesh.Origin, caller control.Key, command *pb.Command) (*pb.CommandResult, error) {
	deadline := time.Now().Add(remoteTimeout)
	if origin.Hosted {
		deadline = time.Now().Add(hostedTimeout)
	}
	command.Id, command.Deadline, command.Actor = rand.Text(), timestamppb.New(deadline), caller.Actor()
	calling, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	result := new(pb.CommandResult)
	err := rpc.Call(calling, origin.Conn, rpc.Commands, command, result)
	if errors.Is(err, rpc.ErrNoAnswer) {
		return nil, problem.Unavailable("region %s did not answer, so the change may or may not have been made: %s",
			origin.Name, retryAdvice(command))
	} else if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, ownWritesDelay)
	defer cancel()
	// The change is made, so a view that lags is no reason to report a failure.
	_ = c.view.Cursors.Wait(waiting, result.GetPosition())
	_ = c.control.Cursors.Wait(waiting, result.GetPosition())
	return result, nil
}

func retryAdvice(command *pb.Command) string {
	switch command.GetAction().(type) {
	case *pb.Command_CreateLink, *pb.Command_EditLink, *pb.Command_DeleteLink, *pb.Command_RestoreLink:
		if command.GetIdempotencyKey() == "" {
			return "send an Idempotency-Key with each change, since a retry with the same Idempotency-Key is safe"
		}
		return "a retry with the same Idempotency-Key is safe"
	}
	return "look whether it was, then try again"
}

// ask queries this region's analytics.
func (c *Console) ask(ctx context.Context, subject string, query, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := rpc.Call(ctx, c.mesh.Local.Conn, subject, query, answer)
	if errors.Is(err, rpc.ErrNoAnswer) {
		return problem.Unavailable("analytics did not answer in region %s; try again", c.mesh.Local.Name)
	}
	return err
}
