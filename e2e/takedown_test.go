package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestASuspensionStopsAnOwnersLinksAndChanges(t *testing.T) {
	u, admin := begin(t), shared.Admin()
	host := unique("phish") + ".example"
	code := u.with(api.Options{Rules: []api.Rule{{Country: api.AnyOf{"DE"}, LongURL: "https://login." + host + "/"}}})
	u.shorten("https://not" + host + "/" + host)
	(&user{admin, t, shared, "admin"}).lists("links to the host", []string{code}, client.Param("host", host))

	u.click(code, nil)
	check(t, admin.Suspend(t.Context(), u.name, "phishing"))
	u.visitGets(code, http.StatusGone)
	contains(t, u.get(code).BlockReason, "suspended", "phishing")
	refused(t, failure(u.Shorten(t.Context(), api.NewLink{LongURL: somewhere})), 403, "", "suspended: phishing")
	refused(t, admin.Suspend(t.Context(), "admin", ""), 409, "", "your own")
	blocks, err := admin.Blocks(t.Context())
	check(t, err)
	contains(t, fmt.Sprint(blocks.Blocks), u.name)
	check(t, admin.Reinstate(t.Context(), u.name))
	u.click(code, nil)
}

func TestBlocklistsAndErasure(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "hosts.txt")
	check(t, os.WriteFile(list, []byte("# none yet\n"), 0o600))
	system := ownSystem(t, "--blocklist", list, "--deny-hosts", "denied.example")
	t.Run("a blocklist reaches existing links", func(t *testing.T) { blocklistReachesExistingLinks(newUser(t, system), list) })
	t.Run("erasure leaves no trace", func(t *testing.T) { erasureLeavesNoTrace(newUser(t, system), newUser(t, system)) })
}

func blocklistReachesExistingLinks(u *user, list string) {
	t := u.t
	refused(t, failure(u.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Options: api.Options{FallbackURL: new("www.DENIED.example")}})),
		422, "fallback_url", "denied")
	cached, cold := u.with(api.Options{FallbackURL: new("https://a.bad.example/")}), u.shorten("https://example.org/bad%2Eexe?x=1")
	u.click(cached, nil)
	becomes := func(entries string, status int) {
		check(t, os.WriteFile(list, []byte(entries), 0o600))
		testkit.Eventually(t, func() error {
			if got := u.visit(rig.Request{Target: "/" + cached}).Status; got != status {
				return fmt.Errorf("got %d, want %d", got, status)
			}
			return nil
		})
		u.visitGets(cold, status)
	}
	becomes("0.0.0.0 bad.example\r\nhttp://example.org/bad.exe\r\n", http.StatusGone)
	contains(t, u.get(cached).BlockReason, "a.bad.example", "hosts.txt")
	u.edit(cached, api.Edit{Clear: []string{"fallback_url"}})
	u.click(cached, nil)
	refused(t, failure(u.Restore(t.Context(), cached, 1)), 422, "long_url", "blocklist")
	becomes("example.org\n", http.StatusGone)
	becomes("# end\n", http.StatusFound)
}

func erasureLeavesNoTrace(u, leaving *user) {
	t, admin := u.t, u.system.Admin()
	const trace, kept = "zqxtrace", "zqxkept"
	erased := u.create(api.NewLink{LongURL: somewhere + trace, Alias: "Gone", Title: trace}, client.IdempotencyKey("once")).Code
	u.edit(erased, api.Edit{Tags: []string{trace}})
	other, theirs := u.shorten(somewhere+kept), leaving.shorten(somewhere+trace)
	u.click(erased, rig.Header{"Referer": "https://" + trace + ".example/"})
	u.click(theirs+"?utm_source="+trace, nil)
	u.click(other, rig.Header{"Referer": "https://" + kept + ".example/"})
	u.awaitClicks(other, 1, 0)
	if found, err := u.system.FilesHolding(trace); err != nil || len(found) == 0 {
		t.Fatalf("the search finds nothing before the erasure: %v", err)
	}

	refused(t, failure(u.Erase(t.Context(), erased)), 403, "", "admin")
	check(t, failure(admin.Erase(t.Context(), erased)))
	check(t, failure(admin.EraseOwner(t.Context(), leaving.name)))
	u.visitGets(erased, http.StatusGone)
	u.visitGets(theirs, http.StatusGone)
	refused(t, failure(leaving.Me(t.Context())), 401, "", "erased")
	awaitErasures(t, u.system)

	found, err := u.system.FilesHolding(trace)
	check(t, err)
	equal(t, "files with erased text", found, nil)
	equal(t, "referrers of the erased link", shares(u.awaitClicks(erased, 1, 0), "referrer"), map[string]uint64{"unknown": 1})
	equal(t, "referrers of its neighbour in the batch", shares(u.awaitClicks(other, 1, 0), "referrer"), map[string]uint64{kept + ".example": 1})
	history, err := u.History(t.Context(), erased)
	check(t, err)
	equal(t, "history", []any{len(history.Events), history.Events[0].Change}, []any{1, "erased"})
	refused(t, failure(u.Restore(t.Context(), erased, 1)), 410, "", "erased")
	check(t, u.system.Restart())
	u.reconnect()
	refused(t, failure(u.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Alias: "gone"})), 409, "alias", "taken")
	u.leadsTo("/"+other, somewhere+kept)
	check(t, failure(u.system.Command("verify").Output()))
}
