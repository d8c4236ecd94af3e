package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func (u *user) trackedLink(tags ...string) string {
	return u.create(api.NewLink{LongURL: somewhere, Tags: tags, Options: api.Options{TrackConversions: new(true)}}).Code
}

func (u *user) token(code, country string) string {
	u.t.Helper()
	token, err := u.system.ClickForToken(u.t.Context(), code, rig.Header{countryHeader: country})
	check(u.t, err)
	return token
}

func (u *user) convert(report api.NewConversion) error {
	return failure(u.ReportConversion(u.t.Context(), report))
}

func inWords(sums []api.ConversionSum) string {
	var words []string
	for _, sum := range sums {
		rate := 0.0
		if sum.Rate != nil {
			rate = *sum.Rate
		}
		words = append(words, fmt.Sprint(sum.Event, " ", sum.Count, rate, sum.Amounts))
	}
	return strings.Join(words, "; ")
}

func (u *user) awaitConversions(code, want string, options ...client.Option) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		if got := inWords(u.stats(code, options...).Conversions); got != want {
			return fmt.Errorf("the conversions of %q are %q, want %q", code, got, want)
		}
		return nil
	})
}

func TestConversionsShowInStatsListsCSVAndTheCLI(t *testing.T) {
	u := begin(t)
	code, quiet := u.trackedLink("spring"), u.trackedLink()
	german, japanese := u.token(code, "DE"), u.token(code, "JP")
	u.token(code, "DE")
	u.token(code, "FR")
	u.token(quiet, "FR")
	for _, report := range []api.NewConversion{
		{Click: german, Event: "sale", ID: "1", Amount: new(int64(1990)), Currency: "eur"},
		{Click: japanese, Event: "sale", ID: "1", Amount: new(int64(5)), Currency: "USD"},
		{Click: german, Event: "signup", ID: "1"},
	} {
		check(t, u.convert(report))
	}
	endsWith(t, u.system.CLI(u.Key, "convert", japanese, "sale", "2", "--amount", "3000", "--currency", "JPY"), 0, "Accepted", code)

	const all = "sale 2 0.5 map[EUR:1990 JPY:3000]; signup 1 0.25 map[]"
	u.awaitConversions(code, all)
	u.awaitConversions("", all, client.Param("tag", "spring"))
	u.awaitConversions("", "sale 2 0.4 map[EUR:1990 JPY:3000]; signup 1 0.2 map[]")
	u.awaitConversions(code, "sale 1 1 map[JPY:3000]", client.Param("country", "jp"), client.Param("device", "desktop"), client.Param("variant", "none"))
	equal(t, "another owner's conversions", newUser(t, u.system).stats("").Conversions, []api.ConversionSum{})
	unknown := u.stats(code, client.Param("browser", "Chrome"))
	equal(t, "conversions by browser", unknown.Conversions, nil)
	contains(t, unknown.ConversionsNote, "filter by browser")

	page, err := u.List(t.Context(), client.Param("tag", "spring"))
	check(t, err)
	equal(t, "listed conversions", inWords(page.Links[0].Conversions), all)
	endsWith(t, u.system.CLI(u.Key, "list"), 0, "sale 2 (50.0%, 19.90 EUR, 3,000 JPY); signup 1 (25.0%)")
	endsWith(t, u.system.CLI(u.Key, "stats", code), 0, "50.0%  19.90 EUR, 3,000 JPY", "2 converted")
	endsWith(t, u.system.CLI(u.Key, "stats", code, "--csv"), 0, "high,conversions,rate,amount,currency",
		"conversion,sale,,,,,,2,0.5,,", "amount,sale,,,,,,,,1990,EUR", "country,DE,2,,,2,2,2,,,", "country,FR,1,,,1,1,0,,,")
}

func TestABadConversionIsRefusedWithItsCause(t *testing.T) {
	u := begin(t)
	token := u.token(u.trackedLink(), "DE")
	for _, c := range []struct {
		field, cause string
		edit         func(*api.NewConversion)
	}{
		{"click", "not a valid token", func(c *api.NewConversion) { c.Click = token[:len(token)-4] }},
		{"event", "such as signup", func(c *api.NewConversion) { c.Event = "=SUM(A1)" }},
		{"event", "up to 64", func(c *api.NewConversion) { c.Event = strings.Repeat("e", 65) }},
		{"id", "1 to 128 bytes", func(c *api.NewConversion) { c.ID = "" }},
		{"amount", "from 0", func(c *api.NewConversion) { c.Amount = new(int64(-1)) }},
		{"currency", "needs its currency", func(c *api.NewConversion) { c.Currency = "" }},
		{"currency", "ISO 4217", func(c *api.NewConversion) { c.Currency = "euro" }},
	} {
		report := api.NewConversion{Click: token, Event: "sale", ID: "1", Amount: new(int64(1)), Currency: "EUR"}
		c.edit(&report)
		refused(t, u.convert(report), http.StatusUnprocessableEntity, c.field, c.cause)
	}
	report := api.NewConversion{Click: token, Event: "signup", ID: "1"}
	refused(t, newUser(t, u.system).convert(report), http.StatusForbidden, "click", "another owner's")
	reader, err := u.CreateKey(t.Context(), api.NewKey{Name: "reader", Scope: "read"})
	check(t, err)
	refused(t, failure(u.system.Client(reader.Token).ReportConversion(t.Context(), report)), http.StatusForbidden, "", "write scope")
}

func TestConversionsAreErasedBudgetedAndTimeLimited(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	u := newUser(t, system)
	erased, kept := u.trackedLink(), u.trackedLink()
	const secret = "order-to-forget"
	gone := api.NewConversion{Click: u.token(erased, ""), Event: "sale", ID: secret}
	stays := api.NewConversion{Click: u.token(kept, ""), Event: "signup", ID: "1"}
	check(t, errors.Join(u.convert(gone), u.convert(stays)))
	u.awaitConversions("", "sale 1 0.5 map[]; signup 1 0.5 map[]")

	check(t, failure(system.Admin().Erase(t.Context(), erased)))
	refused(t, u.convert(gone), http.StatusGone, "click", "erased")
	awaitErasures(t, system)
	u.awaitConversions("", "signup 1 0.5 map[]")
	found, err := system.FilesHolding(secret)
	check(t, err)
	equal(t, "files with the erased conversion", found, nil)

	system.Options.Args = append(system.Options.Args, "--conversion-window", "1ms", "--conversion-rate", "0.01")
	check(t, system.Restart())
	u.reconnect()
	refused(t, u.convert(stays), http.StatusUnprocessableEntity, "click", "too old")
	refused(t, u.convert(stays), http.StatusTooManyRequests, "", "--conversion-rate")
	refused(t, newUser(t, system).convert(stays), http.StatusForbidden, "click", "another owner's")
}
