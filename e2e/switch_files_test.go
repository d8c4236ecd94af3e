//go:build slow

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestRebuildIntoOtherFilesAndBackUnderLoad(t *testing.T) {
	m, files := beginMove(t), newFiles(t)
	m.refuseEmptyStats()
	m.rebuild(files)
	m.switchTo(files)
	m.switchTo(views{})
	m.finish()
}

// refuseEmptyStats names a store that was never rebuilt, as a typing mistake would.
func (m *move) refuseEmptyStats() {
	check(m.t, os.WriteFile(m.config, fmt.Appendf(nil, "stats-file = %q\n", filepath.Join(m.t.TempDir(), "typo.db")), 0o600))
	check(m.t, m.system.Process.Hangup())
	testkit.Eventually(m.t, func() error {
		if !strings.Contains(m.system.Process.Stderr(), "have left the click log") {
			return errors.New("the switch has not been refused")
		}
		return nil
	})
	m.configure(m.t, views{})
}

func TestTheStoresOfAnotherSystemAreRefused(t *testing.T) {
	t.Parallel()
	files := newFiles(t)
	systemWith(t, rig.Options{Stores: &rig.Stores{}, Args: files.flags("--")})
	for _, setting := range files {
		fails(t, program.ServeCommand(t.TempDir(), "--"+setting[0], setting[1]), "another Waypost system")
	}
}
