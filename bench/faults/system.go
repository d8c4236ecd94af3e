package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/bench/lab"
	"waypost/deploy/local/servers"
	"waypost/internal/app/client"
	"waypost/internal/testing/rig"
)

// delay applies between regions, in each direction.
const delay = 20 * time.Millisecond

// process describes one of eu's.
type process struct {
	name, roles string
	storeFlags  []string
}

// system is three regions, or two in a run on clusters. The first, eu, is the home of aliases, and has separate roles on an external NATS.
type system struct {
	program *rig.Program
	world   *rig.World
	regions []*region
	// These are by target.
	members map[string]*member
	servers map[string]*servers.Server
	nats    map[string]*rig.NATSNode
	disks   map[string]*disk
	// These are set in a run on clusters.
	hosts  *hosts
	relays *lab.Network
	ring   []*servers.Server

	dir string
	// earlierLogs has the output of servers that have been killed.
	earlierLogs map[string]string
}

// region is what a client knows of one. Its addresses outlast restarts.
type region struct {
	*rig.Region
	entrances []*entrance
	// storeFlags has, for each set of stores, the flags that name those which are not in the region's data folder.
	storeFlags [][]string
}

// entrance is an edge and a console, through which some of a region's clients come in.
type entrance struct {
	region        string
	edge, console *member
	api           *client.Client
}

// member is a Waypost process.
type member struct {
	*rig.System
	name                       string
	visitorURL, apiURL, opsURL string
}

func newMember(name string, args []string) (m *member, flags []string, err error) {
	m = &member{name: name}
	// The budgets for reads are raised, since the last step reads every link's history.
	flags = slices.Concat(args, []string{"--miss-rate", "0", "--cache-size", "1MiB", "--read-time", "8s", "--reads-at-once", "3"})
	flags = append(flags, "--outbound-allow", "loopback")
	for flag, url := range map[string]*string{"--listen": &m.visitorURL, "--api-listen": &m.apiURL, "--ops-listen": &m.opsURL} {
		address, err := rig.FreeAddress()
		if err != nil {
			return nil, nil, err
		}
		*url = "http://" + address.String()
		flags = append(flags, flag, address.String())
	}
	return m, flags, nil
}

// start leaves the system for the caller to close, also after a failure.
func (s *system) start(ctx context.Context, p profile, dealt []fault) (err error) {
	s.members = map[string]*member{}
	s.servers = map[string]*servers.Server{}
	s.nats = map[string]*rig.NATSNode{}
	s.disks = map[string]*disk{}
	s.earlierLogs = map[string]string{}
	s.program, err = rig.Build(rig.SteppedClock)
	if err != nil {
		return err
	}
	s.world, err = s.program.NewWorld(delay)
	if err != nil {
		return err
	}
	s.dir = filepath.Dir(s.world.File)
	names, natsTargets := []string{"eu", "us", "ap"}, []string{natsServer}
	if p.clusters {
		names, natsTargets = names[:2], numbered(natsServer)
	}
	for _, name := range names {
		nodes := 1
		if name == "eu" {
			nodes = len(natsTargets)
		}
		r, err := s.world.NewRegion(name, nodes)
		if err != nil {
			return err
		}
		// The other regions stay on SQLite, so that the checks compare both kinds of store, and a full disk hits SQLite.
		r.Options.Stores = new(rig.Stores)
		// Each Cassandra node has a session of its own, and one that starts would crowd out processes that share one.
		r.Options.OwnSession = p.clusters
		s.regions = append(s.regions, &region{Region: r})
	}
	if err := s.mountDisks(dealt); err != nil {
		return err
	}
	startStores := s.useEmbeddedStores
	if p.clusters {
		startStores = s.startClusters
	} else if p.servers {
		startStores = s.startServers
	}
	processes, err := startStores(ctx)
	if err != nil {
		return err
	}
	if err := s.world.Form(); err != nil {
		return err
	}
	if err := s.startNATS(natsTargets); err != nil {
		return err
	}
	for _, d := range s.disks {
		if err := d.sync(); err != nil {
			return err
		}
	}
	return s.startMembers(processes)
}

func (s *system) startNATS(targets []string) error {
	eu := s.regions[0]
	if err := eu.StartNATS(); err != nil {
		return err
	}
	for i, target := range targets {
		s.nats[target] = eu.NATS.Nodes[i]
	}
	return nil
}

// mountDisks gives a disk of its own to each target that needs one.
func (s *system) mountDisks(dealt []fault) error {
	folders := map[string]string{
		natsServer: filepath.Dir(s.regions[0].DataDir), // eu's folder holds only its NATS.
		cassandra:  filepath.Join(s.dir, cassandra),
		clickhouse: filepath.Join(s.dir, clickhouse),
	}
	for _, r := range s.regions[1:] {
		folders[r.Name] = filepath.Dir(r.DataDir)
	}
	for _, f := range dealt {
		if !f.needsDisk() || s.disks[f.target] != nil {
			continue
		}
		mounted, err := mountFor(f.target, folders[f.target], dealt)
		if err != nil {
			return err
		}
		s.disks[f.target] = mounted
	}
	return nil
}

// mountFor gives a target the kind of disk that its faults need.
func mountFor(target, dir string, dealt []fault) (*disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	switch {
	case target == cassandra || target == clickhouse:
		return mountImage(dir, storeDiskBytes)
	case slices.Contains(dealt, fault{cutPower, target}):
		return mountImage(dir, diskBytes)
	}
	return mountDisk(dir)
}

// singleProcesses has one process for each role, and a second writer. That one is never a target: it
// competes with the first for stripes and worker ids.
func singleProcesses(storeFlags []string) []process {
	processes := []process{{name: "writer-2", roles: "writer", storeFlags: storeFlags}}
	for _, role := range roles {
		processes = append(processes, process{name: role, roles: role, storeFlags: storeFlags})
	}
	return processes
}

func (s *system) useEmbeddedStores(context.Context) ([]process, error) {
	links := []string{"--links-file", filepath.Join(s.dir, "links.db")}
	stats := []string{"--stats-file", filepath.Join(s.dir, "stats.db")}
	s.regions[0].storeFlags = [][]string{slices.Concat(links, stats)}
	processes := singleProcesses(nil)
	for i, p := range processes {
		switch p.roles {
		case "projector":
			processes[i].storeFlags = links
		case "analytics":
			processes[i].storeFlags = stats
		default:
			processes[i].roles += ",projector" // Processes cannot share a SQLite link store.
		}
	}
	return processes, nil
}

func (s *system) startServers(ctx context.Context) ([]process, error) {
	stats, err := servers.ClickHouse(ctx, filepath.Join(s.dir, clickhouse))
	if err != nil {
		return nil, err
	}
	s.servers[clickhouse] = stats
	links, err := servers.Cassandra(ctx, filepath.Join(s.dir, cassandra))
	if err != nil {
		return nil, err
	}
	s.servers[cassandra] = links
	flags := rig.Stores{Cassandra: links.URL, ClickHouse: stats.URL, Name: "eu"}.Args()
	s.regions[0].storeFlags = [][]string{flags}
	return singleProcesses(flags), nil
}

// startMembers starts all at once, since a new region waits for the others.
func (s *system) startMembers(processes []process) error {
	var starting errgroup.Group
	eu := s.regions[0]
	byRole := map[string][]*member{}
	for _, p := range processes {
		options := eu.Options
		m, flags, err := newMember(p.name, slices.Concat(options.Args, p.storeFlags, []string{"--roles", p.roles}))
		if err != nil {
			return errors.Join(err, starting.Wait())
		}
		s.members[p.name] = m
		byRole[kindOf(p.name)] = append(byRole[kindOf(p.name)], m)
		options.Args = flags
		options.Env = []string{"FAULTS_CLOCK_FILE=" + s.clockFile(p.name)}
		starting.Go(func() (err error) {
			m.System, err = s.program.Serve(options)
			return err
		})
	}
	for i, edge := range byRole["edge"] {
		eu.addEntrance(edge, byRole["console"][i])
	}
	eu.APIURL = eu.entrances[0].console.apiURL
	for _, r := range s.regions[1:] {
		m, flags, err := newMember(r.Name, r.Options.Args)
		if err != nil {
			return errors.Join(err, starting.Wait())
		}
		s.members[r.Name] = m
		m.System = r.System
		r.Options.Args = flags
		r.storeFlags = [][]string{nil}
		r.addEntrance(m, m)
		starting.Go(r.Start)
	}
	return starting.Wait()
}

func (r *region) addEntrance(edge, console *member) {
	r.entrances = append(r.entrances, &entrance{region: r.Name, edge: edge, console: console, api: client.New(console.apiURL, r.AdminKey)})
}

// entrances lists those of every region.
func (s *system) entrances() (all []*entrance) {
	for _, r := range s.regions {
		all = append(all, r.entrances...)
	}
	return all
}

func (s *system) clockFile(target string) string { return filepath.Join(s.dir, target+".clock") }

// processes has the latest process of each target that has been started.
func (s *system) processes() map[string]*rig.Process {
	all := map[string]*rig.Process{}
	for name, m := range s.members {
		if m.System != nil {
			all[name] = m.Process
		}
	}
	for name, server := range s.servers {
		all[name] = server.Process
	}
	for name, node := range s.nats {
		all[name] = node.Process
	}
	maps.DeleteFunc(all, func(_ string, p *rig.Process) bool { return p == nil })
	return all
}

// running is nil unless a process has ended by itself.
func (s *system) running() (err error) {
	for name, process := range s.processes() {
		if !process.Running() {
			err = errors.Join(err, fmt.Errorf("%s ended by itself, with exit code %d", name, process.ExitCode()))
		}
	}
	return err
}

func (s *system) saveLogs(dir string) (err error) {
	for name, process := range s.processes() {
		text := s.earlierLogs[name] + process.Output()
		if m := s.members[name]; m != nil {
			text = m.Logs()
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".log"), []byte(text), 0o600))
	}
	return err
}

// close kills everything and deletes all data.
func (s *system) close() (err error) {
	var killing sync.WaitGroup
	for _, process := range s.processes() {
		killing.Go(process.Kill)
	}
	killing.Wait()
	if s.world != nil {
		s.world.Network.Close()
	}
	if s.relays != nil {
		s.relays.Close()
	}
	if s.hosts != nil {
		s.hosts.close()
	}
	for _, d := range s.disks {
		err = errors.Join(err, d.unmount())
	}
	if s.program != nil {
		err = errors.Join(err, s.program.Remove())
	}
	return err
}
