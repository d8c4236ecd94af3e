package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func scanService(t *testing.T) *rig.ScanService {
	service := rig.NewScanService()
	t.Cleanup(service.Close)
	return service
}

// awaitBlock gives the block's reason.
func (u *user) awaitBlock(code string) (reason string) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		link := u.get(code)
		reason = link.BlockReason
		if !link.Blocked {
			return fmt.Errorf("%s is not blocked", code)
		}
		return nil
	})
	return reason
}

func awaitScanner(t *testing.T, system *rig.System, service string, wanted func(api.Scanner) bool) {
	t.Helper()
	testkit.Eventually(t, func() error {
		status, err := system.Admin().Status(t.Context())
		if err == nil && !slices.ContainsFunc(status.Scanners, func(s api.Scanner) bool { return s.Service == service && wanted(s) }) {
			err = fmt.Errorf("the scanners are %+v", status.Scanners)
		}
		return err
	})
}

func TestAnUnblockOutlastsItsFinding(t *testing.T) {
	t.Parallel()
	const mistaken, harmful, turned = "https://mistaken.example/", "https://harmful.example/", "https://turned.example/"
	service := scanService(t)
	service.List(mistaken, "SOCIAL_ENGINEERING")
	service.List(harmful, "MALWARE")
	system := ownSystem(t, service.WebRiskArgs()...)
	u := newUser(t, system)
	code, other := u.shorten(mistaken), u.shorten(turned)
	contains(t, u.awaitBlock(code), "suspected of phishing", "Advisory provided by Google")
	u.visitGets(code, http.StatusGone)
	check(t, system.Admin().Unblock(t.Context(), code))

	// A backup lacks the scanner's place, so every link is checked again.
	backup := filepath.Join(t.TempDir(), "backup.zip")
	check(t, system.Stop())
	endsWith(t, system.Command("backup", backup), 0)
	check(t, os.RemoveAll(system.DataDir))
	check(t, system.Options.Stores.Drop())
	endsWith(t, system.Command("restore", backup), 0)
	before := len(service.Asked())
	check(t, system.Start())
	u.reconnect()
	awaitScanner(t, system, "web-risk", func(s api.Scanner) bool {
		return slices.Contains(service.Asked()[before:], mistaken) && s.EarlierLinksAt == nil
	})

	// A restart empties the cache, so that a click shows what has been listed since.
	check(t, system.Stop())
	service.List(turned, "UNWANTED_SOFTWARE")
	check(t, system.Start())
	u.reconnect()
	awaitScanner(t, system, "web-risk", func(api.Scanner) bool { return true })
	u.visit(rig.Request{Target: "/" + other}) // It gets 410 if the scanner repeated its last checks after the restart.
	contains(t, u.awaitBlock(other), "unwanted software")
	u.leadsTo("/"+code, mistaken)

	u.edit(code, api.Edit{Options: api.Options{FallbackURL: new(harmful)}})
	contains(t, u.awaitBlock(code), "malware")
	equal(t, "the key in the log", strings.Contains(system.Logs(), rig.ScanKey), false)
}

func TestAScannerThatIsDownDelaysNothing(t *testing.T) {
	t.Parallel()
	const forHook, forWebRisk = "https://spam.example/a?b=c", "https://harmful.example/"
	webRisk, hook := scanService(t), scanService(t)
	webRisk.AnswerWith(func(string) int { return http.StatusServiceUnavailable })
	webRisk.List(forWebRisk, "MALWARE")
	hook.List(forHook, "spam")
	system := ownSystem(t, slices.Concat(webRisk.WebRiskArgs(), hook.HookArgs())...)
	awaitScanner(t, system, "web-risk", func(s api.Scanner) bool { return s.EarlierLinksAt == nil })
	u := newUser(t, system)
	waiting := u.shorten(forWebRisk)
	u.leadsTo("/"+waiting, forWebRisk)
	equal(t, "the hook's reason", u.awaitBlock(u.shorten(forHook)), "spam found at …")

	awaitScanner(t, system, "web-risk", func(s api.Scanner) bool { return s.Down && s.BacklogSeconds > 0 })
	endsWith(t, system.CLI(system.AdminKey, "status"), 0, "SCANNER", "down", "it answered 503 UNAVAILABLE")
	metrics, err := system.Metrics(t.Context())
	check(t, err)
	backlog, err := metrics.Sum("waypost_notifier_scan_backlog_seconds")
	check(t, err)
	equal(t, "a backlog in the metrics", backlog > 0, true)

	webRisk.AnswerWith(func(string) int { return http.StatusOK })
	u.awaitBlock(waiting)
	awaitScanner(t, system, "web-risk", func(s api.Scanner) bool { return !s.Down && s.BacklogSeconds == 0 })
}
