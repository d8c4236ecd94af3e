package linkview_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkview"
)

// stubbornTier keeps the first value of each key for ever, which is the worst that a cache can do.
type stubbornTier struct{ values sync.Map }

func (s *stubbornTier) Set(key string, value []byte, _ bool) { s.values.LoadOrStore(key, value) }
func (s *stubbornTier) Life() time.Duration                  { return time.Hour }

func (s *stubbornTier) Get(_ context.Context, key string, _ bool) []byte {
	value, _ := s.values.Load(key)
	data, _ := value.([]byte)
	return data
}

func TestTheSharedTierSparesTheStoreButNeverHidesAnEdit(t *testing.T) {
	f, tier, created := newFixture(t), new(stubbornTier), testmesh.Alias("a", "https://example.org/")
	newEdge := func() *linkview.View {
		view := linkview.New(linkview.Config{Mesh: f.region.Mesh, Store: f, Tier: tier, Secret: f.region.Secret, Logger: testkit.Logger(t)})
		testkit.Run(t, view.Run)
		testkit.Eventually(t, view.Ready)
		return view
	}
	wantVersion := func(who string, view *linkview.View, want uint64) {
		t.Helper()
		if got, err := view.Get(t.Context(), link.NewKey("", "a")); got.GetVersion() != want {
			t.Errorf("%s: got %v, %v", who, got, err)
		}
	}
	f.project(created, f.region.Append(t, created))
	wantVersion("the first edge", newEdge(), 1)
	second := newEdge()
	f.down.Store(true)
	wantVersion("an edge without the store", second, 1)
	f.down.Store(false)

	deletion := deleted(created)
	position := f.region.Append(t, deletion)
	f.project(deletion, position)
	if err := second.Cursors.Wait(t.Context(), position); err != nil {
		t.Fatal(err)
	}
	wantVersion("an edge that saw the edit", second, 2)
	wantVersion("an edge that started after it", newEdge(), 2)
}
