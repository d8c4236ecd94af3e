package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/testkit"
)

// tally counts errors by status, and nil as 0.
func tally(t *testing.T, errs []error) map[int]int {
	t.Helper()
	counts := map[int]int{}
	for _, err := range errs {
		if err != nil && client.Status(err) == 0 {
			t.Error(err)
		}
		counts[client.Status(err)]++
	}
	return counts
}

func TestOneAliasHasOneWinner(t *testing.T) {
	ana := begin(t)
	// The claims queue up, so on a stalled machine the last ones run out of time and must ask again.
	ana.RetryFor = testkit.Patience
	alias, errs := unique("Race"), make([]error, 50)
	spellings := []string{alias, strings.ToLower(alias), strings.ToUpper(alias)}
	atOnce(len(errs), func(i int) {
		_, errs[i] = ana.Shorten(t.Context(), api.NewLink{LongURL: fmt.Sprint(somewhere, i), Alias: spellings[i%3]})
	})
	equal(t, "answers", tally(t, errs), map[int]int{0: 1, 409: 49})
	for _, spelling := range spellings {
		ana.leadsTo("/"+spelling, fmt.Sprint(somewhere, slices.Index(errs, nil)))
	}
}

func TestOneIdempotencyKeyMakesOneLink(t *testing.T) {
	ana := begin(t)
	links, errs, headers := make([]*api.Link, 12), make([]error, 12), make([]http.Header, 12)
	atOnce(len(links), func(i int) {
		links[i], errs[i] = ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere}, client.IdempotencyKey("k"), client.ResponseHeader(&headers[i]))
	})
	replays := 0
	for i := range links {
		check(t, errs[i])
		equal(t, "link", links[i], links[0])
		if headers[i].Get(api.ReplayedHeader) == "true" {
			replays++
		}
	}
	equal(t, "replays", replays, 11)
	ana.lists("links", []string{links[0].Code})
}

func TestConcurrentEditsLoseNoUpdate(t *testing.T) {
	ana := begin(t)
	code, errs := ana.shorten(somewhere), make([]error, 12)
	atOnce(len(errs), func(i int) {
		_, errs[i] = ana.Edit(t.Context(), code, api.Edit{Title: new(fmt.Sprint(i))}, client.IfMatch(1))
	})
	equal(t, "answers under If-Match", tally(t, errs), map[int]int{0: 1, 412: 11})
	title := fmt.Sprint(slices.Index(errs, nil))

	atOnce(len(errs), func(i int) {
		edit := api.Edit{Tags: []string{"kept"}}
		if i > 0 {
			edit = api.Edit{LongURL: new(fmt.Sprint(somewhere, i))}
		}
		_, errs[i] = ana.Edit(t.Context(), code, edit)
	})
	equal(t, "answers", tally(t, errs), map[int]int{0: 12})
	link := ana.get(code)
	equal(t, "link", []any{link.Version, link.Title, link.Tags}, []any{uint64(14), title, []string{"kept"}})
}
