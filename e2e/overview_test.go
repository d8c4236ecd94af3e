package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestStatsAcrossLinksMergeVisitors(t *testing.T) {
	u := begin(t)
	host, other := u.addDomain(api.DomainSettings{}), newUser(t, shared)
	a, b := u.create(api.NewLink{LongURL: somewhere, Tags: []string{"Print"}}).Code, u.shorten(somewhere)
	c := u.create(api.NewLink{LongURL: somewhere, Domain: host, Tags: []string{"print"}}).Code
	other.click(other.shorten(somewhere), nil)
	for _, person := range []string{"203.0.113.1", "203.0.113.2", "203.0.113.1"} {
		u.click(a, rig.Header{"X-Forwarded-For": person, countryHeader: "DE"})
	}
	u.click(b+"?utm_source==1%2B1", rig.Header{"X-Forwarded-For": "203.0.113.1", countryHeader: "FR"})
	u.click(b, rig.Header{"X-Forwarded-For": "203.0.113.3", countryHeader: "FR"})
	u.click(c, rig.Header{"X-Forwarded-For": "203.0.113.2", countryHeader: "FR", "Host": host})

	for want, options := range map[string][]client.Option{
		fmt.Sprintf("6 by 3: %s 3 %s 2 %s 1", a, b, c): {client.Param("window", "all")},
		fmt.Sprintf("4 by 2: %s 3 %s 1", a, c):         {client.Param("tag", "print"), client.Param("totals_only", "true")},
		fmt.Sprintf("1 by 1: %s 1", c):                 {client.Param("domain", host)},
		fmt.Sprintf("3 by 0: %s 2 %s 1", b, c):         {client.Param("country", "FR")},
	} {
		testkit.Eventually(t, func() error {
			stats := u.stats("", options...)
			got := fmt.Sprintf("%d by %d:", stats.Clicks, *cmp.Or(stats.UniqueVisitors, new(uint64)))
			for _, top := range stats.TopLinks {
				got += fmt.Sprint(" ", top.Code.Code, " ", top.Clicks)
			}
			if got != want {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		})
	}
	refused(t, failure(u.Stats(t.Context(), "", client.Param("owner", other.name))), 403, "owner", "admin")
	var table strings.Builder
	check(t, u.StatsCSV(t.Context(), "", &table))
	contains(t, table.String(), "\ncountry,DE,3,,,3,3\n", "\nutm_source,'=1+1,1,", "\nlink,"+baseURL+"/"+a+",3,")
}

func TestTheLiveStreamCountsOwnClicksUntilItsKeyIsRevoked(t *testing.T) {
	u := begin(t)
	other := newUser(t, shared)
	code, foreign := u.shorten(somewhere), other.shorten(somewhere)
	key, err := u.CreateKey(t.Context(), api.NewKey{Name: "screen", Scope: "read"})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var ticks, clicks uint64
	err = shared.Client(key.Token).Watch(ctx, "", func(tick api.Tick) error {
		if ticks++; ticks == 1 {
			other.click(foreign, nil)
			for range 3 {
				u.click(code, nil)
			}
		}
		for _, link := range tick.Links {
			equal(t, "a link in the stream", link.Code.Code, code)
		}
		clicks += tick.Clicks
		if clicks >= 3 {
			return u.RevokeKey(ctx, key.ID)
		}
		return nil
	})
	if clicks != 3 || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%d clicks, and then: %v", clicks, err)
	}
}

func TestBulkCallsAnswerForEachItemAndCanBeRetried(t *testing.T) {
	u := begin(t)
	type item = map[string]any
	alias := unique("bulk")
	statuses := func(action string, items ...item) (got []int) {
		for range 2 {
			result, err := u.Bulk(t.Context(), action, items, client.IdempotencyKey(action))
			check(t, err)
			var again []int
			for _, one := range result.Results {
				again = append(again, one.Status)
			}
			if got != nil {
				equal(t, "the retry of "+action, again, got)
			}
			got = again
		}
		return got
	}
	equal(t, "create", statuses("create", item{"long_url": somewhere, "alias": alias}, item{"long_url": somewhere, "alias": alias},
		item{"long_url": somewhere}, item{"url": somewhere}), []int{201, 409, 201, 422})
	equal(t, "edit", statuses("edit", item{"code": alias, "title": "first"}, item{"code": alias, "title": nil, "tags": []string{"b"}, "if_version": 2},
		item{"code": alias, "title": "late", "if_version": 1}, item{"code": "nothing", "title": "x"}), []int{200, 200, 412, 404})
	link := u.get(alias)
	equal(t, "the edited link", []any{link.Version, link.Title, link.Tags}, []any{uint64(3), "", []string{"b"}})
	equal(t, "delete", statuses("delete", item{"code": alias}), []int{204})
	testkit.Eventually(t, func() error {
		if codes := u.codes(); len(codes) != 1 {
			return fmt.Errorf("the owner has %v", codes)
		}
		return nil
	})
	refused(t, failure(u.Bulk(t.Context(), "delete", make([]item, 1001))), 422, "links", "limit is 1000")
}
