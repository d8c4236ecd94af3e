package natsd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/atomicfile"
	"waypost/internal/base/giveway"
	"waypost/internal/logs/eventlog"
)

// givesWayFor leaves a blanking time to finish before its caller gives up.
const givesWayFor = 2 * time.Minute

// blanking deletes messages and overwrites their records where they lie, while the server runs. JetStream's
// own secure delete leaves the same kind of record, but writes the whole block again for each.
//
// It is saved to a file until it is done: a deleted message is no longer found by a later erasure, and the
// server would cut a block short at a record that a crash has left half overwritten.
type blanking struct {
	Account string
	Log     eventlog.Log
	// Sequences ascend.
	Sequences []uint64
}

// blankingFile lies in the log's own folder, so that it goes when the log is replaced. In the new log
// the same sequences can be other messages.
func (s *Server) blankingFile(account string, log eventlog.Log) string {
	return filepath.Join(filepath.Dir(s.blocksDir(account, log)), "blanking.json")
}

// checkNotReplaced fails if the log has been replaced since the blanking began.
func (s *Server) checkNotReplaced(b blanking) error {
	if _, err := os.Stat(s.blankingFile(b.Account, b.Log)); err != nil {
		return fmt.Errorf("the log may have been replaced: %w", err)
	}
	return nil
}

func (s *Server) blank(stream jetstream.Stream, b blanking) error {
	saved, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(s.blankingFile(b.Account, b.Log), saved); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), givesWayFor)
	defer cancel()
	var loop giveway.Loop
	for _, sequence := range b.Sequences {
		if err := s.checkNotReplaced(b); err != nil {
			return err
		}
		if err := deleteMessage(stream, sequence); err != nil {
			return err
		}
		loop.Step(ctx)
	}
	return s.overwrite(ctx, b)
}

// deleteMessage succeeds for a message that is gone already.
func deleteMessage(stream jetstream.Stream, sequence uint64) error {
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	return eventlog.UnlessGone(ctx, stream, sequence, stream.DeleteMsg(ctx, sequence))
}

// unfinishedBlanking is nil if the log has none.
func (s *Server) unfinishedBlanking(account string, log eventlog.Log) (*blanking, error) {
	saved, err := os.ReadFile(s.blankingFile(account, log))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	b := new(blanking)
	return b, json.Unmarshal(saved, b)
}

// overwriteAfterCrash finishes a log's blanking before the server starts.
func (s *Server) overwriteAfterCrash(account string, log eventlog.Log) error {
	b, err := s.unfinishedBlanking(account, log)
	if b == nil || err != nil {
		return err
	}
	// The index can still list messages whose delete did not happen.
	if err := removeIndex(s.blocksDir(b.Account, b.Log)); err != nil {
		return err
	}
	return s.overwrite(context.Background(), *b)
}

// overwrite gives way until ctx ends, and then goes on without pauses.
func (s *Server) overwrite(ctx context.Context, b blanking) error {
	dir := s.blocksDir(b.Account, b.Log)
	names, err := blockNames(dir)
	if err != nil {
		return err
	}
	var content bytes.Buffer // Reused for each block.
	for _, name := range names {
		began := time.Now()
		if err := s.checkNotReplaced(b); err != nil {
			return err
		}
		// The server removes a block once all its messages are deleted.
		if err := b.overwriteIn(dir, name, &content); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("block %s: %w", name, err)
		}
		giveway.After(ctx, began)
	}
	return os.Remove(s.blankingFile(b.Account, b.Log))
}

// overwriteIn reads and writes through one descriptor. If the server compacts the block meanwhile,
// it does so into a new file, and leaves deleted messages out.
func (b blanking) overwriteIn(dir, name string, content *bytes.Buffer) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	content.Reset()
	if _, err := content.ReadFrom(file); err != nil {
		return err
	}
	key := checksumKey(b.Log, name)
	var offset int64
	written := false
	// A broken record can only be the last, which the server is appending.
	_ = eachRecord(content.Bytes(), func(sequence uint64, record []byte) {
		sequence &^= erasedBit
		if _, listed := slices.BinarySearch(b.Sequences, sequence); listed && err == nil {
			_, err = file.WriteAt(blankRecord(key, sequence, record), offset)
			written = true
		}
		offset += int64(len(record))
	})
	if err != nil || !written {
		return err
	}
	return file.Sync()
}

// blankRecord is an erased message with no subject or content. It keeps the original's time, because the
// server expires a whole block by the time of its last record.
func blankRecord(key []byte, sequence uint64, original []byte) []byte {
	record := make([]byte, len(original))
	binary.LittleEndian.PutUint32(record, uint32(len(original)))
	binary.LittleEndian.PutUint64(record[4:], sequence|erasedBit)
	copy(record[12:20], original[12:20])
	setChecksum(record, key)
	return record
}

func checksumKey(log eventlog.Log, blockName string) []byte {
	key := sha256.Sum256([]byte(string(log) + "-" + strings.TrimSuffix(blockName, ".blk")))
	return key[:]
}

// setChecksum ends a record with the checksum of its sequence, its time and all that follows its header.
func setChecksum(record, key []byte) {
	end := len(record) - recordChecksumBytes
	checksum := highwayhash.Sum64(slices.Concat(record[4:20], record[recordHeaderBytes:end]), key)
	binary.LittleEndian.PutUint64(record[end:], checksum)
}
