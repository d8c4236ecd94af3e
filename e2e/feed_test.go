package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// told lists events as "type code", each id once.
func told(events []rig.Event) (all []string) {
	for _, event := range rig.Distinct(events) {
		all = append(all, event.Type+" "+event.Data.Code)
	}
	return all
}

func textOf(events []rig.Event) string {
	var text strings.Builder
	for _, event := range events {
		text.WriteString(event.JSON)
	}
	return text.String()
}

// awaitFeed reads from the beginning until the feed tells just this.
func (u *user) awaitFeed(want []string, options ...client.Option) (reader rig.FeedReader) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		reader = rig.FeedReader{}
		check(u.t, reader.CatchUp(u.t.Context(), u.Client, options...))
		if got := told(reader.Events); !slices.Equal(got, want) {
			return fmt.Errorf("the feed tells %q, want %q", got, want)
		}
		return nil
	})
	return reader
}

func TestTheFeedTellsALinksWholeLife(t *testing.T) {
	ana := begin(t)
	ctx, admin, ben := t.Context(), shared.Admin(), newUser(t, shared)
	ben.click(ben.shorten(somewhere), nil)
	link := ana.create(api.NewLink{LongURL: somewhere, Title: "First", Options: api.Options{TrackConversions: new(true)}})
	code, extra := link.Code, unique("extra")
	asCreated := ana.send(rig.Request{Target: "/v1/links/" + code}).Body
	token := ana.token(code, "DE")
	ana.awaitClicks(code, 1, 0)
	for range 2 {
		check(t, ana.convert(api.NewConversion{Click: token, Event: "sale", ID: "17", Amount: new(int64(1990)), Currency: "EUR"}))
	}
	ana.edit(code, api.Edit{Options: api.Options{Password: new("sesame")}})
	check(t, errors.Join(failure(ana.AddCode(ctx, code, api.NewCode{Alias: extra})), ana.Delete(ctx, extra)))
	check(t, errors.Join(ana.Delete(ctx, code), failure(ana.Restore(ctx, code, 1))))
	check(t, errors.Join(failure(admin.Block(ctx, code, "phishing")), admin.Unblock(ctx, code)))

	want := []string{
		"link.created " + code, "clicks.counted " + code, "conversion.created " + code, "link.updated " + code, "code.added " + extra,
		"code.removed " + extra, "link.deleted " + code, "link.restored " + code, "link.blocked " + code, "link.unblocked " + code,
	}
	reader := ana.awaitFeed(want, client.Param("limit", "3"))
	events := rig.Distinct(reader.Events)
	equal(t, "the created link", decode[struct{ Data api.Link }](t, events[0].JSON).Data, decode[api.Link](t, asCreated))
	contains(t, events[2].JSON, `"event":"sale"`, `"id":"17"`, `"amount":1990`, `"currency":"EUR"`)
	equal(t, "the block's reason", events[8].Data.Reason, "phishing")
	lacks(t, textOf(events), "argon2", "sesame")
	ana.awaitFeed([]string{want[0], want[8]}, client.Param("types", "link.blocked, link.created"))
	ana.awaitFeed(want[8:], client.Param("since", events[8].Timestamp.Format(time.RFC3339Nano)))
	(&user{admin, t, shared, "admin"}).awaitFeed(want, client.Param("owner", ana.name))

	if len(reader.AsOf) != 1 || reader.AsOf["local"].Before(events[0].Timestamp.Add(-6*time.Second)) {
		t.Errorf("as_of is %v at the end of a feed that began at %v", reader.AsOf, events[0].Timestamp)
	}
	refused(t, failure(ana.Feed(ctx, client.Param("types", "link.clicked"))), 422, "types", "clicks.counted")
	refused(t, failure(ana.Feed(ctx, client.Param("cursor", "LINKS0-1"))), 422, "cursor", "next_cursor")
	refused(t, failure(ana.Feed(ctx, client.Param("cursor", reader.Cursor), client.Param("since", "2026-01-01T00:00:00Z"))), 422, "since", "cursor")
}

func TestErasedContentNeverLeaves(t *testing.T) {
	t.Parallel()
	system := ownSystem(t, "--outbound-allow", "loopback")
	ctx, admin, ana, ben := t.Context(), system.Admin(), newUser(t, system), newUser(t, system)
	receiver, webhook := ana.subscribe(api.NewWebhook{})
	ana.setPaused(webhook.ID, true)
	ben.subscribe(api.NewWebhook{URL: "/" + erasedText, Name: erasedText})
	var follower rig.FeedReader
	check(t, follower.CatchUp(ctx, ana.Client))

	kept := ana.shorten(somewhere)
	erased := ana.create(api.NewLink{LongURL: somewhere + erasedText, Options: api.Options{TrackConversions: new(true)}}).Code
	ana.click(kept, nil)
	check(t, ana.convert(api.NewConversion{Click: ana.token(erased, ""), Event: erasedText, ID: "1"}))
	ana.click(kept, rig.Header{"User-Agent": "curl/8.5.0"})
	ana.awaitClicks(kept, 1, 1)
	check(t, errors.Join(failure(admin.Erase(ctx, erased)), failure(admin.EraseOwner(ctx, ben.name))))
	var atOnce rig.FeedReader
	check(t, atOnce.CatchUp(ctx, ana.Client))
	lacks(t, textOf(atOnce.Events), erasedText)

	awaitErasures(t, system)
	ana.setPaused(webhook.ID, false)
	check(t, follower.CatchUp(ctx, ana.Client)) // The batches that it had yet to read have been replaced.
	check(t, atOnce.CatchUp(ctx, ana.Client))
	awaitTaken(t, receiver, len(rig.Distinct(follower.Events)))
	for _, events := range [][]rig.Event{follower.Events, atOnce.Events, receiver.Taken()} {
		lacks(t, textOf(events), erasedText)
		contains(t, strings.Join(told(events), ","), "link.erased "+erased)
		counts := map[string][2]uint64{}
		for _, event := range rig.Distinct(events) {
			count := counts[event.Data.Code]
			counts[event.Data.Code] = [2]uint64{count[0] + event.Data.Clicks, count[1] + event.Data.BotClicks}
		}
		equal(t, "people and bots", counts, map[string][2]uint64{kept: {1, 1}, erased: {1, 0}})
	}
	listed, err := admin.Webhooks(ctx)
	check(t, err)
	equal(t, "webhooks that are left", listed.Total, 1)
	files, err := system.FilesHolding(erasedText)
	check(t, err)
	equal(t, "files that hold what was erased", files, nil)
}

func TestAFeedThatHasMissedClicksSaysSo(t *testing.T) {
	t.Parallel()
	ana := newUser(t, ownSystem(t, "--click-log-age", "1s", "--read-time", "1m"))
	code := ana.shorten(somewhere)
	reader := ana.awaitFeed([]string{"link.created " + code})
	ana.click(code, nil)
	var missed *api.Problem
	testkit.Eventually(t, func() error {
		_, err := ana.Feed(t.Context(), client.Param("cursor", reader.Cursor))
		if !errors.As(err, &missed) || missed.Status != 410 {
			return fmt.Errorf("got %w, want a 410", err)
		}
		return nil
	})
	contains(t, missed.Detail, "clicks.counted", "from region local between")
	later := ana.shorten(somewhere)
	resumed := rig.FeedReader{Cursor: missed.NextCursor}
	check(t, resumed.CatchUp(t.Context(), ana.Client))
	equal(t, "after the gap", told(resumed.Events), []string{"link.created " + later})
}
