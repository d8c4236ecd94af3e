package natsd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

const (
	// drainFor lets the server answer the requests that it has already read.
	drainFor = 20 * time.Millisecond
	// apiTimeout bounds the questions to JetStream around a rewrite.
	apiTimeout = 2 * time.Second
	// spareBytes stay free for the logs while their new blocks are staged.
	spareBytes = 256 << 20
	// prepareTries allows for a block that is read while it is being written.
	prepareTries = 3
)

// serveRewrites answers eventlog.Remove for every origin.
func (s *Server) serveRewrites() error {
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
		err = eventlog.ServeRewrites(conn, mesh.Domain(s.config.Topology.Local), func(log eventlog.Log, sequences []uint64) error {
			err := s.rewrite(js, mesh.Account(origin.ID), log, sequences)
			if err != nil {
				s.config.Logger.Warn("could not rewrite a log, so its events are erased one by one", "log", log, "error", err)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// rewrite takes messages, given in ascending order, out of a log's files. It writes the new blocks while
// the server runs. Then it closes the account's streams for as long as the log takes to be read again.
func (s *Server) rewrite(js jetstream.JetStream, accountName string, log eventlog.Log, sequences []uint64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, string(log))
	if err != nil {
		return err
	}
	account, err := s.nats.Load().LookupAccount(accountName)
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	if !hasRoom(s.config.Dir, state.Bytes+spareBytes) {
		return errors.New("the disk has no room for a second copy of the log")
	}
	blocks := blockRewrite{
		dir: filepath.Join(s.config.Dir, "jetstream", accountName, "streams", string(log), "msgs"), staging: s.stagingDir(),
		drops: func(sequence uint64) bool {
			_, listed := slices.BinarySearch(sequences, sequence)
			// Only the index remembers which messages have expired.
			return listed || sequence < state.FirstSeq
		},
	}
	defer func() { _ = os.RemoveAll(blocks.staging) }()
	for range prepareTries {
		err = blocks.prepare()
		if err == nil {
			break
		}
	}
	if err != nil {
		return err
	}

	// Clients wait instead of being told that the streams do not exist.
	s.held.Lock()
	defer s.held.Unlock()
	began := time.Now()
	time.Sleep(drainFor)
	endReaders(js)
	if err := account.DisableJetStream(); err != nil {
		return err
	}
	err = blocks.commit()
	if reopenErr := reopenStreams(account, js); reopenErr != nil {
		signal(s.writeFailed) // It restarts the server.
		return fmt.Errorf("reopen the logs: %w", reopenErr)
	}
	s.config.Logger.Info("rewrote a log for an erasure", "log", log, "messages", len(sequences), "paused", time.Since(began))
	return err
}

// reopenStreams checks each log, since the server only warns of a stream that it cannot open.
func reopenStreams(account *server.Account, js jetstream.JetStream) error {
	if err := account.EnableJetStream(nil, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	for _, log := range eventlog.Logs {
		if _, err := js.Stream(ctx, string(log)); err != nil {
			return err
		}
	}
	return nil
}

// endReaders deletes the consumers that closing their stream would lose. Their readers then make new ones
// at once, rather than after missing some heartbeats.
func endReaders(js jetstream.JetStream) {
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	for _, log := range eventlog.Logs {
		stream, err := js.Stream(ctx, string(log))
		if err != nil {
			continue
		}
		for consumer := range stream.ListConsumers(ctx).Info() {
			if consumer.Config.MemoryStorage {
				_ = stream.DeleteConsumer(ctx, consumer.Name)
			}
		}
	}
}

func (s *Server) stagingDir() string { return filepath.Join(s.config.Dir, "rewriting") }

// finishRemovals cleans up after a crash, before the server starts. JetStream records a secure delete
// before it overwrites the message, so one that was cut short is the last record of its log.
func (s *Server) finishRemovals() error {
	if err := os.RemoveAll(s.stagingDir()); err != nil {
		return err
	}
	for _, log := range []eventlog.Log{eventlog.Links, eventlog.Clicks} {
		dirs, err := fs.Glob(os.DirFS(s.config.Dir), "jetstream/*/streams/"+string(log)+"/msgs")
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			if err := s.finishRemoval(filepath.Join(s.config.Dir, dir)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Server) finishRemoval(dir string) error {
	halfWritten, err := fs.Glob(os.DirFS(dir), "*.blk.tmp")
	for _, name := range halfWritten {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	if err != nil {
		return err
	}
	last, err := lastRecord(dir)
	if err != nil || last&deletionBit == 0 {
		return err
	}
	defer func() { _ = os.RemoveAll(s.stagingDir()) }()
	blocks := blockRewrite{dir: dir, staging: s.stagingDir(), drops: func(sequence uint64) bool { return sequence == last&^deletionBit }}
	return blocks.commit()
}

// unheld connects past the hold that a rewrite puts on clients.
type unheld struct{ server *Server }

func (u unheld) InProcessConn() (net.Conn, error) { return u.server.nats.Load().InProcessConn() }

// heldConn is a client's connection, which sends nothing while a lock is held.
type heldConn struct {
	net.Conn
	held *sync.RWMutex
}

func (c heldConn) Write(data []byte) (int, error) {
	// The lock is not kept during the write, or a stalled one would block every client.
	c.held.RLock()
	conn := c.Conn
	c.held.RUnlock()
	return conn.Write(data)
}
