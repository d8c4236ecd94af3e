package controlview

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	snapshotFormat = 1
	// A chunk ends with the event that brings it to chunkBytes.
	chunkBytes = 256 << 10
)

// errUnusable marks a snapshot that no retry will make readable.
var errUnusable = errors.New("the control snapshot cannot be used")

// snapshot is the control logs up to a place in each, without the events that the state no longer needs.
// The zero value stands for the logs' start.
type snapshot struct {
	manifest
	// chunks hold encoded events, each after its length as a varint.
	chunks [][]byte
	// erasedPeople is how many erasures of people it includes. Only a new snapshot knows.
	erasedPeople int
}

// manifest describes a snapshot. It is stored as JSON, after its MAC.
type manifest struct {
	Format int
	// MinReader is the highest of all the events up to Places, kept or not.
	MinReader uint32
	Places    map[uint32]eventlog.Place
	Events    int
	// Name begins the keys of the chunks, and Checksums has each chunk's.
	Name      string
	Checksums []uint64
}

func (s *snapshot) add(event []byte) {
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) >= chunkBytes {
		s.chunks = append(s.chunks, nil)
	}
	last := len(s.chunks) - 1
	s.chunks[last] = protowire.AppendBytes(s.chunks[last], event)
	s.Events++
}

func decodeChunk(chunk []byte) (events []*pb.ControlEvent, err error) {
	for len(chunk) > 0 {
		data, size := protowire.ConsumeBytes(chunk)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		event, err := decode(eventlog.Message{Data: data})
		if err != nil {
			return nil, err
		}
		events = append(events, event)
		chunk = chunk[size:]
	}
	return events, nil
}

// each visits the events in order, a chunk's at a time. It decodes the next chunk meanwhile.
func (s *snapshot) each(ctx context.Context, visit func([]*pb.ControlEvent)) error {
	decoded := make(chan []*pb.ControlEvent, 2)
	var failure error // Set before decoded is closed.
	go func() {
		defer close(decoded)
		for _, chunk := range s.chunks {
			events, err := decodeChunk(chunk)
			failure = errors.Join(err, ctx.Err())
			if failure != nil {
				return
			}
			decoded <- events
		}
	}()
	for events := range decoded {
		visit(events)
	}
	return failure
}

func (m manifest) seal(key [32]byte) ([]byte, error) {
	text, err := json.Marshal(m)
	mac := secret.MAC(key, string(text))
	return append(mac[:], text...), err
}

func unsealManifest(key [32]byte, sealed []byte) (m manifest, err error) {
	split := min(len(key), len(sealed))
	text := sealed[split:]
	mac := secret.MAC(key, string(text))
	if !hmac.Equal(mac[:], sealed[:split]) {
		return m, fmt.Errorf("%w: it is damaged, or another system's", errUnusable)
	}
	err = json.Unmarshal(text, &m)
	if err != nil || m.Format != snapshotFormat || m.MinReader > link.ReaderVersion {
		return manifest{}, fmt.Errorf("%w: a newer Waypost made it", errUnusable)
	}
	return m, nil
}

// checkLogs fails unless this region's copies of the logs hold the very events at which the snapshot ends.
func (m manifest) checkLogs(ctx context.Context, regions *mesh.Mesh) error {
	for id, place := range m.Places {
		origin := regions.Origin(id)
		if origin == nil {
			return fmt.Errorf("%w: it includes region %d, which is not known here", errUnusable, id)
		}
		message, err := eventlog.Get(ctx, origin, eventlog.Control, place.Sequence)
		if err != nil {
			return err
		}
		if message == nil || message.Place() != place {
			return fmt.Errorf("%w: %s's control log lacks its event %d, as after a restore", errUnusable, origin.Name, place.Sequence)
		}
	}
	return nil
}
