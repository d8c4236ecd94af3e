//go:build slow && !servers

package regions

import (
	"os"
	"path/filepath"
	"testing"

	"waypost/internal/testing/rig"
)

func init() { ownWorlds["restoring every region"] = restoringEveryRegion }

func restoringEveryRegion(t *testing.T) {
	w := emptyWorld(t)
	w.eu, w.us = w.newRegion(t, "eu"), w.newRegion(t, "us")
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	ana, saved := newOwner(t, w.Regions...), filepath.Join(t.TempDir(), "backup.zip")
	codes := []string{ana.replicated(w.us, ""), ana.replicated(w.us, unique("alias"))}
	ana.moves(w.eu, codes[0])
	ana.awaitAgreement()
	ageOutClicks(t, w.eu, 1) // Only the stats have us's clicks now.
	succeeds(t, w.eu.Command("backup", saved))
	lose := func(r *rig.Region) {
		check(t, w.NewDisks(r))
		succeeds(t, r.Command("restore", saved))
	}

	check(t, w.us.Kill())
	lose(w.us)
	contains(t, fails(t, serve(w.us)), "waypost region reseed")

	check(t, w.eu.Kill())
	contains(t, fails(t, program.Command("restore", "--data", t.TempDir(), saved)), "--regions FILE")
	check(t, os.Remove(w.eu.File)) // The backup has it.
	lose(w.eu)
	lose(w.us)
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	ana.awaitAgreement()
	for _, code := range append(codes, ana.replicated(w.us, "")) {
		ana.moves(w.us, code)
	}
	ana.awaitAgreement()
	verify(t, w.Regions...)
}
