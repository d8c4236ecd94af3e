package natsd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

const (
	// apiTimeout bounds each question to JetStream during a removal.
	apiTimeout = 2 * time.Second
	// spareBytes stay free for the logs while their new blocks are staged.
	spareBytes = 256 << 20
)

// serveRemovals answers eventlog.Remove for every origin.
func (s *Server) serveRemovals() error {
	for _, origin := range s.config.Topology.Regions {
		conn, err := nats.Connect("", nats.InProcessServer(unheld{s}), Login(s.config.Secret, origin.ID),
			nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
		if err != nil {
			return err
		}
		s.own = append(s.own, conn)
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		err = eventlog.ServeRemovals(conn, mesh.Domain(s.config.Topology.Local), func(log eventlog.Log, sequences []uint64) error {
			return s.remove(js, mesh.Account(origin.ID), log, sequences)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// remove takes messages, given in ascending order, out of a log and its files.
func (s *Server) remove(js jetstream.JetStream, account string, log eventlog.Log, sequences []uint64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.expectRemoval(account, log); err != nil {
		return err
	}
	// Nobody can tell whose events a damaged block holds.
	if err := os.RemoveAll(s.config.keptDir(s.config.streamFolder(account, log))); err != nil {
		return err
	}
	if err := s.repeatFailedBlanking(js, account, log); err != nil || len(sequences) == 0 {
		return err
	}
	stream, err := openStream(js, log)
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	if worthRewriting(state, sequences) && hasRoom(s.config.Dir, state.Bytes+spareBytes) {
		return s.rewrite(js, account, log, state.FirstSeq, sequences)
	}
	return s.blank(stream, blanking{Account: account, Log: log, Sequences: sequences})
}

func (s *Server) repeatFailedBlanking(js jetstream.JetStream, account string, log eventlog.Log) error {
	b, err := s.unfinishedBlanking(account, log)
	if b == nil || err != nil {
		return err
	}
	stream, err := openStream(js, b.Log)
	if err != nil {
		return err
	}
	return s.blank(stream, *b)
}

func openStream(js jetstream.JetStream, log eventlog.Log) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	return js.Stream(ctx, string(log))
}

// worthRewriting weighs a rewrite, which pauses the logs for as long as it takes to read this one, against
// blanking, which pauses nothing and writes two pages for each message.
func worthRewriting(state jetstream.StreamState, sequences []uint64) bool {
	const (
		few          = 2000
		blankedBytes = 8 << 10
		// largeLogBytes would take seconds to read.
		largeLogBytes = 1 << 30
	)
	count := uint64(len(sequences))
	if count <= few || count*blankedBytes <= state.Bytes || state.Bytes > largeLogBytes {
		return false
	}
	// A rewrite cannot take the last message, whose sequence would be used again.
	return slices.Max(sequences) < state.LastSeq
}

func (s *Server) blocksDir(account string, log eventlog.Log) string {
	return s.config.streamFolder(account, log).blocksDir()
}

// finishRemovals cleans up after a crash, before the server starts.
func (s *Server) finishRemovals() error {
	if err := os.RemoveAll(s.stagingDir()); err != nil {
		return err
	}
	for _, origin := range s.config.Topology.Regions {
		account := mesh.Account(origin.ID)
		for _, log := range eventlog.Logs {
			if err := s.overwriteAfterCrash(account, log); err != nil {
				return err
			}
			if err := removeHalfWritten(s.blocksDir(account, log)); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeHalfWritten removes the copies of blocks that the server was writing.
func removeHalfWritten(dir string) error {
	names, err := fs.Glob(os.DirFS(dir), "*.blk.tmp")
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}
