//go:build slow || servers

package regions

import (
	"os"
	"path/filepath"
	"testing"

	"waypost/internal/testing/rig"
)

// Either region would acknowledge writes that no other ever sees.
func aRolledBackOrRetiredRegionIsRefused(t *testing.T) {
	w := emptyWorld(t)
	w.eu, w.us = w.newRegion(t, "eu"), w.newRegion(t, "us")
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	ana, backup := newOwner(t, w.Regions...), filepath.Join(t.TempDir(), "backup")
	check(t, w.us.Stop())
	check(t, os.CopyFS(backup, os.DirFS(w.us.DataDir)))
	check(t, w.us.Start())
	awaitLinked(t, w.Regions...)
	ana.replicated(w.us, "")
	check(t, w.us.Stop())
	contains(t, fails(t, program.ServeCommand(backup, w.us.Options.Args...)), "have gone back", "waypost region reseed")

	succeeds(t, program.Command("region", "retire", "--regions", w.File, "--region", "us", "--to", "eu", "--lost"))
	check(t, w.Distribute(w.eu))
	check(t, w.eu.Restart())
	succeeds(t, w.eu.Command("region", "adopt"))
	// A third region keeps eu listening for peers.
	w.ap = w.newRegion(t, "ap")
	succeeds(t, program.Command("region", "add", "--regions", w.File, w.ap.Entry()))
	check(t, w.Distribute(w.eu))
	check(t, w.eu.Restart())
	contains(t, fails(t, serve(w.us)), "has it as retired")
}
