package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/control"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/rig"
	pb "waypost/proto"
)

const (
	seedBatch = 2000
	// idsPerMilli is the difference between Snowflake ids that are a millisecond apart and otherwise equal.
	idsPerMilli = 1 << 22
)

// seededCluster is a cluster whose links are written straight into its link log, as a writer would.
type seededCluster struct {
	*rig.Cluster
	mesh   *mesh.Mesh
	codec  snowflake.Codec
	seeded int
}

// newCluster starts a NATS node with empty logs, and no Waypost process yet.
func (s *session) newCluster(ctx context.Context, options rig.NATSOptions, stores rig.Stores) (*seededCluster, error) {
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	server, err := program.StartNATS(options)
	if err != nil {
		return nil, err
	}
	cluster, err := program.NewCluster(server, stores)
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	m, err := mesh.Connect(mesh.Alone(), 1, func(_ mesh.Region, options ...nats.Option) (*nats.Conn, error) {
		return server.Connect(options...)
	}, slog.Default())
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	c := &seededCluster{Cluster: cluster, mesh: m, codec: snowflake.NewCodec(cluster.Secret.Key(secret.Codes))}
	if err := eventlog.Ensure(ctx, m, cluster.Secret.Fingerprint()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close stops the processes and NATS, and drops the stores.
func (c *seededCluster) Close() error {
	c.mesh.Close()
	return errors.Join(c.Cluster.Close(), c.NATS.Close(), c.Stores.Drop())
}

func seedID(i int) snowflake.ID { return snowflake.ID(i+1) * idsPerMilli }

// code returns the code of link number i.
func (c *seededCluster) code(i int) string { return c.codec.Encode(seedID(i)) }

// codes lists the code of every link so far.
func (c *seededCluster) codes() (codes []string) {
	for i := range c.seeded {
		codes = append(codes, c.code(i))
	}
	return codes
}

func (c *seededCluster) event(i int) *pb.LinkEvent {
	at := timestamppb.New(seedID(i).Time())
	return &pb.LinkEvent{
		MinReader: 1, Id: fmt.Sprintf("%022d", i), Key: &pb.LinkKey{Code: c.code(i)}, Epoch: 1, Version: 1,
		Change: pb.Change_CHANGE_CREATED, CodeKind: pb.CodeKind_CODE_KIND_MINTED, At: at, ClaimedAt: at, CreatedAt: at,
		Owner: control.FirstOwner, Actor: &pb.Actor{Owner: control.FirstOwner, KeyId: "0123456789ab", KeyName: "seed", Admin: true},
		Settings: &pb.LinkSettings{LongUrl: fmt.Sprint(destination, "&item=", i), Title: fmt.Sprint("Spring sale, item ", i)},
	}
}

// fill adds links until there are this many.
func (c *seededCluster) fill(ctx context.Context, links int) error {
	progress("  seeding the log up to %s links", grouped(links))
	for c.seeded < links {
		var sent []jetstream.PubAckFuture
		for ; c.seeded < links && len(sent) < seedBatch; c.seeded++ {
			event := c.event(c.seeded)
			data, err := proto.Marshal(event)
			if err != nil {
				return err
			}
			ack, err := c.mesh.Local.Home.PublishAsync(fmt.Sprint("links.", eventlog.StripeOf(event.GetId())), data)
			if err != nil {
				return fmt.Errorf("seed the log: %w", err)
			}
			sent = append(sent, ack)
		}
		if err := awaitAcks(ctx, sent); err != nil {
			return fmt.Errorf("seed the log: %w", err)
		}
	}
	return nil
}

func awaitAcks(ctx context.Context, sent []jetstream.PubAckFuture) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, ack := range sent {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
