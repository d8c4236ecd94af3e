// Package status asks every process in every region how it is. Nothing is sent while nobody looks.
package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	subject      = "waypost.status"
	maxProcesses = 2000
	// patience is how long Look waits for answers. A late answer shows in the next call.
	patience = 150 * time.Millisecond
	// Calls of Look within askEvery share one round of answers, which also keeps rates steady.
	askEvery = time.Second
	// A process is silent once it has left questions unanswered for silentAfter.
	silentAfter = 3 * time.Second
	forgetAfter = 2 * time.Minute
)

// Answer has the process answer until its connection closes.
func Answer(m *mesh.Mesh, describe func() *pb.ProcessStatus) error {
	subscription, err := m.Local.Conn.Subscribe(subject, func(question *nats.Msg) {
		if data, err := proto.Marshal(describe()); err == nil {
			_ = question.Respond(data) // On failure, this process is shown as silent.
		}
	})
	if err != nil {
		return err
	}
	return subscription.SetPendingLimits(64, 1<<20)
}

// Process is a process's last two answers. Before is nil at first.
type Process struct {
	Now, Before *pb.ProcessStatus
	Silent      bool

	unansweredSince time.Time
}

// Board gathers the answers. It is safe for concurrent use.
type Board struct {
	mesh  *mesh.Mesh
	inbox string

	looking   sync.Mutex
	asked     time.Time
	listening map[*mesh.Origin]bool

	mu        sync.Mutex
	processes map[string]*Process
}

// NewBoard asks nothing yet.
func NewBoard(m *mesh.Mesh) *Board {
	return &Board{mesh: m, inbox: nats.NewInbox(), listening: map[*mesh.Origin]bool{}, processes: map[string]*Process{}}
}

// Look lists the processes by region and host.
func (b *Board) Look(ctx context.Context) (all []Process) {
	b.looking.Lock()
	defer b.looking.Unlock()
	if idle := time.Since(b.asked); idle > askEvery {
		b.asked = time.Now()
		expected := b.ask(idle > forgetAfter)
		for time.Since(b.asked) < patience && (!expected || b.waiting()) && retry.Pause(ctx, 5*time.Millisecond) {
			continue
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.processes {
		p.Silent = !p.unansweredSince.IsZero() && time.Since(p.unansweredSince) > silentAfter
		all = append(all, *p)
	}
	slices.SortFunc(all, func(a, b Process) int {
		return cmp.Or(cmp.Compare(a.Now.GetRegion(), b.Now.GetRegion()), cmp.Compare(a.Now.GetHost(), b.Now.GetHost()), cmp.Compare(a.Now.GetId(), b.Now.GetId()))
	})
	return all
}

// ask sends a round of questions, and reports whether it knows which processes should answer.
func (b *Board) ask(afresh bool) bool {
	b.mu.Lock()
	maps.DeleteFunc(b.processes, func(_ string, p *Process) bool {
		p.unansweredSince = cmp.Or(p.unansweredSince, time.Now())
		return afresh || time.Since(p.unansweredSince) > forgetAfter
	})
	known := len(b.processes) > 0
	b.mu.Unlock()
	for _, origin := range b.mesh.Origins {
		if !b.listening[origin] {
			_, err := origin.Conn.Subscribe(b.inbox, b.receive)
			b.listening[origin] = err == nil
		}
		_ = origin.Conn.PublishRequest(subject, b.inbox, nil) // On failure, the region's processes are shown as silent.
	}
	return known
}

func (b *Board) waiting() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(b.processes)), func(p *Process) bool { return !p.unansweredSince.IsZero() && !p.Silent })
}

func (b *Board) receive(answer *nats.Msg) {
	status := new(pb.ProcessStatus)
	if proto.Unmarshal(answer.Data, status) != nil || status.GetId() == "" {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if known := b.processes[status.GetId()]; known != nil {
		*known = Process{Now: status, Before: known.Now}
	} else if len(b.processes) < maxProcesses {
		b.processes[status.GetId()] = &Process{Now: status}
	}
}
