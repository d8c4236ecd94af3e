package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// AnyPort is a loopback address whose port the system picks.
const AnyPort = "127.0.0.1:0"

var (
	banner      = regexp.MustCompile(`(?s)Waypost is ready\..*Operations +\S+.*\n`)
	listenerRow = regexp.MustCompile(`(?m)^ +(Short links|API|Operations) +(\S+)`)
	printedKey  = regexp.MustCompile(`export WAYPOST_KEY=(\S+)\n`)
)

// Options says how a system differs from the defaults.
type Options struct {
	Args       []string // further flags of serve
	Env        []string
	CPUs       []int
	OwnSession bool   // as in Command
	AdminKey   string // if empty, the one that the first start prints
	// StartWithin gives a large system longer to get ready.
	StartWithin time.Duration
	// The caller drops the Stores that it gives. If nil, the system uses SQLite, or under the
	// build tag "servers" a new keyspace and database that Close drops.
	Stores *Stores
}

// System is a running Waypost with a data folder of its own. Its addresses
// change with each start, and Start must not overlap with other calls.
type System struct {
	Options                    Options // a change applies from the next Start
	DataDir, AdminKey          string
	VisitorURL, APIURL, OpsURL string   // empty for a role that it lacks
	Process                    *Process // the latest

	program   *Program
	runs      []*Process
	killed    bool
	ownStores Stores
}

// Serve starts a system on a new data folder and returns once it is ready.
func (p *Program) Serve(options Options) (*System, error) {
	dir, err := os.MkdirTemp(p.dir, "system-")
	if err != nil {
		return nil, fmt.Errorf("make a data folder: %w", err)
	}
	s := &System{Options: options, DataDir: filepath.Join(dir, "data"), AdminKey: options.AdminKey, program: p}
	if options.Stores == nil {
		s.ownStores, err = defaultStores()
		if err != nil {
			return nil, err
		}
		s.Options.Stores = &s.ownStores
	}
	if err := s.Start(); err != nil {
		return nil, errors.Join(err, s.ownStores.Drop())
	}
	return s, nil
}

// ServeCommand describes a server on free ports. Later flags override earlier ones.
func (p *Program) ServeCommand(dataDir string, args ...string) Command {
	return p.Command(slices.Concat([]string{
		"serve", "--data", dataDir, "--listen", AnyPort, "--api-listen", AnyPort, "--ops-listen", AnyPort,
	}, args)...)
}

// Start starts a stopped or killed system again, on the same data folder.
func (s *System) Start() error {
	command := s.program.ServeCommand(s.DataDir, append(s.Options.Stores.Args(), s.Options.Args...)...)
	command.Env = slices.Clone(s.Options.Env)
	command.CPUs = s.Options.CPUs
	command.OwnSession = s.Options.OwnSession
	if s.Options.AdminKey != "" {
		command.Env = append(command.Env, "WAYPOST_ADMIN_KEY="+s.Options.AdminKey)
	}
	process, err := command.Start()
	if err != nil {
		return err
	}
	s.Process = process
	s.runs = append(s.runs, process)
	s.killed = false
	if err := s.readBanner(); err != nil {
		process.Kill()
		return err
	}
	return nil
}

func (s *System) readBanner() error {
	printed, err := s.Process.awaitOutputWithin(max(patience, s.Options.StartWithin), banner)
	if err != nil {
		return err
	}
	addresses := map[string]string{}
	for _, row := range listenerRow.FindAllStringSubmatch(printed[0], -1) {
		listener, url := row[1], row[2]
		if !strings.HasPrefix(url, "http://127.0.0.1:") {
			return fmt.Errorf("the server printed %s, which is not one of its loopback listeners", url)
		}
		addresses[listener] = url
	}
	s.VisitorURL = addresses["Short links"]
	s.APIURL = addresses["API"]
	s.OpsURL = addresses["Operations"]
	if s.AdminKey == "" {
		key, err := s.Process.AwaitOutput(printedKey)
		if err != nil {
			return err
		}
		s.AdminKey = key[1]
	}
	return nil
}

// Stop sends SIGTERM. It reports an unclean exit or a data race.
func (s *System) Stop() error { return s.Process.Stop() }

// Kill is kill -9. It reports a data race found before that.
func (s *System) Kill() error {
	s.killed = true
	s.Process.Kill()
	return s.Process.Wait(patience)
}

// Restart is Stop, then Start.
func (s *System) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Start()
}

// Close stops the system and deletes its data.
func (s *System) Close() error {
	return errors.Join(s.Stop(), os.RemoveAll(filepath.Dir(s.DataDir)), s.ownStores.Drop())
}

// Command describes an operator's command on this system's data folder and stores.
func (s *System) Command(args ...string) Command {
	return s.program.Command(slices.Concat(args, []string{"--data", s.DataDir}, s.Options.Stores.Args())...)
}

// Logs is what all runs so far have logged.
func (s *System) Logs() string {
	var logs strings.Builder
	for _, run := range s.runs {
		logs.WriteString(run.Stderr())
	}
	return logs.String()
}

// Client returns an API client, good until the next Start.
func (s *System) Client(key string) *client.Client { return client.New(s.APIURL, key) }

// Admin is the Client of the first admin key.
func (s *System) Admin() *client.Client { return s.Client(s.AdminKey) }

// NewOwner adds an owner, and returns a write key of theirs named "main".
func (s *System) NewOwner(ctx context.Context, name string) (*api.CreatedKey, error) {
	if _, err := s.Admin().CreateOwner(ctx, name); err != nil {
		return nil, fmt.Errorf("create owner %s: %w", name, err)
	}
	key, err := s.Admin().CreateKey(ctx, api.NewKey{Name: "main", Scope: "write", Owner: name})
	if err != nil {
		return nil, fmt.Errorf("create a key for %s: %w", name, err)
	}
	return key, nil
}

// CLI describes a client command that talks to this system.
func (s *System) CLI(key string, args ...string) Command {
	command := s.program.Command(slices.Concat(args, []string{"--server", s.APIURL})...)
	if key != "" {
		command.Env = []string{"WAYPOST_KEY=" + key}
	}
	return command
}
