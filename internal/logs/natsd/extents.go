package natsd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"waypost/internal/base/atomicfile"
	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
)

const (
	noteEvery = time.Second
	// inspectPause keeps a complaint that repeats from having the logs read all the time.
	inspectPause = 10 * time.Second
)

// extent is what a stream held when it was last noted. Its blocks cannot show that one of them is
// missing or has lost its end, because an erasure leaves gaps too.
type extent struct {
	// Meta is a copy of the stream's settings file.
	Meta string
	// First and Last are sequences. Messages is how many lay between them, or 0 while some are being removed.
	First, Last, Messages uint64
	// AtStop is true if the server stopped right afterwards.
	AtStop bool
}

// extents has the extent of each stream, by streamFolder.id.
type extents map[string]extent

func (c Config) extentsFile() string { return filepath.Join(c.Dir, "extents") }

// loadExtents gives none for a folder that an older Waypost wrote, or if the file is itself damaged.
func (c Config) loadExtents() (extents, error) {
	noted := extents{}
	text, err := os.ReadFile(c.extentsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return noted, nil
	}
	if err != nil {
		return nil, err
	}
	sum, body, _ := strings.Cut(string(text), "\n")
	if sum != checksumLine([]byte(body)) {
		c.Logger.Warn("a file is damaged, and is made anew from the logs", "file", c.extentsFile())
		return noted, nil
	}
	return noted, json.Unmarshal([]byte(body), &noted)
}

func (c Config) saveExtents(noted extents) error {
	body, err := json.Marshal(noted)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.extentsFile(), append([]byte(checksumLine(body)+"\n"), body...))
}

func checksumLine(body []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(body)) }

// observe gives the running server's extents. A stream that it has closed keeps its earlier one.
func (s *Server) observe(atStop bool) (extents, error) {
	folders, err := s.config.streamFolders(nil)
	if err != nil {
		return nil, err
	}
	// The settings are read first. If a stream is replaced meanwhile, its extent names the old one and is ignored.
	observed, metas := extents{}, map[string]string{}
	for _, folder := range folders {
		if earlier, ok := s.noted[folder.id()]; ok {
			observed[folder.id()] = earlier
		}
		if meta, intact := folder.readMeta(); intact {
			metas[folder.id()] = meta
		}
	}
	report, err := s.nats.Load().Jsz(&server.JSzOptions{Accounts: true, Streams: true})
	if err != nil {
		return nil, err
	}
	for _, account := range report.AccountDetails {
		for _, stream := range account.Streams {
			folder := streamFolder{account: account.Name, log: eventlog.Log(stream.Name)}
			meta, ok := metas[folder.id()]
			if !ok {
				// A file that was damaged meanwhile does not replace its copy.
				continue
			}
			state := stream.State
			if _, err := os.Stat(s.blankingFile(folder.account, folder.log)); err == nil {
				state.Msgs = 0 // A blanking has failed, and the next start takes the rest of its messages.
			}
			observed[folder.id()] = extent{Meta: meta, First: state.FirstSeq, Last: state.LastSeq, Messages: state.Msgs, AtStop: atStop}
		}
	}
	for _, folder := range folders {
		// Leases change all the time, and are not worth a write each second.
		if seen, ok := observed[folder.id()]; ok && !folder.isLog() {
			observed[folder.id()] = extent{Meta: seen.Meta}
		}
	}
	return observed, nil
}

// noteExtents saves the extents, unless a log has lost messages to damage. The caller holds s.changing.
func (s *Server) noteExtents(atStop bool) error {
	observed, err := s.observe(atStop)
	if err != nil || maps.Equal(observed, s.noted) {
		return err
	}
	for id, now := range observed {
		folder, earlier := s.config.folderOf(id), s.noted[id]
		if now.lacksMessagesOf(earlier) {
			if err := folder.checkWhole(earlier); err != nil {
				return err
			}
		}
		// An extent must not outlive a power cut that its messages do not.
		if now.Last > earlier.Last {
			if err := folder.syncLastBlock(); err != nil {
				return err
			}
		}
	}
	if err := s.config.saveExtents(observed); err != nil {
		return err
	}
	s.noted = observed
	return nil
}

// lacksMessagesOf leaves out those that have expired from the head of a stream with limits.
func (e extent) lacksMessagesOf(earlier extent) bool {
	meta := parseMeta(e.Meta)
	if earlier.Messages == 0 || !meta.Created.Equal(parseMeta(earlier.Meta).Created) {
		return false
	}
	if meta.expires() {
		return e.Last < earlier.Last
	}
	return e.Last < earlier.Last || e.Last-e.Messages > earlier.Last-earlier.Messages
}

// expectRemoval must come before messages are taken out of a log, or a crash would make them look lost.
func (s *Server) expectRemoval(account string, log eventlog.Log) error {
	id := streamFolder{account: account, log: log}.id()
	noted := s.noted[id]
	if noted.Messages == 0 {
		return nil
	}
	noted.Messages = 0
	changed := maps.Clone(s.noted)
	changed[id] = noted
	if err := s.config.saveExtents(changed); err != nil {
		return err
	}
	s.noted = changed
	return nil
}

// WatchFiles keeps the extents current until ctx ends. When it finds damage, it has the server started
// again, which repairs the file or refuses it.
func (s *Server) WatchFiles(ctx context.Context) error {
	for retry.Tick(ctx, noteEvery) {
		err := s.checkRunning()
		if errors.Is(err, ErrDamaged) {
			s.config.Logger.Error("closing the logs", "error", err)
			signal(s.writeFailed)
			retry.Pause(ctx, inspectPause)
		} else if err != nil {
			s.config.Logger.Debug("could not note how far the logs reach", "error", err) // The server reports a full disk.
		}
	}
	return nil
}

func (s *Server) checkRunning() error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if !s.nats.Load().Running() {
		return nil
	}
	if len(s.complained) > 0 && time.Since(s.inspected) > inspectPause {
		<-s.complained
		s.inspected = time.Now()
		for id, noted := range s.noted {
			if err := s.config.folderOf(id).checkWhole(noted); err != nil {
				return err
			}
		}
	}
	return s.noteExtents(false)
}
