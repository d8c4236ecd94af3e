package rpc

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	hostedTimeout = 5 * time.Second
	// remoteTimeout keeps the refusal of a region that is cut off within two seconds.
	remoteTimeout = 1800 * time.Millisecond
)

// Itself is the actor of the commands that no person sends.
func Itself() *pb.Actor { return access.System().Actor() }

// Send gives a command its id and deadline, and has an origin's writer decide it.
func Send(ctx context.Context, origin *mesh.Origin, command *pb.Command) (*pb.CommandResult, error) {
	deadline := time.Now().Add(remoteTimeout)
	if origin.Hosted {
		deadline = time.Now().Add(hostedTimeout)
	}
	command.Id = rand.Text()
	command.Deadline = timestamppb.New(deadline)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	result := new(pb.CommandResult)
	return result, Call(ctx, origin.Conn, Commands, command, result)
}
