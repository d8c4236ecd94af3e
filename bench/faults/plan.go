package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type action string

const (
	kill        action = "kill"
	pause       action = "pause"
	cut         action = "cut"
	cutSilently action = "silently cut"
	cutOff      action = "cut off"
	deafen      action = "deafen"
	stepBack    action = "step back the clock of"
	restartBack action = "step back and restart"
	fill        action = "fill the disk of"
	cutPower    action = "cut the power of"
)

// Targets beside the roles, which run as processes of their own in eu. The regions us and ap are one process each.
const (
	natsServer = "NATS"
	cassandra  = "Cassandra"
	clickhouse = "ClickHouse"
)

type fault struct {
	action action
	target string
}

func (f fault) String() string { return string(f.action) + " " + f.target }

// ends reports whether the fault ends its target's process.
func (f fault) ends() bool { return f.action == kill || f.action == cutPower }

func (f fault) needsDisk() bool { return f.action == fill || f.action == cutPower }

// singleNodeFaults lists every fault of a run that is not on clusters.
var singleNodeFaults = []fault{
	{kill, "edge"}, {pause, "edge"},
	{kill, "writer"}, {pause, "writer"},
	{kill, "projector"}, {pause, "projector"},
	{kill, "analytics"}, {pause, "analytics"},
	{kill, "console"}, {pause, "console"},
	{kill, "notifier"}, {pause, "notifier"},
	{kill, natsServer}, {pause, natsServer},
	{kill, cassandra}, {pause, cassandra},
	{kill, clickhouse}, {pause, clickhouse},
	{kill, "us"}, {pause, "us"},
	{cut, "eu"}, {cutSilently, "ap"}, {deafen, "us"},
	{stepBack, "writer"}, {restartBack, "writer"},
	{fill, "ap"}, {fill, natsServer},
	{cutPower, "us"}, {cutPower, "ap"}, {cutPower, natsServer}, {cutPower, cassandra}, {cutPower, clickhouse},
}

// clusterFaults lists every fault of a run on clusters. Each inner list has one action on all the targets of a kind.
func clusterFaults() (byKind [][]fault) {
	add := func(kinds []string, actions ...action) {
		for _, kind := range kinds {
			for _, a := range actions {
				var inTurn []fault
				for _, target := range numbered(kind) {
					inTurn = append(inTurn, fault{a, target})
				}
				byKind = append(byKind, inTurn)
			}
		}
	}
	add(serverKinds, kill, pause, cutOff)
	add(roles, kill, pause)
	return byKind
}

// healsSlowly reports whether the fault takes so long to heal that only every other round has it.
func (f fault) healsSlowly() bool { return f.ends() && kindOf(f.target) == cassandra }

// kind is the fault without its target's number.
func (f fault) kind() fault { return fault{f.action, kindOf(f.target)} }

// step is faults that hold at the same time.
type step struct {
	faults []fault
	hold   time.Duration
	// back is how far a clock steps.
	back time.Duration
}

func (s step) String() string {
	var names []string
	for _, f := range s.faults {
		names = append(names, f.String())
	}
	return strings.Join(names, " + ")
}

func (s step) targets() (targets []string) {
	for _, f := range s.faults {
		targets = append(targets, f.target)
	}
	return targets
}

// profile is the shape of a run.
type profile struct {
	// servers puts eu on Cassandra and ClickHouse, and clusters on several of every server and role.
	servers, clusters bool
	faults            []fault
	rounds            int
	// group sorts faults into the steps of one round.
	group func(round int, random *rand.Rand) [][]fault
	// holds are the lengths that a step's hold is picked from.
	holds []time.Duration
}

var (
	short = profile{faults: singleNodeFaults, rounds: 1, group: scripted, holds: []time.Duration{time.Second}}
	// The longest hold outlasts a command's deadline, the ingest lease and the pings between regions.
	long = profile{servers: true, faults: singleNodeFaults, rounds: 9, group: shuffled(3, 4, 1, 4), holds: []time.Duration{
		time.Second, time.Second, 2 * time.Second, 2 * time.Second, 3 * time.Second, 7 * time.Second,
	}}
	// A loss is held until service is back, and at least this long.
	clusters = profile{servers: true, clusters: true, faults: slices.Concat(clusterFaults()...), rounds: 1, group: inTurn, holds: []time.Duration{
		time.Second, time.Second, 2 * time.Second, 4 * time.Second,
	}}
	// How far a clock can step back. A writer waits out the first, and refuses to mint after the others.
	clockSteps = []time.Duration{200 * time.Millisecond, 2 * time.Second, 30 * time.Second}
)

// scripted saves time: the faults after which mirrors take seconds to attach again share one step.
func scripted(int, *rand.Rand) [][]fault {
	return [][]fault{
		{{kill, "edge"}, {kill, "writer"}, {pause, "projector"}, {pause, "analytics"}, {pause, "notifier"}, {cutSilently, "ap"}},
		{{pause, "edge"}, {stepBack, "writer"}, {kill, "projector"}, {kill, "console"}, {kill, "notifier"}, {deafen, "us"}},
		{{pause, "writer"}, {pause, "console"}, {pause, natsServer}, {pause, "us"}},
		{{restartBack, "writer"}, {kill, "analytics"}, {kill, natsServer}, {kill, "us"}, {cut, "eu"}, {fill, "ap"}},
	}
}

// shuffled uses every fault once a round. The rounds take the sizes in turn, as the most faults in a step.
func shuffled(sizes ...int) func(int, *rand.Rand) [][]fault {
	return func(round int, random *rand.Rand) [][]fault { return shuffle(round, sizes[round%len(sizes)], random) }
}

// shuffle makes no step that hits a target twice.
func shuffle(round, together int, random *rand.Rand) (groups [][]fault) {
	for _, i := range random.Perm(len(singleNodeFaults)) {
		f := singleNodeFaults[i]
		if f.healsSlowly() && round%2 == 1 {
			continue
		}
		at := slices.IndexFunc(groups, func(group []fault) bool {
			return len(group) < together && !slices.ContainsFunc(group, func(other fault) bool { return other.target == f.target })
		})
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], f)
	}
	return groups
}

// inTurn uses every fault on clusters once, alone. A cluster's nodes follow one another, so that each
// leader is hit, and a Cassandra node that has missed writes is needed for the next quorum.
func inTurn(round int, random *rand.Rand) (groups [][]fault) {
	byKind := clusterFaults()
	for _, i := range random.Perm(len(byKind)) {
		for _, j := range random.Perm(len(byKind[i])) {
			f := byKind[i][j]
			if !f.healsSlowly() || round%2 == 0 {
				groups = append(groups, []fault{f})
			}
		}
	}
	return groups
}

// byMachine loses the targets of one number together, as if they shared a machine. A process has no
// network of its own, so it is paused when its machine is cut off.
func byMachine(_ int, random *rand.Rand) (groups [][]fault) {
	for _, a := range []action{kill, pause, cutOff} {
		ofProcess := a
		if a == cutOff {
			ofProcess = pause
		}
		machines := make([][]fault, clusterSizes[natsServer])
		add := func(a action, kinds []string) {
			for _, kind := range kinds {
				for i, target := range numbered(kind) {
					machines[i] = append(machines[i], fault{a, target})
				}
			}
		}
		add(ofProcess, roles)
		add(a, serverKinds)
		groups = append(groups, machines...)
	}
	random.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	return groups
}

// deal plans a run's steps. The same seed gives the same plan.
func (p profile) deal(seed uint64, wanted func(fault) bool) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	for round := range p.rounds {
		for _, group := range p.group(round, random) {
			group = slices.DeleteFunc(group, func(f fault) bool { return !wanted(f) })
			s := step{faults: group, hold: pick(random, p.holds), back: pick(random, clockSteps)}
			if len(s.faults) > 0 {
				steps = append(steps, s)
			}
		}
	}
	return steps
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
