//go:build slow || servers

package regions

import (
	"net/http"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/logs/regions"
	"waypost/internal/testing/rig"
)

// The steps follow one world through its life, so each needs those before it to have passed.
func losingRegions(t *testing.T) {
	w := threeRegions(t)
	_ = t.Run("a duplicate id is refused", func(t *testing.T) { duplicateIsRefused(t, w) }) &&
		t.Run("re-seeding takes the longest copy", func(t *testing.T) { reseeding(t, w) }) &&
		t.Run("a thousand links are clicked elsewhere at once", func(t *testing.T) { clickedAtOnce(t, w) }) &&
		t.Run("re-seeding after the clicks have aged out", func(t *testing.T) { reseedingAQuietRegion(t, w) }) &&
		t.Run("retiring a lost region", func(t *testing.T) { retiringALostRegion(t, w) })
}

func duplicateIsRefused(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	code := ana.replicated(w.ap, "")
	// It has had a life of its own, and its operator has then given it eu's id by hand.
	other := emptyWorld(t)
	twin := other.newRegion(t, "twin")
	file, err := regions.Load(w.File)
	check(t, err)
	twinID := regions.Region{Name: "twin", Peers: twin.Peers}
	check(t, (&regions.File{Secret: file.Secret, Regions: []regions.Region{twinID}}).Save(other.File))
	check(t, other.Distribute(twin))
	check(t, twin.Start())
	foreign := newOwner(t, twin).create(twin, unique("foreign"))
	check(t, twin.Stop())
	file.Regions[0] = twinID
	check(t, w.Network.SaveView(file, "twin", twin.File))
	contains(t, fails(t, serve(twin)), "id is taken", "named eu", "waypost region add")

	awaitLinked(t, w.Regions...)
	ana.moves(w.eu, code)
	ana.moves(w.us, ana.replicated(w.eu, ""))
	ana.everywhere(func(r *rig.Region) error { return ana.gets(r, foreign, http.StatusNotFound) })
	ana.awaitAgreement()
}

// diverge leaves one survivor with more of a region's logs than the other, and then kills the
// region. It gives the links that survive, and one that reached nobody.
func diverge(t *testing.T, w *world, ana *owner, dying, shorter, longer *rig.Region) (kept []string, lost string) {
	t.Helper()
	kept = []string{ana.replicated(dying, ""), ana.replicated(dying, unique("kept")), ana.replicated(shorter, "")}
	ana.moves(dying, kept[0])
	ana.awaitAgreement()
	w.Network.CutBetween(dying.Name, shorter.Name, lab.Reset)
	check(t, ana.move(dying, kept[0], elsewhere))
	kept = append(kept, ana.create(dying, ""), ana.create(dying, ""))
	check(t, ana.leads(dying, kept[0], elsewhere))
	check(t, failure(ana.in(longer).Get(t.Context(), kept[len(kept)-1])))
	ana.regions = []*rig.Region{longer}
	ana.awaitAgreement()

	w.Network.Cut(dying.Name, lab.Reset)
	lost = ana.create(dying, "")
	check(t, dying.Kill())
	w.Network.Heal()
	return kept, lost
}

func reseeding(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	receiver, _ := ana.subscribe(w.eu)
	kept, lost := diverge(t, w, ana, w.eu, w.us, w.ap)
	oldDisks := program.ServeCommand(w.eu.DataDir, w.eu.Options.Args...)
	check(t, w.NewDisks(w.eu))
	contains(t, fails(t, serve(w.eu)), "id is taken", "waypost region reseed")

	contains(t, succeeds(t, w.eu.Command("region", "reseed")), "eu's log LINKS", "from the copy in ap", "epoch is now 2", "is lost")
	check(t, w.eu.Start())
	ana.regions = w.Regions
	ana.awaitAgreement()
	ana.everywhere(func(r *rig.Region) error { return ana.leads(r, kept[0], elsewhere) })
	ana.everywhere(func(r *rig.Region) error { return ana.gets(r, lost, http.StatusNotFound) })

	check(t, w.eu.Stop())
	contains(t, fails(t, oldDisks), "re-seeded since")
	check(t, w.eu.Start())
	for i, code := range append(kept, ana.create(w.eu, unique("after"))) {
		awaitCreated(t, receiver, code)
		ana.moves(w.Regions[i%3], code)
	}
	ana.everywhere(func(r *rig.Region) error { return ana.gets(r, lost, http.StatusNotFound) })
	ana.awaitAgreement()
	verify(t, w.Regions...)
}

func reseedingAQuietRegion(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	code := ana.replicated(w.ap, "")
	ana.moves(w.ap, code)
	ana.awaitAgreement()
	check(t, w.ap.Kill())
	ageOutClicks(t, w.eu, 2)
	ageOutClicks(t, w.us, 2)
	check(t, w.NewDisks(w.ap))
	contains(t, succeeds(t, w.ap.Command("region", "reseed")), "ap's log CLICKS")
	copyStats(t, w.us, w.ap)
	check(t, w.ap.Start())
	ana.moves(w.eu, code)
	ana.awaitAgreement()
}

// The region that takes over has the shorter copy.
func retiringALostRegion(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	receiver, _ := ana.subscribe(w.ap)
	kept, lost := diverge(t, w, ana, w.ap, w.us, w.eu)
	succeeds(t, program.Command("region", "retire", "--regions", w.File, "--region", "ap", "--to", "us", "--lost"))
	ana.regions = []*rig.Region{w.eu, w.us}
	check(t, w.Distribute(ana.regions...))
	check(t, rig.InEach(ana.regions, (*rig.Region).Restart))
	check(t, ana.leads(w.eu, kept[0], elsewhere))

	contains(t, succeeds(t, w.us.Command("region", "adopt")), "ap's log LINKS", "from the copy in eu")
	ana.everywhere(func(r *rig.Region) error { return ana.leads(r, kept[0], elsewhere) })
	for i, code := range kept {
		ana.moves(ana.regions[i%2], code)
		awaitCreated(t, receiver, code)
	}
	awaitCreated(t, receiver, ana.create(w.eu, "")) // us has taken the webhook over.
	ana.everywhere(func(r *rig.Region) error { return ana.gets(r, lost, http.StatusNotFound) })
	ana.awaitAgreement()
	verify(t, ana.regions...)
}
