//go:build slow

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestAnErasureReachesStoresThatWereBuiltBeforeIt(t *testing.T) {
	t.Parallel()
	system := systemWith(t, rig.Options{Stores: &rig.Stores{}})
	u, leaving := newUser(t, system), newUser(t, system)
	const trace, kept = "zqxtrace", "zqxkept"
	erased, theirs, other := u.shorten(somewhere+trace), leaving.shorten(somewhere+trace), u.shorten(somewhere+kept)
	u.click(erased, rig.Header{"Referer": "https://" + trace + ".example/"})
	u.click(theirs+"?utm_source="+trace, nil)
	u.click(other, rig.Header{"Referer": "https://" + kept + ".example/"})
	u.awaitClicks(erased, 1, 0)
	leaving.awaitClicks(theirs, 1, 0)
	u.awaitClicks(other, 1, 0)

	// In the data folder, so that FilesHolding searches them.
	links, stats := filepath.Join(system.DataDir, "new-links.db"), filepath.Join(system.DataDir, "new-stats.db")
	succeeds(t, system.Command("rebuild", "--to-links-file", links, "--to-stats-file", stats))
	check(t, failure(system.Admin().Erase(t.Context(), erased)))
	check(t, failure(system.Admin().EraseOwner(t.Context(), leaving.name)))
	awaitErasures(t, system)
	found, err := system.FilesHolding(trace)
	check(t, err)
	equal(t, "files with erased text before the switch", found, []string{links, stats})

	system.Options.Args = append(system.Options.Args, "--links-file", links, "--stats-file", stats)
	check(t, system.Restart())
	u.reconnect()
	// No polling: the new store must not answer with erased detail even once.
	equal(t, "referrers of the erased link", shares(u.stats(erased), "referrer"), map[string]uint64{"unknown": 1})
	equal(t, "referrers of another link", shares(u.stats(other), "referrer"), map[string]uint64{kept + ".example": 1})
	testkit.Eventually(t, func() error {
		found, err := system.FilesHolding(trace)
		if len(found) > 0 {
			return fmt.Errorf("erased text is in %v", found)
		}
		return err
	})
}
