package e2e

import (
	"fmt"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestASpikeOfPeopleIsReportedOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, ownSystem(t, "--outbound-allow", "loopback"))
	feed, chat := rig.NewReceiver(), rig.NewReceiver()
	t.Cleanup(feed.Close)
	t.Cleanup(chat.Close)
	check(t, failure(feed.Subscribe(t.Context(), u.Client, api.NewWebhook{Types: []string{api.LinkSpiked}})))
	check(t, failure(chat.Subscribe(t.Context(), u.Client, api.NewWebhook{Format: api.SlackFormat})))
	crowd := func(code, agent string) {
		atOnce(4, func(int) {
			for range 50 {
				u.click(code, rig.Header{"User-Agent": agent})
			}
		})
	}
	awaitAlert := func(at *rig.Receiver, count int) (last rig.Event) {
		testkit.Eventually(t, func() error {
			taken := rig.Distinct(at.Taken())
			if len(taken) < count {
				return fmt.Errorf("%d alerts, want %d", len(taken), count)
			}
			last = taken[count-1]
			return nil
		})
		return last
	}

	crawled, viral, later := u.shorten(somewhere), u.shorten(somewhere), u.shorten(somewhere)
	crowd(crawled, "Googlebot/2.1 (+http://www.google.com/bot.html)")
	crowd(viral, rig.BrowserAgent)
	alert := awaitAlert(feed, 1)
	if alert.Data.Code != viral || alert.Data.Rate < 360 || alert.Data.Rate > 1200 || alert.Data.UsualRate != 0 {
		t.Errorf("got %s, want a spike of %s", alert.JSON, viral)
	}
	contains(t, awaitAlert(chat, 1).JSON, viral, "taking off")

	check(t, u.system.Restart())
	u.reconnect()
	crowd(viral, rig.BrowserAgent)
	// An owner's links are checked in turn, so this one's alert comes after any second one of the other.
	crowd(later, rig.BrowserAgent)
	equal(t, "the link of the second alert", awaitAlert(feed, 2).Data.Code, later)
	var reader rig.FeedReader
	check(t, reader.CatchUp(t.Context(), u.Client, client.Param("types", api.LinkSpiked)))
	equal(t, "spikes in the feed", len(reader.Events), 2)
}
