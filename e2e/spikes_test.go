package e2e

import (
	"slices"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// crowd sends 200 visits as fast as they go.
func (u *user) crowd(code, agent string) {
	atOnce(4, func(int) {
		for range 50 {
			u.click(code, rig.Header{"User-Agent": agent})
		}
	})
}

// clickedYesterday imports the visits, since a link can have no others from before it was made.
func (u *user) clickedYesterday(code string, people int) {
	visit := api.PastVisit{At: time.Now().Add(-24 * time.Hour), UserAgent: rig.BrowserAgent}
	span := api.VisitSpan{Code: code, Source: "old.example", Until: visit.At.Add(time.Hour).Truncate(time.Minute)}
	span.Visits = slices.Repeat([]api.PastVisit{visit}, people)
	check(u.t, failure(u.sendSpan(span)))
}

func TestASpikeOfPeopleIsReportedOnce(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t, rig.NATSOptions{}, rig.Stores{})
	members, err := cluster.Start([]string{"edge,writer,projector,analytics,console", "projector,notifier"}, "--outbound-allow", "loopback")
	check(t, err)
	ana, notifier := newUser(t, members[0]), members[1]
	alerts, _ := ana.subscribe(api.NewWebhook{Types: []string{api.LinkSpiked}})
	chat, _ := ana.subscribe(api.NewWebhook{Format: api.SlackFormat})
	crawled, daily, viral, later := ana.shorten(somewhere), ana.shorten(somewhere), ana.shorten(somewhere), ana.shorten(somewhere)
	ana.clickedYesterday(daily, 200)

	// An owner's links are checked in turn, so a wrong alert would come before the right one.
	ana.crowd(crawled, "Googlebot/2.1 (+http://www.google.com/bot.html)")
	ana.crowd(daily, rig.BrowserAgent)
	ana.awaitClicks(crawled, 0, 200)
	ana.crowd(viral, rig.BrowserAgent)
	alert := awaitTaken(t, alerts, 1)[0]
	if alert.Data.Code != viral || alert.Data.Rate < 360 || alert.Data.Rate > 1200 || alert.Data.UsualRate != 0 {
		t.Errorf("got %s, want a spike of %s", alert.JSON, viral)
	}
	contains(t, awaitTaken(t, chat, 1)[0].JSON, viral, "taking off")

	check(t, notifier.Restart())
	ana.crowd(viral, rig.BrowserAgent)
	ana.awaitClicks(viral, 400, 0)
	ana.crowd(later, rig.BrowserAgent)
	equal(t, "the link of the second alert", awaitTaken(t, alerts, 2)[1].Data.Code, later)
	var reader rig.FeedReader
	check(t, reader.CatchUp(t.Context(), ana.Client, client.Param("types", api.LinkSpiked)))
	equal(t, "spikes in the feed", len(reader.Events), 2)
}
