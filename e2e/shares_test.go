package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// readerOf is whoever has a share's address.
func (u *user) readerOf(share *api.CreatedShare, err error) *user {
	u.t.Helper()
	check(u.t, err)
	return &user{Client: u.system.Client(rig.ShareToken(share.URL)), t: u.t, system: u.system, name: share.ID}
}

func (u *user) awaitSharedClicks(want uint64) (stats *api.Stats) {
	u.t.Helper()
	testkit.Eventually(u.t, func() (err error) {
		stats, err = u.SharedStats(u.t.Context())
		check(u.t, err)
		if stats.Clicks != want {
			return fmt.Errorf("the share shows %d clicks, want %d", stats.Clicks, want)
		}
		return nil
	})
	return stats
}

// isShutOut checks that a reader is refused, and not told why.
func (u *user) isShutOut() {
	u.t.Helper()
	for _, target := range []string{"/v1/shared", "/v1/shared/stats", "/v1/shared/stats.csv"} {
		refused(u.t, problemIn(u.send(rig.Request{Target: target})), 401, "", "these stats are not shared any more")
	}
}

// whyStopped is what the list of shares says of one, or "unlisted".
func (u *user) whyStopped(id string) string {
	u.t.Helper()
	list, err := u.Shares(u.t.Context())
	check(u.t, err)
	for _, share := range list.Shares {
		if share.ID == id {
			return share.Stopped
		}
	}
	return "unlisted"
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q shows in:\n%.2000s", part, text)
		}
	}
}

func TestAShareShowsNothingButClicks(t *testing.T) {
	ana := begin(t)
	ctx := t.Context()
	const private = "zqxprivate"
	split := splitBetween(private+"a", private+"b")
	split.Name = private
	link := ana.create(api.NewLink{LongURL: somewhere + private, Title: private, Tags: []string{"spring", private}, Options: api.Options{
		Rules: []api.Rule{split}, UTM: &api.UTM{Campaign: private}, TrackConversions: new(true),
	}})
	other := ana.shorten(somewhere)
	ben := newUser(t, shared)
	bens := ben.trackedLink("spring")
	ana.click(other, nil)
	ben.click(bens, nil)
	check(t, ana.convert(api.NewConversion{Click: ana.token(link.Code, "DE"), Event: private, ID: "1", Amount: new(int64(1990)), Currency: "EUR"}))
	ana.awaitConversions(link.Code, private+" 1 1 map[EUR:1990]")
	ben.awaitClicks(bens, 1, 0)

	ofLink := ana.readerOf(ana.ShareLink(ctx, link.Code, api.NewShare{Name: private}))
	ofTag := ana.readerOf(ana.ShareTag(ctx, "Spring", api.NewShare{Name: private}))
	equal(t, "an open link's campaign", ofLink.awaitSharedClicks(1).Breakdowns["utm_campaign"][0].Value, private)
	equal(t, "a tag's top links", ofTag.awaitSharedClicks(1).TopLinks, []api.TopLink{
		{Code: api.Code{ShortURL: link.ShortURL, Code: link.Code, Domain: link.Domain}, Clicks: 1},
	})

	ana.edit(link.Code, api.Edit{Options: api.Options{Password: new("open sesame")}})
	for _, reader := range []*user{ofLink, ofTag} {
		for _, target := range []string{"/v1/shared", "/v1/shared/stats", "/v1/shared/stats.csv"} {
			response := reader.send(rig.Request{Target: target})
			equal(t, target, response.Status, 200)
			lacks(t, response.Body, private, ana.name, other, bens, "example.org", "EUR", `"`+link.HomeRegion+`"`, "region", "edits", "variant", `"conversions":1`)
		}
		stats := reader.awaitSharedClicks(1)
		equal(t, "dimensions", slices.Sorted(maps.Keys(stats.Breakdowns)), []string{"browser", "country", "device", "os", "referrer", "trigger"})
		equal(t, "as_of", slices.Collect(maps.Keys(stats.AsOf)), []string{"all"})
		// A filter would answer guesses.
		for _, hidden := range []string{"utm_campaign", "variant", "region"} {
			refused(t, failure(reader.SharedStats(ctx, client.Param(hidden, private))), 422, hidden, "cannot be filtered")
		}
		for _, other := range []string{"owner", "tag", "domain"} {
			equal(t, "the status with "+other, client.Status(failure(reader.SharedStats(ctx, client.Param(other, "x")))), 422)
		}
		filtered, err := reader.SharedStats(ctx, client.Param("country", "FR"))
		check(t, err)
		equal(t, "clicks from France", filtered.Clicks, 0)
	}

	withSales := ana.readerOf(ana.ShareLink(ctx, link.Code, api.NewShare{Conversions: true}))
	equal(t, "conversions that were shared", inWords(withSales.awaitSharedClicks(1).Conversions), private+" 1 1 map[EUR:1990]")
}

func TestAShareStops(t *testing.T) {
	admin := shared.Admin()
	for name, c := range map[string]struct {
		stop   func(ana *user, code, keyID, shareID string) error
		listed string
	}{
		"when it is revoked":          {func(ana *user, _, _, id string) error { return ana.RevokeShare(t.Context(), id) }, "unlisted"},
		"with its maker's key":        {func(ana *user, _, id, _ string) error { return ana.RevokeKey(t.Context(), id) }, "whoever made it may no longer share"},
		"when its link is erased":     {func(_ *user, code, _, _ string) error { return failure(admin.Erase(t.Context(), code)) }, "what it showed was erased"},
		"when its owner is erased":    {func(ana *user, _, _, _ string) error { return failure(admin.EraseOwner(t.Context(), ana.name)) }, "what it showed was erased"},
		"when its owner is suspended": {func(ana *user, _, _, _ string) error { return admin.Suspend(t.Context(), ana.name, "spam") }, "its owner is suspended"},
	} {
		t.Run(name, func(t *testing.T) {
			ana := newUser(t, shared)
			code := ana.shorten(somewhere)
			key, err := ana.CreateKey(t.Context(), api.NewKey{Name: "intern", Scope: "links"})
			check(t, err)
			reader := ana.readerOf(shared.Client(key.Token).ShareLink(t.Context(), code, api.NewShare{}))
			reader.awaitSharedClicks(0)
			equal(t, "at first", ana.whyStopped(reader.name), "")
			check(t, c.stop(ana, code, key.ID, reader.name))
			reader.isShutOut()
			equal(t, "in the list", (&user{Client: admin, t: t}).whyStopped(reader.name), c.listed)
		})
	}
}

func TestALinkThatMovesLeavesItsShares(t *testing.T) {
	ana := begin(t)
	ben, ctx := newUser(t, shared), t.Context()
	code := ana.trackedLink("spring")
	ana.click(code, nil)
	ofLink, ofTag := ana.readerOf(ana.ShareLink(ctx, code, api.NewShare{})), ana.readerOf(ana.ShareTag(ctx, "spring", api.NewShare{}))
	ofTag.awaitSharedClicks(1)
	check(t, failure(shared.Admin().HandOver(ctx, code, api.Handover{Owner: ben.name})))
	ofLink.isShutOut()
	equal(t, "in the old owner's list", ana.whyStopped(ofLink.name), "its link has moved to another owner")
	equal(t, "in the new owner's list", ben.whyStopped(ofLink.name), "unlisted")
	equal(t, "the tag's top links", len(ofTag.awaitSharedClicks(0).TopLinks), 0)
}

func TestAShareFollowsItsMakersRole(t *testing.T) {
	ana := begin(t)
	code, ctx, maker := ana.shorten(somewhere), t.Context(), ana.person("editor")
	reader := ana.readerOf(maker.ShareLink(ctx, code, api.NewShare{}))
	check(t, failure(ana.ChangeRole(ctx, ana.name, maker.MemberID, "viewer")))
	reader.isShutOut()
	check(t, failure(ana.ChangeRole(ctx, ana.name, maker.MemberID, "editor")))
	reader.awaitSharedClicks(0)
	equal(t, "signing in with a share", reader.send(rig.Request{Method: http.MethodPost, Target: "/session"}).Status, 403)
	check(t, ana.RemoveMember(ctx, ana.name, maker.MemberID))
	reader.isShutOut()
}

func TestAShareExpires(t *testing.T) {
	ana := begin(t)
	code, ctx := ana.shorten(somewhere), t.Context()
	refused(t, failure(ana.ShareLink(ctx, code, api.NewShare{ExpiresAt: new(time.Now().Add(-time.Second))})), 422, "expires_at", "in the past")
	ana.readerOf(ana.ShareLink(ctx, code, api.NewShare{ExpiresAt: new(time.Now().Add(time.Hour))})).awaitSharedClicks(0)

	var brief *api.CreatedShare
	testkit.Eventually(t, func() (err error) { // On a stalled machine, the time can pass before the writer decides.
		brief, err = ana.ShareLink(ctx, code, api.NewShare{ExpiresAt: new(time.Now().Add(time.Second))})
		return err
	})
	time.Sleep(time.Until(*brief.ExpiresAt))
	ana.readerOf(brief, nil).isShutOut()
	equal(t, "in the list", ana.whyStopped(brief.ID), "unlisted")
}

func TestSharesAreMadeListedAndRevoked(t *testing.T) {
	ana := begin(t)
	code, ctx, waypost := ana.shorten(somewhere), t.Context(), cliOf(t, ana.Key)
	extra, err := ana.AddCode(ctx, code, api.NewCode{Alias: unique("extra")})
	check(t, err)
	bare := ana.send(rig.Request{Method: http.MethodPost, Target: "/v1/links/" + extra.Code + "/shares", Header: rig.Header{"X-Forwarded-Proto": "https", "Host": "links.example"}})
	equal(t, "the status without a body", bare.Status, 201)
	first := decode[api.CreatedShare](t, bare.Body)
	contains(t, first.URL, "https://links.example/share#wpshare_")
	equal(t, "the link of an extra code's share", first.Link.Code, code)

	address := strings.TrimSpace(waypost("shares", "create", "--tag", "a/b", "--name", "Acme", "--expires-at", "2999-01-31"))
	contains(t, address, shared.APIURL+"/share#")
	contains(t, waypost("shares", "create", code), "/share#")
	listed := waypost("shares")
	contains(t, listed, first.ID, baseURL+"/"+code, "the tag a/b", "Acme", "2999-01-31", "never")
	lacks(t, listed+ana.send(rig.Request{Target: "/v1/shares"}).Body, "wpshare_")
	contains(t, waypost("shares", "revoke", first.ID), "Revoked")
	for target, want := range map[string]int{"/v1/shares": 2, "/v1/links/" + code + "/shares": 1, "/v1/tags/A%2FB/shares": 1, "/v1/tags/a/shares": 0} {
		equal(t, target, decode[api.ShareList](t, ana.send(rig.Request{Target: target}).Body).Total, want)
	}

	fails(t, shared.CLI(ana.Key, "shares", "create"), "either a CODE or --tag")
	fails(t, shared.CLI(ana.Key, "shares", "revoke", first.ID), "no such share")
	refused(t, failure(ana.ShareTag(ctx, " ", api.NewShare{})), 422, "tag", "empty")
	refused(t, failure(ana.ShareLink(ctx, code, api.NewShare{Name: "a\nb"})), 422, "name", "control characters")
	refused(t, failure(shared.Admin().ShareTag(ctx, "a", api.NewShare{}, client.Param("owner", "nobody"))), 422, "owner", "no owner")
	(&user{Client: shared.Client("wpshare_guessed"), t: t, system: shared}).isShutOut()
}

func TestASharesCrowdHasABudgetOfItsOwn(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system := ownSystem(t, "--log-level", "debug")
	ana, ctx := newUser(t, system), t.Context()
	code := ana.shorten(somewhere)
	crowded := ana.readerOf(ana.ShareLink(ctx, code, api.NewShare{}))
	quiet := ana.readerOf(ana.ShareTag(ctx, "spring", api.NewShare{}))

	var mu sync.Mutex
	var turnedAway error
	testkit.Eventually(t, func() error {
		atOnce(150, func(i int) {
			switch i {
			case 100:
				equal(t, "the owner's own stats", failure(ana.Stats(ctx, code)), nil)
			case 101:
				equal(t, "another share", failure(quiet.SharedStats(ctx)), nil)
			default:
				if err := failure(crowded.SharedStats(ctx)); err != nil {
					mu.Lock()
					defer mu.Unlock()
					turnedAway = err
				}
			}
		})
		if turnedAway == nil {
			return fmt.Errorf("no reader of %s was turned away", crowded.name)
		}
		return nil
	})
	refused(t, turnedAway, 429, "", "too many people")
	metrics, err := rig.Send(ctx, system.OpsURL, rig.Request{Target: "/metrics"})
	check(t, err)
	contains(t, metrics.Body, `owner="`+ana.name+`/shares"`)
	lacks(t, metrics.Body, `owner="`+ana.name+`"`)

	// The share outlasts a restart, and its token is kept nowhere.
	logs := system.Logs()
	check(t, system.Restart())
	crowded.reconnect()
	crowded.awaitSharedClicks(0)
	lacks(t, metrics.Body+logs+system.Logs(), crowded.Key)
	files, err := system.FilesHolding(crowded.Key)
	check(t, err)
	equal(t, "files with the token", files, nil)
}
