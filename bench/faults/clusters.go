package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"waypost/bench/lab"
	"waypost/deploy/local/servers"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// clusterSizes is how many of each server and role eu has in a run on clusters.
var clusterSizes = map[string]int{
	natsServer: 3, cassandra: 3, clickhouse: 2,
	"edge": 2, "writer": 2, "projector": 2, "analytics": 2, "console": 2, "notifier": 2,
}

var (
	roles       = []string{"edge", "writer", "projector", "analytics", "console", "notifier"}
	serverKinds = []string{natsServer, cassandra, clickhouse}
	logs        = []eventlog.Log{eventlog.Links, eventlog.Control, eventlog.Clicks}
)

// numbered names the targets of one kind: NATS-1, NATS-2 and NATS-3.
func numbered(kind string) (targets []string) {
	for i := range clusterSizes[kind] {
		targets = append(targets, fmt.Sprint(kind, "-", i+1))
	}
	return targets
}

// kindOf is a target without its number.
func kindOf(target string) string {
	kind, _, _ := strings.Cut(target, "-")
	return kind
}

func (s *system) onClusters() bool { return s.hosts != nil }

// startClusters gives each NATS and Cassandra node a host, starts the stores, and describes eu's processes.
func (s *system) startClusters(ctx context.Context) (_ []process, err error) {
	s.hosts, err = newHosts()
	if err != nil {
		return nil, err
	}
	s.world.Network.Host = bridgeIP
	natsHosts, err := s.hosts.add(numbered(natsServer))
	if err != nil {
		return nil, err
	}
	eu := s.regions[0]
	if err := eu.PlaceNATS(natsHosts); err != nil {
		return nil, err
	}
	links, err := s.startCassandraCluster(ctx)
	if err != nil {
		return nil, err
	}
	// Otherwise ten processes would contend to create the schema.
	if _, err := s.program.Command("migrate", "--data", eu.DataDir, "--cassandra", links).Output(); err != nil {
		return nil, err
	}
	// ClickHouse has no peers, so a relay can cut it off.
	s.relays = lab.NewNetwork(0)
	var processes []process
	for i, target := range numbered(clickhouse) {
		server, err := servers.ClickHouse(ctx, filepath.Join(s.dir, target))
		if err != nil {
			return nil, err
		}
		s.servers[target] = server
		relay, err := s.relays.Relay("analytics", target, strings.TrimPrefix(server.URL, "clickhouse://"))
		if err != nil {
			return nil, err
		}
		stores := []string{"--cassandra", links, "--clickhouse", "clickhouse://" + relay + "/eu"}
		eu.storeFlags = append(eu.storeFlags, stores)
		for _, role := range roles {
			processes = append(processes, process{name: numbered(role)[i], roles: role, storeFlags: stores})
		}
	}
	return processes, nil
}

// startCassandraCluster returns the value of --cassandra.
func (s *system) startCassandraCluster(ctx context.Context) (string, error) {
	added, err := s.hosts.add(numbered(cassandra))
	if err != nil {
		return "", err
	}
	var hosts []servers.Host
	for _, host := range added {
		hosts = append(hosts, servers.Host(host))
	}
	// Without hints, a node that returns still lacks what it missed when the next one is lost.
	s.ring, err = servers.CassandraCluster(ctx, filepath.Join(s.dir, "cassandra"), hosts, "hinted_handoff_enabled: false")
	if err != nil {
		return "", err
	}
	for i, target := range numbered(cassandra) {
		s.servers[target] = s.ring[i]
	}
	return "cassandra://" + servers.CassandraURL(s.ring) + "/eu?replication=3", nil
}

// disconnect cuts a server off from its peers and clients while it runs.
func (s *system) disconnect(target string) error {
	if kindOf(target) == clickhouse {
		s.relays.Cut(target, lab.Silent)
		return nil
	}
	return s.hosts.unplug(target)
}

func (s *system) reconnect(target string) error {
	if kindOf(target) == clickhouse {
		s.relays.Heal()
		return nil
	}
	return s.hosts.plug(target)
}

// awaitCluster waits until a server is a full member of its cluster again, so that the next loss is the only one.
func (s *system) awaitCluster(ctx context.Context, target string) error {
	switch kindOf(target) {
	case natsServer:
		return s.regions[0].NATS.AwaitHealth()
	case cassandra:
		return servers.AwaitCassandraRing(ctx, s.ring)
	}
	return nil
}

// ledBy lists eu's logs that the NATS server among the targets leads.
func (s *system) ledBy(ctx context.Context, targets []string) (led []eventlog.Log, err error) {
	at := slices.IndexFunc(targets, func(target string) bool { return kindOf(target) == natsServer })
	if at < 0 {
		return nil, nil
	}
	for _, log := range logs {
		err = errors.Join(err, eventually(ctx, func() error {
			leader, err := s.regions[0].NATS.LeaderOf(mesh.Account(0), string(log))
			if leader == s.nats[targets[at]] {
				led = append(led, log)
			}
			return err
		}))
	}
	return led, err
}
