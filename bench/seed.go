package main

import (
	"context"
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
	// idsPerMilli steps a Snowflake id's time, and leaves its region and worker at 0.
	idsPerMilli = 1 << 22
)

// seeder writes the events of new links straight into a cluster's link log, as a writer would.
type seeder struct {
	mesh   *mesh.Mesh
	codec  snowflake.Codec
	seeded int
}

func newSeeder(ctx context.Context, cluster *rig.Cluster) (*seeder, error) {
	m, err := mesh.Connect(mesh.Alone(), 1, func(_ mesh.Region, options ...nats.Option) (*nats.Conn, error) {
		return cluster.NATS.Connect(options...)
	}, slog.Default())
	if err != nil {
		return nil, err
	}
	if err := eventlog.Ensure(ctx, m, cluster.Secret.Fingerprint()); err != nil {
		m.Close()
		return nil, err
	}
	return &seeder{mesh: m, codec: snowflake.NewCodec(cluster.Secret.Key(secret.Codes))}, nil
}

func (s *seeder) close() { s.mesh.Close() }

func seedID(i int) snowflake.ID { return snowflake.ID(i+1) * idsPerMilli }

// code is that of the i'th link. Like any minted code, it is scrambled.
func (s *seeder) code(i int) string { return s.codec.Encode(seedID(i)) }

func (s *seeder) event(i int) *pb.LinkEvent {
	at := timestamppb.New(seedID(i).Time())
	return &pb.LinkEvent{
		MinReader: 1, Id: fmt.Sprintf("%022d", i), Key: &pb.LinkKey{Code: s.code(i)}, Epoch: 1, Version: 1,
		Change: pb.Change_CHANGE_CREATED, CodeKind: pb.CodeKind_CODE_KIND_MINTED, At: at, ClaimedAt: at, CreatedAt: at,
		Owner: control.FirstOwner, Actor: &pb.Actor{Owner: control.FirstOwner, KeyId: "0123456789ab", KeyName: "seed", Admin: true},
		Settings: &pb.LinkSettings{LongUrl: fmt.Sprint(destination, "&item=", i), Title: fmt.Sprint("Spring sale, item ", i)},
	}
}

// fill adds links until there are this many.
func (s *seeder) fill(ctx context.Context, links int) error {
	progress("  seeding the log up to %s links", grouped(uint64(links)))
	for s.seeded < links {
		var sent []jetstream.PubAckFuture
		for ; s.seeded < links && len(sent) < seedBatch; s.seeded++ {
			event := s.event(s.seeded)
			data, err := proto.Marshal(event)
			if err != nil {
				return err
			}
			ack, err := s.mesh.Local.Home.PublishAsync(fmt.Sprint("links.", eventlog.StripeOf(event.GetId())), data)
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
