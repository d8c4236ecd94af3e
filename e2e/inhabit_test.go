package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/backup"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// erasedText occurs only in the link and the person that inhabit erases.
const erasedText = "zqxerased"

// keptAlike makes answers independent of a system's ports, and of how old its clicks are.
var keptAlike = []string{"--base-url", baseURL, "--trusted-proxies", "loopback", "--country-header", countryHeader, "--detail-retention", "18250d"}

// answer is a request, and what it got. A later version may add fields to the body.
type answer struct {
	// Key is empty for a visit.
	Key      string `json:",omitempty"`
	Request  rig.Request
	Status   int
	Location string `json:",omitempty"`
	Body     any    `json:",omitempty"`
}

// ask leaves out the fields that follow the clock.
func (a answer) ask(t *testing.T, system *rig.System) answer {
	t.Helper()
	if a.Key == "" {
		response, err := system.Visit(t.Context(), a.Request)
		check(t, err)
		return answer{Request: a.Request, Status: response.Status, Location: response.Location()}
	}
	response := (&user{Client: system.Client(a.Key), t: t, system: system}).send(a.Request)
	got := answer{Key: a.Key, Request: a.Request, Status: response.Status}
	if response.Status == http.StatusOK {
		body := decode[map[string]any](t, response.Body)
		for _, field := range []string{"from", "to", "interval", "series", "as_of", "detail_from"} {
			delete(body, field)
		}
		if strings.HasPrefix(a.Request.Target, "/v1/feed") {
			delete(body, "next_cursor") // It holds as_of.
		}
		keys, _ := body["keys"].([]any)
		for _, key := range keys {
			delete(key.(map[string]any), "last_used_at") // Asking changes it.
		}
		got.Body = body
	}
	return got
}

// holds reports whether got has all of want. Only objects can have more.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			field, present := fields[name]
			ok = ok && present && holds(field, value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, holds)
	}
	return got == want
}

// answersAlike repeats the requests in order. Visits must come last, since they add clicks.
func answersAlike(t *testing.T, system *rig.System, answers []answer) {
	t.Helper()
	for _, want := range answers {
		testkit.Eventually(t, func() error {
			if got := want.ask(t, system); got.Status != want.Status || got.Location != want.Location || !holds(got.Body, want.Body) {
				texts, _ := json.Marshal([]answer{got, want})
				return fmt.Errorf("got and want: %s", texts)
			}
			return nil
		})
	}
}

// inhabit gives a system one of everything that it stores, and records how it then answers.
func inhabit(t *testing.T, system *rig.System) []answer {
	ctx, admin, ana, ben := t.Context(), system.Admin(), newUser(t, system), newUser(t, system)
	erased := ana.create(api.NewLink{LongURL: somewhere + erasedText, Alias: "erased"}).Code
	ana.click(erased, rig.Header{"Referer": "https://" + erasedText + ".example/"})
	check(t, failure(admin.Erase(ctx, erased)))

	plain := ana.create(api.NewLink{LongURL: somewhere + "plain"}, client.IdempotencyKey("once")).Code
	edited := ana.create(api.NewLink{LongURL: somewhere + "first", Alias: "Menü", Title: "Spring menu", Tags: []string{"print"}}).Code
	ana.edit(edited, api.Edit{LongURL: new(somewhere + "second"), RedirectStatus: new(uint32(307)), Options: api.Options{UTM: &api.UTM{Source: "flyer"}}})
	check(t, failure(ana.AddCode(ctx, edited, api.NewCode{Alias: "extra"})))
	deleted, undeleted := ana.shorten(somewhere+"deleted"), ana.create(api.NewLink{LongURL: somewhere + "undeleted", CodeStyle: "short"}).Code
	check(t, errors.Join(ana.Delete(ctx, deleted), ana.Delete(ctx, undeleted), failure(ana.Restore(ctx, undeleted, 1))))
	ruled := ana.with(api.Options{Rules: []api.Rule{{Country: api.AnyOf{"DE"}, LongURL: somewhere + "de"}}})
	guarded := ana.with(api.Options{Password: new("sesame")})
	usedUp := ana.with(api.Options{MaxClicks: new(uint64(1)), FallbackURL: new(somewhere + "late")})
	ana.click(usedUp, nil)
	blocked, lifted, suspended := ana.shorten(somewhere+"blocked"), ana.shorten(somewhere+"lifted"), ben.shorten(somewhere+"suspended")
	check(t, errors.Join(failure(admin.Block(ctx, blocked, "phishing")), failure(admin.Block(ctx, lifted, "a mistake")), admin.Unblock(ctx, lifted)))
	check(t, admin.Suspend(ctx, ben.name, "spam"))
	host := ana.addDomain(api.DomainSettings{Owners: []string{ana.name}, RootURL: new(somewhere + "home"), AssetLinks: []byte(`[]`)})
	ana.create(api.NewLink{LongURL: somewhere + "docs", Alias: "docs", Options: api.Options{ForwardPath: new(true), Card: &api.Card{Title: "Docs"}}})
	ana.create(api.NewLink{LongURL: somewhere + "own", Alias: "own", Domain: host})
	revoked, err := admin.CreateKey(ctx, api.NewKey{Name: "lost", Scope: "read", Owner: ana.name})
	check(t, err)
	check(t, admin.RevokeKey(ctx, revoked.ID))
	for i, country := range []string{"DE", "DE", "FR"} {
		ana.click(plain, rig.Header{countryHeader: country, "X-Forwarded-For": fmt.Sprint("203.0.113.", i), "Referer": "https://news.example/"})
	}
	split := []api.Variant{{Name: "a", LongURL: somewhere + "a"}, {Name: "b", LongURL: somewhere + "b"}}
	tracked := ana.with(api.Options{TrackConversions: new(true), Rules: []api.Rule{{Split: split}}})
	check(t, ana.convert(api.NewConversion{Click: ana.token(tracked, "DE"), Event: "sale", ID: "order-17", Amount: new(int64(1990)), Currency: "EUR"}))
	ana.awaitConversions(tracked, "sale 1 1 map[EUR:1990]")

	ofTeam := slices.Concat(inhabitTeam(t, system), inhabitEvents(t, system), inhabitPast(t, system))

	var visits, queries []answer
	visit := func(request rig.Request, status int, location string) {
		got := answer{Request: request}.ask(t, system)
		equal(t, request.Target, []any{got.Status, got.Location}, []any{status, location})
		visits = append(visits, got)
	}
	visit(rig.Request{Target: "/men%C3%BC"}, 307, somewhere+"second?utm_source=flyer")
	visit(rig.Request{Target: "/extra"}, 307, somewhere+"second?utm_source=flyer")
	visit(rig.Request{Target: "/" + ruled, Header: rig.Header{countryHeader: "DE"}}, 302, somewhere+"de")
	visit(rig.Request{Target: "/docs/a/b"}, 302, somewhere+"docs/a/b")
	visit(rig.Request{Target: "/docs", Header: rig.Header{"User-Agent": slack}}, 200, "")
	visit(rig.Request{Target: "/.well-known/assetlinks.json", Header: rig.Header{"Host": host}}, 200, "")
	visit(rig.Request{Target: "/" + guarded}, 200, "")
	visit(rig.Request{
		Method: http.MethodPost, Target: "/" + guarded, Body: "password=sesame", Header: rig.Header{"Content-Type": "application/x-www-form-urlencoded"},
	}, 303, somewhere)
	visit(rig.Request{Target: "/" + usedUp}, 302, somewhere+"late")
	visit(rig.Request{Target: "/" + undeleted}, 302, somewhere+"undeleted")
	visit(rig.Request{Target: "/" + lifted}, 302, somewhere+"lifted")
	visit(rig.Request{Target: "/own", Header: rig.Header{"Host": host}}, 302, somewhere+"own")
	visit(rig.Request{Target: "/", Header: rig.Header{"Host": host}}, 302, somewhere+"home")
	for _, gone := range []string{erased, deleted, blocked, suspended} {
		visit(rig.Request{Target: "/" + gone}, 410, "")
	}
	visit(rig.Request{Target: "/" + plain, Header: rig.Header{"User-Agent": "curl/8.5.0"}}, 302, somewhere+"plain")
	ana.awaitClicks(plain, 3, 1) // The last visit, and so all before it.
	awaitErasures(t, system)

	query := func(key string, status int, targets ...string) {
		for _, target := range targets {
			got := answer{Key: key, Request: rig.Request{Target: target}}.ask(t, system)
			equal(t, target, got.Status, status)
			queries = append(queries, got)
		}
	}
	for _, code := range []string{plain, "Men%C3%BC", deleted, undeleted, ruled, guarded, usedUp, blocked, lifted, erased, tracked} {
		query(ana.Key, 200, "/v1/links/"+code+"/history", "/v1/links/"+code+"/stats?window=all")
	}
	query(ana.Key, 200, "/v1/links/"+usedUp, "/v1/links/"+blocked, "/v1/links/extra/codes", "/v1/links/own?domain="+host,
		"/v1/links", "/v1/links?q=spring&tag=print", "/v1/links/"+plain+"/stats?window=all&country=DE", "/v1/stats?window=all", "/v1/keys")
	query(system.AdminKey, 200, "/v1/keys", "/v1/domains", "/v1/blocks", "/v1/erasures")
	query(revoked.Token, 401, "/v1/me")
	query(ben.Key, 404, "/v1/links/"+plain)
	for _, asked := range ofTeam {
		got := asked.ask(t, system)
		equal(t, asked.Request.Target, got.Status, asked.Status)
		queries = append(queries, got)
	}
	return append(queries, visits...)
}

// eachSaved visits the messages of a backup's logs.
func eachSaved(t *testing.T, path string, visit func(eventlog.Log, []byte)) {
	t.Helper()
	saved, err := backup.Open(t.Context(), path, func(string, uint64, uint64) {})
	check(t, err)
	defer saved.Close()
	for _, log := range saved.Logs {
		check(t, saved.EachMessage(t.Context(), log, func(message *pb.SavedMessage) error {
			visit(log.Name, message.GetData())
			return nil
		}))
	}
}
