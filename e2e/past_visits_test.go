package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// pastSpan is a first span, of a person's visit from this referrer and a bot's, both yesterday.
func pastSpan(code, referrer string) api.VisitSpan {
	at := time.Now().Truncate(time.Hour).AddDate(0, 0, -1)
	return api.VisitSpan{Code: code, Source: "old.example", Until: at.Add(time.Second), Visits: []api.PastVisit{
		{At: at, Country: "PT", Referrer: "https://" + referrer + "/page", UserAgent: pulledPhone}, {At: at, Bot: true},
	}}
}

func (u *user) sendSpan(span api.VisitSpan) (api.LinkVisits, error) {
	u.t.Helper()
	answer, err := u.ImportVisits(u.t.Context(), []api.VisitSpan{span})
	if err != nil {
		return api.LinkVisits{}, err
	}
	if refusal := answer.Results[0].Problem; refusal != nil {
		return api.LinkVisits{}, refusal
	}
	return answer.Results[0], nil
}

func TestSpansOfPastVisitsNeverOverlap(t *testing.T) {
	ana := begin(t)
	ben := newUser(t, shared)
	code := ana.shorten(somewhere)
	span := pastSpan(code, "blog.example")
	changed := func(change func(*api.VisitSpan)) error {
		other := span
		change(&other)
		return failure(ana.sendSpan(other))
	}
	refused(t, failure(ben.sendSpan(span)), http.StatusNotFound, "", "no link")
	refused(t, changed(func(r *api.VisitSpan) { r.Until = span.Visits[0].At }), 422, "visits", "not between")
	refused(t, changed(func(r *api.VisitSpan) { r.Until = r.Until.AddDate(1, 0, 0) }), 422, "until", "future")
	refused(t, changed(func(r *api.VisitSpan) { r.Visits = []api.PastVisit{{At: time.Unix(1, 0)}} }), 422, "visits", "20 years")
	refused(t, changed(func(r *api.VisitSpan) { r.Visits = slices.Repeat(r.Visits, 501) }), 422, "visits", "1000")
	full := span
	full.Visits = slices.Repeat(span.Visits, 500)
	refused(t, failure(ana.ImportVisits(t.Context(), slices.Repeat([]api.VisitSpan{full}, 6))), 422, "links", "5000")

	// Of rivals for the same stretch of time, one wins.
	longer := span
	longer.Until = span.Until.Add(time.Minute)
	rivals, failures := []api.VisitSpan{span, longer}, make([]error, 2)
	refused(t, failure(ana.ImportVisits(t.Context(), rivals)), 422, "links", "twice")
	before := time.Now()
	atOnce(2, func(i int) { failures[i] = failure(ana.sendSpan(rivals[i])) })
	winner := slices.Index(failures, nil)
	refused(t, failures[1-winner], http.StatusConflict, "from", "another import")
	span = rivals[winner]
	history, err := ana.History(t.Context(), code)
	check(t, err)
	endsWith(t, ana.system.CLI(ana.Key, "undo", history.Events[0].By.ID, "--since", before.Format(time.RFC3339Nano), "--dry-run"),
		0, "2 imported visits stay")
	again, err := ana.sendSpan(span)
	check(t, err)
	equal(t, "the count after a repeat", again.Count, 2)
	refused(t, changed(func(r *api.VisitSpan) { r.Source = "other.example" }), http.StatusConflict, "source", "old.example")

	ana.click(code, nil) // It follows the repeat in the log.
	ana.awaitEver(code, 2, 1)
	var reader rig.FeedReader
	check(t, reader.CatchUp(t.Context(), ana.Client, client.Param("types", api.ClicksCounted)))
	var people, bots uint64
	for _, event := range rig.Distinct(reader.Events) {
		people += event.Data.Clicks
		bots += event.Data.BotClicks
	}
	equal(t, "the feed's clicks", []uint64{people, bots}, []uint64{2, 1})
}

// The click log refuses the span after its link has recorded it, which is the state that a crash can leave.
func TestASpanThatMissedTheClickLogIsBroughtByTheNextPull(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	cluster := ownCluster(t, rig.NATSOptions{}, rig.Stores{})
	members, err := cluster.Start([]string{"edge,writer,projector,analytics,console"})
	check(t, err)
	ana, ctx := newUser(t, members[0]), t.Context()
	conn, err := cluster.NATS.Connect()
	check(t, err)
	defer conn.Close()
	js := jetStream(t, conn)
	limitBatches := func(bytes int32) {
		log, err := js.Stream(ctx, string(eventlog.Clicks))
		check(t, err)
		config := log.CachedInfo().Config
		config.MaxMsgSize = bytes
		check(t, failure(js.UpdateStream(ctx, config)))
	}
	span := pastSpan(ana.create(api.NewLink{LongURL: somewhere, Alias: "crashed"}).Code, "blog.example")
	limitBatches(10)
	refused(t, failure(ana.sendSpan(span)), http.StatusServiceUnavailable, "", "count once")
	limitBatches(eventlog.MaxMessageBytes)
	check(t, members[0].Restart())
	ana.reconnect()

	old := oldShlink(t, rig.ShlinkLink{Code: span.Code, LongURL: somewhere, Visits: 3, Visit: func(n int) rig.ShlinkVisit {
		return rig.ShlinkVisit{At: span.Visits[0].At.Add(time.Duration(n/2) * time.Second), Bot: n == 1}
	}})
	endsWith(t, ana.pull("shlink", old.URL, "--no-check"), 0, "Visits: 1 added, 2 there already")
	ana.awaitEver(span.Code, 2, 1)
	testkit.Eventually(t, func() error {
		state, err := ana.sendSpan(api.VisitSpan{Code: span.Code, Source: span.Source})
		if state.SendAgain || state.Count != 3 {
			return fmt.Errorf("the link's visits are %+v", state)
		}
		return err
	})
}

// inhabitPast stores past visits, also of a link that is then erased, and gives the requests that show them.
func inhabitPast(t *testing.T, system *rig.System) []answer {
	eve := newUser(t, system)
	kept, erased := eve.shorten(somewhere), eve.shorten(somewhere)
	check(t, failure(eve.sendSpan(pastSpan(kept, "blog.example"))))
	check(t, failure(eve.sendSpan(pastSpan(erased, erasedText+".example"))))
	eve.awaitEver("", 2, 2)
	check(t, failure(system.Admin().Erase(t.Context(), erased)))
	ask := func(request rig.Request) answer { return answer{Key: eve.Key, Request: request, Status: http.StatusOK} }
	return []answer{
		ask(rig.Request{Target: "/v1/links/" + kept + "/stats?window=all"}), ask(rig.Request{Target: "/v1/links/" + kept + "/history"}),
		ask(rig.Request{Method: http.MethodPost, Target: "/v1/import/visits", Body: fmt.Sprintf(`{"links": [{"code": %q, "source": "old.example"}]}`, kept)}),
	}
}
