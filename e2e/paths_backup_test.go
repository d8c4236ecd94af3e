//go:build slow

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/testing/rig"
)

func TestUnusualCodesSurviveABackupAndAreErasedWhole(t *testing.T) {
	t.Parallel()
	const trace = "zqxtrace"
	system := systemWith(t, rig.Options{Stores: &rig.Stores{}})
	u := newUser(t, system)
	erased, neighbours := []string{"store/donut", "mail+"}, []string{"store", "mail"}
	u.importCodes(append(neighbours, erased...)...)
	for _, code := range erased {
		u.edit(code, api.Edit{LongURL: new(destinationOf(code) + trace)})
		u.click(code, rig.Header{"Referer": "https://" + trace + ".example/"})
		u.awaitClicks(code, 1, 0)
	}

	backup := filepath.Join(t.TempDir(), "backup.zip")
	endsWith(t, system.Command("backup", backup), 0, "Wrote")
	check(t, system.Stop())
	check(t, os.RemoveAll(system.DataDir))
	endsWith(t, system.Command("restore", backup), 0, "Restored")
	check(t, system.Start())
	u.reconnect()
	for _, code := range erased {
		equal(t, "referrers of "+code, shares(u.awaitClicks(code, 1, 0), "referrer"), map[string]uint64{trace + ".example": 1})
		u.leadsTo(link.Path(code), destinationOf(code)+trace)
		check(t, failure(system.Admin().Erase(t.Context(), code)))
	}

	awaitErasures(t, system)
	for _, text := range []string{trace, destinationOf(erased[0]), destinationOf(erased[1])} {
		found, err := system.FilesHolding(text)
		check(t, err)
		equal(t, "files with "+text, found, nil)
	}
	check(t, system.Restart())
	// An erased "mail+" must not turn into the preview of "mail".
	for _, code := range erased {
		u.visitGets(code, http.StatusGone)
	}
	for _, code := range neighbours {
		u.leadsTo(link.Path(code), destinationOf(code))
	}
	endsWith(t, system.Command("verify"), 0, "No differences")
}
