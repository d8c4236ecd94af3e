package lease

import (
	"errors"
	"testing"
	"time"

	"waypost/internal/domain/snowflake"
	"waypost/internal/testing/testkit/testmesh"
)

type holder struct {
	*Keeper
	now time.Time
}

func newHolder(t *testing.T, region *testmesh.Region, now time.Time) *holder {
	h := &holder{now: now}
	clock := func() time.Time { return h.now }
	var err error
	if h.Keeper, err = Open(t.Context(), region.Mesh, snowflake.NewGenerator(0, clock), clock); err != nil {
		t.Fatal(err)
	}
	return h
}

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func TestHoldersWithTheSameClockNeverShareAnID(t *testing.T) {
	region, seen := testmesh.New(t), map[snowflake.ID]bool{}
	for range snowflake.Workers {
		h := newHolder(t, region, noon)
		if err := h.Renew(t.Context()); err != nil {
			t.Fatal(err)
		}
		id, err := h.generator.Next()
		if seen[id] || err != nil {
			t.Fatalf("id %d, %v", id, err)
		}
		seen[id] = true
	}
	if err := newHolder(t, region, noon).Renew(t.Context()); err == nil {
		t.Fatal("a 33rd writer got a lease")
	}
}

func TestAPausedHolderLosesItsWorkerID(t *testing.T) {
	region := testmesh.New(t)
	paused, successor := newHolder(t, region, noon), newHolder(t, region, noon.Add(time.Minute))
	if err := errors.Join(paused.Renew(t.Context()), successor.Renew(t.Context())); err != nil {
		t.Fatal(err)
	}
	if successor.held.Worker != paused.held.Worker || successor.held.After != paused.held.Until {
		t.Fatalf("%+v does not follow %+v", successor.held, paused.held)
	}
	paused.now = successor.now
	if _, err := paused.generator.Next(); !errors.Is(err, snowflake.ErrNoLease) {
		t.Fatalf("got %v", err)
	}
	if err := paused.Renew(t.Context()); err != nil || paused.held.Worker == successor.held.Worker {
		t.Fatalf("got %+v, %v", paused.held, err)
	}
}
