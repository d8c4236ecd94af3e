//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/app/datadir"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/logs/regions"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// One system begins as the embedded default, gains two regions, and loses its first.
func growingAndRetiring(t *testing.T) {
	w := emptyWorld(t)
	w.eu = w.newRegion(t, "eu")
	check(t, w.eu.Start())
	ana := newOwner(t, w.eu)
	codes := []string{ana.create(w.eu, ""), ana.create(w.eu, unique("first"))}
	ana.moves(w.eu, codes[0])
	ana.awaitAgreement()

	w.us = w.newRegion(t, "us")
	check(t, w.Form("--data", w.eu.DataDir))
	check(t, w.eu.Restart())
	// Of three clicks, one is only in the copy, one also in the log, and one only in the log.
	ageOutClicks(t, w.eu, 0)
	ana.moves(w.eu, codes[1])
	ana.awaitAgreement()
	copyStats(t, w.eu, w.us)
	ana.moves(w.eu, codes[1])
	joins(t, ana, w.us, codes)
	codes = append(codes, ana.create(w.us, ""))

	w.ap = w.newRegion(t, "ap")
	succeeds(t, program.Command("region", "add", "--regions", w.File, w.ap.Entry()))
	check(t, w.Distribute(w.Regions...))
	check(t, rig.InEach(ana.regions, (*rig.Region).Restart))
	copyStats(t, w.eu, w.ap)
	joins(t, ana, w.ap, codes)

	retiresTheFirstRegion(t, w, ana, codes)
}

// copyStats gives a region that has yet to start another's stats, as the docs describe.
func copyStats(t *testing.T, from, to *rig.Region) {
	t.Helper()
	copied, stores := filepath.Join(filepath.Dir(to.DataDir), "copy.db"), *to.Options.Stores
	succeeds(t, from.Command("rebuild", "--to-stats-file", copied))
	stores.ClickHouse, to.Options.Stores = "", &stores
	to.Options.Args = append(to.Options.Args, "--stats-file", copied)
}

// ageOutClicks empties a region's copy of an origin's click log, as a week without clicks would.
func ageOutClicks(t *testing.T, r *rig.Region, origin uint32) {
	t.Helper()
	file, err := regions.Load(r.File)
	check(t, err)
	conn, err := natsd.DialSocket(datadir.Dir(r.DataDir).Socket(), file.Root())(mesh.Region{ID: origin})
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	log, err := js.Stream(t.Context(), string(eventlog.Clicks))
	check(t, err)
	check(t, log.Purge(t.Context()))
}

// joins expects a new region to have the whole history from the moment that it is ready, and
// its links to work elsewhere.
func joins(t *testing.T, ana *owner, r *rig.Region, codes []string) {
	t.Helper()
	// With no key of its own, it can only know the others'.
	r.Options.AdminKey = ""
	check(t, r.Start())
	check(t, ana.leads(ana.regions[0], ana.create(r, ""), somewhere))
	for _, code := range codes {
		want, err := ana.in(ana.regions[0]).History(t.Context(), code)
		check(t, err)
		got, err := ana.in(r).History(t.Context(), code)
		check(t, errors.Join(err, differs("history", got, want)))
	}
	ana.regions = append(ana.regions, r)
	ana.moves(r, codes[0])
	ana.awaitAgreement()
}

func retiresTheFirstRegion(t *testing.T, w *world, ana *owner, codes []string) {
	last := ana.create(w.eu, "")
	check(t, ana.leads(w.eu, last, somewhere))
	check(t, w.eu.Stop())
	contains(t, succeeds(t, w.eu.Command("region", "retire", "--to", "ap")), "eu is retired")
	contains(t, fails(t, serve(w.eu)), "eu is retired, and its logs are in ap")

	// Its copy of the file names relays, so the operator's own gets the same change.
	rewritten, err := regions.Load(w.eu.File)
	check(t, err)
	file, err := regions.Load(w.File)
	check(t, err)
	file.Regions[0] = rewritten.Regions[0]
	check(t, file.Save(w.File))
	ana.regions = []*rig.Region{w.us, w.ap}
	check(t, w.Distribute(ana.regions...))
	check(t, rig.InEach(ana.regions, (*rig.Region).Restart))
	check(t, ana.leads(w.ap, last, somewhere))
	check(t, outOfReach(ana.move(w.us, last, elsewhere), w.eu))
	contains(t, succeeds(t, w.ap.Command("region", "status")), "retired to ap, waiting for `region adopt`")

	contains(t, succeeds(t, w.ap.Command("region", "adopt")), "eu's log LINKS", "epoch is now 2")
	contains(t, succeeds(t, w.ap.Command("region", "adopt")), "No log was taken over")
	for i, code := range append(codes, last) {
		ana.moves(ana.regions[i%2], code)
	}
	alias := ana.create(w.us, unique("after"))
	link, err := ana.in(w.us).Get(t.Context(), last)
	check(t, errors.Join(err, ana.leads(w.ap, alias, somewhere)))
	check(t, differs("home_region", link.HomeRegion, "eu"))
	ana.awaitAgreement()
}

func anotherSecretIsRefused(t *testing.T) {
	rig.StoresDoNotMatter(t)
	for name, flags := range map[string][]string{"TLS": nil, "plaintext": {"--plaintext"}} {
		t.Run(name, func(t *testing.T) {
			w := emptyWorld(t)
			w.eu = w.newRegion(t, "eu")
			check(t, w.eu.Start())
			ana := newOwner(t, w.eu)
			code := ana.create(w.eu, unique("private"))
			w.us = w.newRegion(t, "us")
			check(t, w.Form(append(flags, "--data", w.eu.DataDir)...))
			check(t, w.eu.Restart())
			right, err := os.ReadFile(w.us.File)
			check(t, err)
			file, err := regions.Load(w.us.File)
			check(t, err)
			file.Secret = secret.Generate().Hex()
			check(t, file.Save(w.us.File))

			stranger, err := serve(w.us).Start()
			check(t, err)
			t.Cleanup(stranger.Kill)
			testkit.Eventually(t, func() error {
				for _, log := range []string{stranger.Stderr(), w.eu.Logs()} {
					if !strings.Contains(log, "different cluster secrets") {
						return fmt.Errorf("no refusal in:\n%s", log)
					}
				}
				return nil
			})
			check(t, stranger.Stop())
			check(t, differs("what it announced", stranger.Stdout(), ""))
			status, err := w.us.Status()
			check(t, errors.Join(err, differs("events that it holds of eu", status["eu"].LinkEvents, 0)))
			check(t, ana.gets(w.eu, unique("unknown"), http.StatusNotFound))

			// The same pair links up once the secret is right.
			check(t, os.WriteFile(w.us.File, right, 0o600))
			contains(t, fails(t, serve(w.us)), "another cluster secret")
			check(t, w.NewDisks(w.us))
			check(t, w.us.Start())
			check(t, ana.leads(w.us, code, somewhere))
		})
	}
}
