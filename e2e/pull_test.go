package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const pulledPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"

func oldShlink(t *testing.T, links ...rig.ShlinkLink) *rig.Shlink {
	old := rig.NewShlink(links...)
	t.Cleanup(old.Close)
	return old
}

func (u *user) pull(product, address string, args ...string) rig.Command {
	return u.system.CLI(u.Key, append([]string{"import", "--from", product, address, "--from-key", rig.ShlinkKey, "--edge", u.system.VisitorURL}, args...)...)
}

// awaitEver waits for exactly these totals of all time.
func (u *user) awaitEver(code string, people, bots uint64) (stats *api.Stats) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		stats = u.stats(code, client.Param("window", "all"), client.Param("interval", "day"))
		if stats.Clicks != people || stats.BotClicks != bots {
			return fmt.Errorf("%d clicks and %d bot clicks, want %d and %d", stats.Clicks, stats.BotClicks, people, bots)
		}
		return nil
	})
	return stats
}

func clicksBy(stats *api.Stats, dimension string) map[string]uint64 {
	clicks := map[string]uint64{}
	for _, row := range stats.Breakdowns[dimension] {
		clicks[row.Value] = row.Clicks
	}
	return clicks
}

func TestAPullFromShlinkBringsEachVisitOnce(t *testing.T) {
	ana := begin(t)
	today := time.Now().UTC().Truncate(24 * time.Hour)
	// Three visits share each second, so runs must end between seconds. They are stored newest first.
	busy := rig.ShlinkLink{Code: unique("Busy") + "/menü", LongURL: somewhere, Visits: 2400, Visit: func(n int) rig.ShlinkVisit {
		if n >= 2400 {
			return rig.ShlinkVisit{At: today.Add(-time.Hour)}
		}
		return rig.ShlinkVisit{
			At: today.AddDate(0, 0, -2-200*(n/1200)).Add(-time.Duration(n/3) * time.Second), Bot: n%4 == 0,
			Country: "de", Referrer: "https://m.facebook.com/private?id=7", UserAgent: pulledPhone,
		}
	}}
	oneVisit := func(int) rig.ShlinkVisit { return rig.ShlinkVisit{At: today.AddDate(0, 0, -1)} }
	ruled := rig.ShlinkLink{Code: unique("ruled"), LongURL: somewhere, Title: "Ruled", Tags: []string{"print"}, Rules: `[
		{"priority": 2, "longUrl": "https://example.org/de", "conditions": [{"type": "language", "matchKey": null, "matchValue": "de"}]},
		{"priority": 1, "longUrl": "https://example.org/ios", "conditions": [{"type": "device", "matchKey": null, "matchValue": "ios"}]}]`}
	limited := rig.ShlinkLink{Code: unique("limited"), LongURL: somewhere, MaxVisits: new(2), Visits: 1, Visit: oneVisit}
	expired := rig.ShlinkLink{Code: unique("expired"), LongURL: somewhere, ValidUntil: new(today.AddDate(-1, 0, 0))}
	old := oldShlink(t, busy, ruled, limited, expired)
	var requests atomic.Int64
	old.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		switch requests.Add(1) {
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		case 4:
			w.Header().Set("Content-Length", "100") // The answer is cut short.
		case 6:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			return false
		}
		return true
	})
	// An export file came first, with a total for the link.
	file := fmt.Sprintf("code,long_url,clicks\n%s,%s,2400\n", busy.Code, somewhere)
	check(t, failure(ana.Import(t.Context(), strings.NewReader(file), func(api.ImportLine) {})))

	endsWith(t, ana.pull("shlink", old.URL, "--dry-run"), 0, "nothing was changed: 3 created, 0 updated, 1 there already")
	endsWith(t, ana.pull("shlink", old.URL+"/rest/v3/"), 0, "3 created", "Visits: 2,401 added, 0 there already", "in no breakdown",
		"Check: 3 the same, 0 different, 1 with a click limit")
	stats := ana.awaitEver(busy.Code, 1800, 600+1) // The check's HEAD is a bot's click.
	equal(t, "imported_clicks", stats.ImportedClicks, 0)
	days := map[string]uint64{}
	for _, point := range stats.Series {
		if point.Clicks > 0 {
			days[point.Start.Format(time.DateOnly)] = point.Clicks
		}
	}
	day := func(ago int) string { return today.AddDate(0, 0, -ago).Format(time.DateOnly) }
	equal(t, "clicks by day", days, map[string]uint64{day(2): 2, day(3): 898, day(203): 900})
	for dimension, value := range map[string]string{"country": "DE", "referrer": "facebook.com", "device": "mobile", "os": "iOS"} {
		equal(t, "clicks by "+dimension, clicksBy(stats, dimension), map[string]uint64{value: 900, "unknown": 900})
	}
	equal(t, "the owner's clicks of all time", ana.stats("", client.Param("window", "all")).Clicks, 1801)
	visit := ana.visit(rig.Request{Target: "/" + ruled.Code, Header: rig.Header{"User-Agent": pulledPhone, "Accept-Language": "de"}})
	equal(t, "where the first rule leads", visit.Header.Get("Location"), "https://example.org/ios")
	equal(t, "the title", ana.get(ruled.Code).Title, "Ruled")

	// Meanwhile both links get visits there, and one of them is edited here.
	busy.Visits += 5
	limited.Visits = 2
	limited.Visit = func(n int) rig.ShlinkVisit {
		return rig.ShlinkVisit{At: today.AddDate(0, 0, -1).Add(time.Duration(n) * time.Hour)}
	}
	old.Set(busy, ruled, limited, expired)
	ana.edit(busy.Code, api.Edit{LongURL: new("https://example.org/moved")})
	endsWith(t, ana.pull("shlink", old.URL), 1, "left out "+busy.Code, "Visits: 6 added, 2,401 there already",
		rig.ShlinkHost+"/"+busy.Code+": there it leads to "+somewhere+", and here it leads to https://example.org/moved", "3 the same, 1 different")
	ana.visitGets(limited.Code, http.StatusGone)
	endsWith(t, ana.pull("shlink", old.URL, "--update", "--no-check"), 0, "1 updated, 3 there already", "Visits: 0 added, 2,407 there already")
	file = strings.Replace(file, ",2400", ",2410", 1)
	check(t, failure(ana.Import(t.Context(), strings.NewReader(file), func(api.ImportLine) {}, client.Param("update", "true"))))
	equal(t, "imported_clicks after a later file", ana.awaitEver(busy.Code, 1805, 600+2).ImportedClicks, 5)
}

func TestAPullRefusesWhatItCannotDoRight(t *testing.T) {
	rig.StoresDoNotMatter(t)
	ana := begin(t)
	ben := newUser(t, shared)
	oneVisit := func(int) rig.ShlinkVisit { return rig.ShlinkVisit{At: time.Now().Add(-time.Hour)} }
	byCity := rig.ShlinkLink{Code: unique("city"), LongURL: somewhere, Rules: `[
		{"priority": 1, "longUrl": "https://example.org/bonn", "conditions": [{"type": "geolocation-city-name", "matchValue": "Bonn"}]}]`}
	bens := rig.ShlinkLink{Code: ben.create(api.NewLink{LongURL: somewhere, Alias: unique("bens")}).Code, LongURL: somewhere, Visits: 1, Visit: oneVisit}
	unrelated := rig.ShlinkLink{Code: ana.create(api.NewLink{LongURL: somewhere, Alias: unique("anas")}).Code, LongURL: "https://example.org/other", Visits: 1, Visit: oneVisit}
	old := oldShlink(t, byCity, bens, unrelated)

	endsWith(t, ana.pull("shlink", old.URL, "--from-key", "wrong"), 1, "401", "not valid", "--from-key")
	endsWith(t, ana.pull("shlink", shared.VisitorURL), 1, "cannot read from shlink")
	endsWith(t, ana.pull("bitly", old.URL), 1, "shlink or yourls")
	endsWith(t, ana.pull("shlink", old.URL), 1, "nothing was imported", byCity.Code+": its rule 1", "geolocation-city-name")
	ana.visitGets(byCity.Code, http.StatusNotFound)
	endsWith(t, ana.pull("shlink", old.URL, "--accept-warnings", "--edge", old.URL), 1, "1 created", "2 left out", "Visits: 0 added", "does not lead to Waypost")
	ana.leadsTo("/"+byCity.Code, somewhere)
	old.Close()
	endsWith(t, ana.pull("shlink", old.URL), 1, "cannot read from shlink", "refused")
}

func TestAPullMissesNothingSilently(t *testing.T) {
	rig.StoresDoNotMatter(t)
	ana := begin(t)
	prefix := unique("s")
	links := make([]rig.ShlinkLink, 502)
	for i := range links {
		links[i] = rig.ShlinkLink{Code: fmt.Sprintf("%s-%03d", prefix, i), LongURL: somewhere}
	}
	old := oldShlink(t, links...)
	old.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("page") == "2" {
			old.Set(links[1:]...) // The link that began the second page moves to the first.
			old.Intercept(nil)
			old.ServeHTTP(w, r)
			return true
		}
		return false
	})
	endsWith(t, ana.pull("shlink", old.URL, "--no-check"), 0, "502 created")

	// A link without visits is edited here, and then gets one there that is too old and one that is not.
	edited := links[500]
	ana.edit(edited.Code, api.Edit{LongURL: new("https://example.org/moved")})
	edited.Visits = 2
	edited.Visit = func(n int) rig.ShlinkVisit {
		return rig.ShlinkVisit{At: time.Now().Truncate(time.Hour).AddDate(-30*n, 0, -1)}
	}
	old.Set(edited)
	endsWith(t, ana.pull("shlink", old.URL, "--no-check", "--no-visits"), 1, "1 left out")
	equal(t, "imported_clicks", ana.get(edited.Code).ImportedClicks, 2)
	endsWith(t, ana.pull("shlink", old.URL, "--no-check"), 1, "Visits: 1 added", "1 of 2 are over 20 years old")
	equal(t, "imported_clicks", ana.awaitEver(edited.Code, 1, 0).ImportedClicks, 1)
}

func TestAPullFromYOURLSFindsLinksThatFallBetweenPages(t *testing.T) {
	rig.StoresDoNotMatter(t)
	ana := begin(t)
	prefix := unique("y") + "-"
	var clicks atomic.Int64
	const links = 502
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code, isVisit := strings.CutPrefix(r.URL.Path, "/go/"+prefix); isVisit {
			http.Redirect(w, r, "https://example.org/"+code, http.StatusMovedPermanently)
			return
		}
		if r.URL.Path != "/go/yourls-api.php" || r.PostFormValue("signature") != rig.ShlinkKey {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		start, _ := strconv.Atoi(r.FormValue("start"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := map[string]any{}
		for i := start; i < min(start+limit, links); i++ {
			n := i
			if i == start && start > 0 {
				n-- // MySQL orders ties differently for each LIMIT.
			}
			page[fmt.Sprint("link_", i-start+1)] = map[string]any{
				"shorturl": fmt.Sprint("https://old.example/go/", prefix, n), "url": fmt.Sprint("https://example.org/", n),
				"title": "Fish &amp; chips", "timestamp": "2019-07-01 12:00:00", "clicks": fmt.Sprint(int64(n/500) * clicks.Load()),
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"links": page, "stats": map[string]any{"total_links": links}})
	}))
	defer old.Close()

	clicks.Store(7)
	endsWith(t, ana.pull("yourls", old.URL+"/go/yourls-api.php", "--tz", "Europe/Berlin"), 0, "502 created", "502 the same, 0 different")
	link := ana.get(prefix + "500")
	equal(t, "the link", []any{link.Title, link.ImportedClicks, link.CreatedAt.Hour(), link.ForwardQuery}, []any{"Fish & chips", uint64(7), 10, false})
	clicks.Store(9)
	endsWith(t, ana.pull("yourls", old.URL+"/go", "--no-check"), 0, "0 created, 2 updated, 500 there already")
	equal(t, "imported_clicks", ana.get(prefix+"500").ImportedClicks, 9)
}
