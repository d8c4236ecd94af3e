//go:build slow || servers

package regions

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const (
	delay     = 40 * time.Millisecond
	somewhere = "https://example.org/"
	elsewhere = "https://example.org/moved"
)

var (
	program  *rig.Program
	findRace = flag.Bool("race-checked", false, "run the regions with the race detector, which takes several times the CPU")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	flavor := rig.Release
	if *findRace {
		flavor = rig.RaceChecked
	}
	program, err = rig.Build(flavor)
	if err != nil {
		return err
	}
	m.Run()
	return program.Remove()
}

// The steps share one world, since starting it takes longer than most of them. Each has an owner
// of its own, and can be run alone.
func TestThreeRegions(t *testing.T) {
	t.Parallel()
	w := threeRegions(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *world)
	}{
		{"edits and deletes reach every edge", editsReachEveryEdge},
		{"forwarded paths, cards and files for apps work everywhere", linkFeaturesSpread},
		{"one person is one visitor", onePersonIsOneVisitor},
		{"creates and redirects need no other region", noRoundTrips},
		{"freshness shows a cut", freshnessShowsACut},
		{"blocks and revocations in a cut hold", takingAwayHolds},
		{"a removed person is refused everywhere", removalReachesEveryRegion},
		{"a removal in a cut holds", removalInACutHolds},
		{"an invitation that is used twice opens no account", aCrossedInvitationOpensNoAccount},
		{"a person is erased in every region", aPersonIsErasedEverywhere},
		{"a key's descendants end on both sides of a cut", descendantsEndAcrossACut},
		{"a key's use and a default domain show everywhere", usesAndDefaultsSpread},
		{"a raced alias has one winner", oneWinner},
		{"an owner's name is given once", anOwnersNameIsGivenOnce},
		{"a retry tells what became of a write", retryTells},
		{"one session sees every region", oneSessionSeesEveryRegion},
		{"a share is revoked from a region that is cut off", aShareIsRevokedFromARegionThatIsCutOff},
		{"events leave through a cut", eventsLeaveThroughACut},
		{"a limit holds everywhere", aLimitHoldsEverywhere},
		{"a domain has a home of its own", aDomainHasAHomeOfItsOwn},
		{"unknown codes add up", unknownCodesAddUp},
		{"past visits count once", pastVisitsCountOnceEverywhere},
		{"an undo reaches every region", anUndoReachesEveryRegion},
		{"erasure waits for every region", erasureWaitsForEveryRegion},
		{"a long cut by reset", cutByReset},
		{"a long silent cut", cutSilently},
	} {
		t.Run(step.name, func(t *testing.T) {
			defer w.Network.Heal()
			awaitLinked(t, w.Regions...)
			step.run(t, w)
		})
	}
}

var ownWorlds = map[string]func(*testing.T){
	"losing regions":            losingRegions,
	"growing and retiring":      growingAndRetiring,
	"another secret is refused": anotherSecretIsRefused,
	"the lab":                   theLab,
	"scanning at home":          scanningAtHome,
	"going back is refused":     aRolledBackOrRetiredRegionIsRefused,
}

func TestInAWorldOfItsOwn(t *testing.T) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(ownWorlds)) {
		t.Run(name, func(t *testing.T) {
			if !worldsTakeTurns {
				t.Parallel()
			}
			ownWorlds[name](t)
		})
	}
}

type world struct {
	*rig.World
	eu, us, ap *rig.Region
}

func emptyWorld(t *testing.T) *world {
	t.Helper()
	w, err := program.NewWorld(delay)
	check(t, err)
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
		for _, r := range w.Regions {
			if t.Failed() {
				t.Logf("the log of %s:\n%s", r.Name, r.Logs())
			}
		}
	})
	return &world{World: w}
}

func (w *world) newRegion(t *testing.T, name string) *rig.Region {
	t.Helper()
	r, err := w.NewRegion(name, 1)
	check(t, err)
	r.Options.Env = []string{"WAYPOST_OUTBOUND_ALLOW=loopback"} // An earlier release would refuse the flag.
	return r
}

func threeRegions(t *testing.T) *world {
	t.Helper()
	w := emptyWorld(t)
	w.eu, w.us, w.ap = w.newRegion(t, "eu"), w.newRegion(t, "us"), w.newRegion(t, "ap")
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	return w
}

// awaitLinked waits until each region has heard from each other one since the call.
func awaitLinked(t *testing.T, regions ...*rig.Region) {
	t.Helper()
	since := time.Now()
	for _, r := range regions {
		testkit.Eventually(t, func() (err error) {
			for _, origin := range regions {
				if at := freshAsOf(t, r, origin.Name); at.Before(since) {
					err = errors.Join(err, fmt.Errorf("%s has %s only as of %s", r.Name, origin.Name, at))
				}
			}
			return err
		})
	}
}

func freshAsOf(t *testing.T, r *rig.Region, origin string) time.Time {
	t.Helper()
	return time.UnixMilli(int64(1000 * gauge(t, r, "waypost_links_fresh_as_of_seconds", origin)))
}

func gauge(t *testing.T, r *rig.Region, name, origin string) float64 {
	t.Helper()
	metrics, err := r.Metrics(t.Context())
	check(t, err)
	value, err := metrics.Sum(name, "origin="+origin)
	check(t, err)
	return value
}
