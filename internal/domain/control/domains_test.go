package control

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

func registration(i int) *pb.ControlEvent {
	return &pb.ControlEvent{Change: &pb.ControlEvent_DomainSet{DomainSet: &pb.Domain{Host: fmt.Sprint(i, ".example")}}}
}

func TestReplayingDomainsIsLinear(t *testing.T) {
	bytesFor := func(count int) uint64 {
		state := New(secret.Generate(), 0)
		state.Domains() // A visitor can come before the replay.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range count {
			state.Apply(registration(i))
		}
		runtime.ReadMemStats(&after)
		if got := len(state.Domains()); got != count {
			t.Fatalf("%d of %d domains", got, count)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := bytesFor(250), bytesFor(2000); many > 16*few {
		t.Errorf("8 times the domains took %d times the memory", many/few)
	}
}

func TestReadingDomainsNeedsNoLockAndNoMemory(t *testing.T) {
	state := New(secret.Generate(), 0)
	state.Apply(registration(0))
	state.mu.Lock()
	defer state.mu.Unlock()
	if allocations := testing.AllocsPerRun(10, func() { state.Domains().Serves("0.example") }); allocations != 0 {
		t.Errorf("%g allocations", allocations)
	}
}

func TestDomainsThatWereReadNeverChange(t *testing.T) {
	const count = 500
	state := New(secret.Generate(), 0)
	var applying sync.WaitGroup
	applying.Go(func() {
		for i := range count {
			state.Apply(registration(i))
			if i%7 == 0 && len(state.Domains()) != i+1 {
				t.Errorf("a domain is missing after %d", i)
			}
			runtime.Gosched()
		}
	})
	bySize := map[int]Domains{}
	for bySize[count] == nil && !t.Failed() {
		domains := state.Domains()
		bySize[len(domains)] = domains
		runtime.Gosched()
	}
	applying.Wait()
	for size, domains := range bySize {
		if len(domains) != size {
			t.Fatalf("%d domains became %d", size, len(domains))
		}
	}
}
