package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	loadtool "waypost/bench/load"
	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
)

const (
	capacityLoad = 3 * time.Minute
	// flushPeriod is the shortest memtable_flush_period_in_ms that Cassandra accepts.
	flushPeriod = time.Minute
)

var separateRoles = []string{"edge", "writer", "projector", "analytics", "console"}

// measureCapacity gives the figures from which docs/operators/capacity.md sizes a deployment.
func measureCapacity(ctx context.Context, s *session) (_ []row, err error) {
	stores, err := s.stores(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := s.newCluster(ctx, rig.NATSOptions{}, stores)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if _, err := cluster.Start(separateRoles, "--trusted-proxies", "loopback"); err != nil {
		return nil, err
	}
	links, err := cluster.costPerLink(ctx, s.links/10)
	if err != nil {
		return nil, err
	}
	clicks, err := cluster.costPerClick(ctx, s.rate)
	return append(links, clicks...), err
}

func bytesEach(what string, bytes, count uint64) row {
	return row{what: what, figure: fmt.Sprintf("%.1f B", float64(bytes)/float64(count))}
}

func (c *seededCluster) costPerLink(ctx context.Context, links int) ([]row, error) {
	if err := c.fill(ctx, links); err != nil {
		return nil, err
	}
	stores := c.Stores
	if _, err := timeUntil("the views have the links", time.Now(), func() (bool, error) {
		var listed uint64
		metrics, err := c.Members[2].Metrics(ctx)
		stored, _ := metrics.Sum("waypost_projector_sequence")
		err = errors.Join(err, stores.SQL(ctx, "SELECT count() FROM "+stores.Name+".listing", &listed))
		return int(stored) >= links && int(listed) >= links, err
	}); err != nil {
		return nil, err
	}
	progress("  waiting for Cassandra to flush")
	alter := fmt.Sprintf("ALTER TABLE %s.link_rows WITH memtable_flush_period_in_ms = %d", stores.Name, flushPeriod.Milliseconds())
	if err := stores.CQL(ctx, alter); err != nil {
		return nil, err
	}
	retry.Pause(ctx, flushPeriod+15*time.Second)
	var mebibytes int64
	err := stores.CQL(ctx, "SELECT mebibytes FROM system_views.disk_usage WHERE keyspace_name = '"+stores.Name+"' AND table_name = 'link_rows'", &mebibytes)
	logged, logErr := c.logBytes(ctx, eventlog.Links)
	states, _, statesErr := c.tableSize(ctx, "links")
	listing, _, listingErr := c.tableSize(ctx, "listing")
	return []row{
		bytesEach("A link in the link log", logged, uint64(links)),
		bytesEach("A link in Cassandra", uint64(mebibytes)<<20, uint64(links)),
		bytesEach("A link in ClickHouse", states+listing, uint64(links)),
	}, errors.Join(err, logErr, statesErr, listingErr)
}

func (c *seededCluster) costPerClick(ctx context.Context, rate int) (rows []row, err error) {
	processes := []*rig.Process{c.NATS.Nodes[0].Process}
	for _, member := range c.Members {
		processes = append(processes, member.Process)
	}
	before := make([]rig.Usage, len(processes))
	for i, process := range processes {
		before[i], err = process.Usage()
		if err != nil {
			return nil, err
		}
	}
	report, err := runLoad(ctx, c.Members[0], c.Members[4], "steady", rate, capacityLoad, "--links", "5000")
	if err != nil {
		return nil, err
	}
	for i, name := range append([]string{"NATS"}, separateRoles...) {
		after, err := processes[i].Usage()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			what:   fmt.Sprintf("Cores and memory of %s, at %d requests a second", name, rate),
			figure: fmt.Sprintf("%.3f, %d MiB", (after.CPU-before[i].CPU).Seconds()/report.Seconds, after.ResidentBytes>>20),
		})
	}
	clicks := report.Counts.People.Counted + report.Counts.Bots.Counted
	logged, logErr := c.logBytes(ctx, eventlog.Clicks)
	detail, _, detailErr := c.tableSize(ctx, "details")
	rolledUp, buckets, bucketsErr := c.tableSize(ctx, "buckets")
	return append(rows,
		bytesEach("A click in the click log", logged, clicks), bytesEach("A click's detail in ClickHouse", detail, clicks),
		bytesEach("A click's roll-ups in ClickHouse", rolledUp, clicks), bytesEach("A bucket in ClickHouse", rolledUp, buckets),
	), errors.Join(logErr, detailErr, bucketsErr)
}

func (c *seededCluster) logBytes(ctx context.Context, log eventlog.Log) (uint64, error) {
	stream, err := c.mesh.Local.Home.Stream(ctx, string(log))
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.Bytes, nil
}

// tableSize merges a table first, as ClickHouse would in time.
func (c *seededCluster) tableSize(ctx context.Context, table string) (bytes, rows uint64, err error) {
	stores := c.Stores
	if err := stores.SQL(ctx, "OPTIMIZE TABLE "+stores.Name+"."+table+" FINAL"); err != nil {
		return 0, 0, err
	}
	err = stores.SQL(ctx, "SELECT sum(bytes_on_disk), sum(rows) FROM system.parts WHERE active AND database = '"+stores.Name+"' AND table = '"+table+"'", &bytes, &rows)
	return bytes, rows, err
}

// runLoad runs `waypost load`, which fails on any error or inexact count.
func runLoad(ctx context.Context, edge, console *rig.System, scenario string, rate int, length time.Duration, flags ...string) (*loadtool.Report, error) {
	progress("  %s load for %s", scenario, length)
	process, err := console.CLI(console.AdminKey, append([]string{
		"load", scenario, "--json", "--target", edge.VisitorURL, "--ops", edge.OpsURL, "--rate", strconv.Itoa(rate), "--duration", length.String(),
	}, flags...)...).Start()
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, process.Kill)
	defer stopWatching()
	if err := process.Wait(length + 10*time.Minute); err != nil {
		return nil, err
	}
	report := new(loadtool.Report)
	if err := json.Unmarshal([]byte(process.Stdout()), report); err != nil {
		return nil, fmt.Errorf("the load gave no report: %.2000s", process.Output())
	}
	if process.ExitCode() != 0 {
		return nil, fmt.Errorf("the load failed: %q", report.Failures)
	}
	return report, nil
}
