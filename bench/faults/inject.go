package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/bench/lab"
	"waypost/internal/base/atomicfile"
	"waypost/internal/base/retry"
)

// inject begins a step's faults, and holds them.
func (r *run) inject(ctx context.Context, s step) error {
	// A restart needs the servers, so it comes before any other fault.
	for _, f := range s.faults {
		if f.action == restartBack {
			r.kill(f.target)
			if err := errors.Join(r.setClock(f.target, -s.back), r.members[f.target].Start()); err != nil {
				return fmt.Errorf("%v: %w", f, err)
			}
		}
	}
	for _, f := range s.faults {
		if r.killsLate(f, s) {
			continue
		}
		if err := r.begin(f, s); err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
	}

	for end := time.Now().Add(s.hold); time.Now().Before(end) && retry.Pause(ctx, 100*time.Millisecond); {
		for _, f := range s.faults {
			if f.action == fill {
				if err := r.disks[f.target].fill(); err != nil {
					return err
				}
			}
		}
	}
	for _, f := range s.faults {
		if !r.killsLate(f, s) {
			continue
		}
		if err := r.end(f); err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
	}
	return ctx.Err()
}

// killsLate reports whether a kill waits for the end of its step. An edge's does if there are other
// faults, so that it dies holding the clicks that they kept it from sending.
func (r *run) killsLate(f fault, s step) bool {
	return f.ends() && len(s.faults) > 1 && r.edges[f.target] != nil
}

func (r *run) begin(f fault, s step) error {
	switch f.action {
	case kill, cutPower:
		return r.end(f)
	case pause:
		return r.processes()[f.target].Freeze(true)
	case cut:
		r.world.Network.Cut(f.target, lab.Reset)
	case cutSilently:
		r.world.Network.Cut(f.target, lab.Silent)
	case cutOff:
		return r.disconnect(f.target)
	case deafen:
		r.world.Network.Deafen(f.target)
	case stepBack:
		return r.setClock(f.target, -s.back)
	case fill:
		return r.disks[f.target].fill()
	}
	return nil
}

// end kills a fault's target. In a power cut, its disk also loses what was not synced.
func (r *run) end(f fault) error {
	r.kill(f.target)
	if f.action == cutPower {
		return r.disks[f.target].losePower()
	}
	return nil
}

func (r *run) kill(target string) {
	process := r.processes()[target]
	if server := r.servers[target]; server != nil {
		server.Kill()
	}
	process.Kill()
	if r.members[target] == nil {
		r.earlierLogs[target] += process.Output()
	}
	if edge := r.edges[target]; edge != nil {
		edge.killed()
	}
}

func (r *run) setClock(target string, offset time.Duration) error {
	return atomicfile.Write(r.clockFile(target), []byte(offset.String()))
}

// heal ends a step's faults, and starts what was killed: servers first, as Waypost waits only so long for them.
func (r *run) heal(ctx context.Context, s step) (err error) {
	r.world.Network.Heal()
	var servers, members errgroup.Group
	for _, f := range s.faults {
		switch f.action {
		case pause:
			err = errors.Join(err, r.processes()[f.target].Freeze(false))
		case cutOff:
			err = errors.Join(err, r.reconnect(f.target))
		case stepBack, restartBack:
			err = errors.Join(err, os.Remove(r.clockFile(f.target)))
		case fill:
			err = errors.Join(err, r.disks[f.target].free())
		}
	}
	for _, f := range s.faults {
		if f.ends() && r.servers[f.target] != nil {
			servers.Go(func() error { return r.restart(ctx, f.target) })
		}
	}
	// After a failed write nats-server refuses all others until it is restarted. An embedded one needs no such help.
	if slices.Contains(s.faults, fault{fill, natsServer}) {
		r.kill(natsServer)
	}
	for _, f := range s.faults {
		if node := r.nats[f.target]; node != nil && !node.Process.Running() {
			err = errors.Join(err, node.Start())
		}
	}
	if err := errors.Join(err, servers.Wait()); err != nil {
		return err
	}
	for _, f := range s.faults {
		if m := r.members[f.target]; f.ends() && m != nil {
			members.Go(m.Start)
		}
	}
	return members.Wait()
}

// restart rests the traffic until a cluster's Cassandra node takes clients. On two cores that are
// busy with the rest of the region, its start would take over a minute.
func (r *run) restart(ctx context.Context, target string) error {
	if r.onClusters() && kindOf(target) == cassandra {
		r.resting.Store(true)
		defer r.resting.Store(false)
	}
	return r.servers[target].Start(ctx)
}

// isolates reports whether the fault cuts a region off from the home of aliases.
func (f fault) isolates(region string) bool {
	return f.target == region || f.target == "eu" || kindOf(f.target) == natsServer
}
