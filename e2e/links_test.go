package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func TestEditChangesOnlyTheFieldsGiven(t *testing.T) {
	ana := begin(t)
	var header http.Header
	link := ana.create(api.NewLink{LongURL: somewhere, Title: "Menu", Tags: []string{"print"}, ForwardQuery: new(false)}, client.ResponseHeader(&header))
	path := "/v1/links/" + link.Code
	equal(t, "headers", []string{header.Get("ETag"), header.Get("Location"), header.Get(api.ReplayedHeader)}, []string{`"1"`, path, ""})
	equal(t, "link", *ana.get(link.Code), api.Link{
		ShortURL: baseURL + "/" + link.Code, Code: link.Code, Domain: "s.example", LongURL: somewhere, Title: "Menu", Tags: []string{"print"},
		RedirectStatus: 302, Rules: []api.Rule{}, Owner: ana.name, Version: 1, HomeRegion: link.HomeRegion, CreatedAt: link.CreatedAt, UpdatedAt: link.CreatedAt,
	})

	put := decode[api.Link](t, ana.send(rig.Request{Method: http.MethodPut, Target: path, Body: `{"title":"Winter"}`}).Body)
	equal(t, "after PUT", []any{put.LongURL, put.Title, put.Tags, put.ForwardQuery}, []any{somewhere, "Winter", []string{"print"}, false})
	cleared := ana.edit(link.Code, api.Edit{Clear: []string{"title", "tags", "forward_query"}})
	equal(t, "after nulls", []any{cleared.LongURL, cleared.Title, cleared.Tags, cleared.ForwardQuery}, []any{somewhere, "", []string{}, true})
	refused(t, failure(ana.Edit(t.Context(), link.Code, api.Edit{Clear: []string{"long_url"}})), 422, "long_url", "")
	equal(t, "ETag", ana.send(rig.Request{Target: path}).Header.Get("ETag"), `"3"`)
}

func TestAStaleIfMatchChangesNothing(t *testing.T) {
	ana := begin(t)
	code, stale := ana.shorten(somewhere), client.IfMatch(1)
	ana.edit(code, api.Edit{Title: new("first")}, stale)
	refused(t, failure(ana.Edit(t.Context(), code, api.Edit{Title: new("second")}, stale)), 412, "If-Match", "2")
	refused(t, ana.Delete(t.Context(), code, stale), 412, "If-Match", "2")
	refused(t, failure(ana.Restore(t.Context(), code, 1, stale)), 412, "If-Match", "2")
	for _, c := range []struct {
		header string
		status int
	}{{`"other"`, 412}, {`"2`, 400}, {``, 400}, {`"9", "2"`, 200}, {`*`, 200}} {
		equal(t, "If-Match: "+c.header, ana.send(rig.Request{
			Method: http.MethodPatch, Target: "/v1/links/" + code, Body: `{"tags":["a"]}`, Header: rig.Header{"If-Match": c.header},
		}).Status, c.status)
	}
	link := ana.get(code)
	equal(t, "link", []any{link.Title, link.Version}, []any{"first", uint64(4)})
}

func TestARetryWithItsIdempotencyKeyAppliesOnce(t *testing.T) {
	ana := begin(t)
	request, key := api.NewLink{LongURL: somewhere, Alias: unique("once")}, client.IdempotencyKey
	first := ana.create(request, key("create"))
	for range 2 {
		equal(t, "edit", ana.edit(first.Code, api.Edit{Title: new("t")}, client.IfMatch(1), key("edit")).Version, 2)
		check(t, ana.Delete(t.Context(), first.Code, key("delete")))
		check(t, failure(ana.Restore(t.Context(), first.Code, 1, key("restore"))))
		equal(t, "create", ana.create(request, key("create")), first)
	}
	equal(t, "version", ana.get(first.Code).Version, 4)
	refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere + "x"}, key("create"))), 422, "Idempotency-Key", "different request")

	ben := newUser(t, shared)
	equal(t, "the same key of another owner", ben.create(api.NewLink{LongURL: somewhere}, key("create")).Owner, ben.name)
}

func TestHistoryAndStatsOutliveADeletion(t *testing.T) {
	ana := begin(t)
	code := ana.create(api.NewLink{LongURL: somewhere, Alias: unique("story")}).Code
	ana.click(code, nil)
	ana.edit(code, api.Edit{LongURL: new(somewhere + "2")})
	check(t, ana.Delete(t.Context(), code))

	refused(t, failure(ana.Get(t.Context(), code)), 410, "", "deleted")
	refused(t, failure(ana.Edit(t.Context(), code, api.Edit{Title: new("t")})), 410, "", "deleted")
	refused(t, ana.Delete(t.Context(), code), 410, "", "deleted")
	refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Alias: code})), 409, "alias", "taken")
	check(t, failure(ana.History(t.Context(), code)))
	ana.awaitClicks(code, 1, 0)

	for _, version := range []uint64{0, 4} {
		refused(t, failure(ana.Restore(t.Context(), code, version)), 422, "version", "1 to 3")
	}
	check(t, failure(ana.Restore(t.Context(), code, 1)))
	var story []string
	for cursor := new(string); cursor != nil; {
		page, err := ana.History(t.Context(), code, client.Param("limit", "3"), client.Param("cursor", *cursor))
		check(t, err)
		for _, event := range page.Events {
			equal(t, "actor", event.By, api.Actor{ID: ana.id(), Name: "main", Owner: ana.name, Key: "main"})
			story = append(story, fmt.Sprintln(event.Version, event.Change, event.RestoredVersion, event.Link.LongURL, event.Link.Deleted))
		}
		cursor = page.NextCursor
	}
	equal(t, "history", story, []string{
		"1 created 0 https://example.org/ false\n", "2 edited 0 https://example.org/2 false\n",
		"3 deleted 0 https://example.org/2 true\n", "4 restored 1 https://example.org/ false\n",
	})
}

func TestListSearchAndPaging(t *testing.T) {
	ana := begin(t)
	var codes []string
	for i, title := range []string{"Spring sale", "Größe 100%", "spring menu", "Winter", "Gone"} {
		codes = append(codes, ana.create(api.NewLink{
			LongURL: fmt.Sprintf("%spage_%d", somewhere, i), Title: title, Tags: []string{[]string{"even", "odd"}[i%2]},
		}).Code)
	}
	check(t, ana.Delete(t.Context(), codes[4]))
	ana.edit(codes[1], api.Edit{ForwardQuery: new(false)})
	for _, c := range []struct {
		name, value string
		want        []int
	}{
		{"sort", "", []int{3, 2, 1, 0}}, {"sort", "oldest", []int{0, 1, 2, 3}}, {"sort", "updated", []int{1, 3, 2, 0}},
		{"q", "SPRING", []int{2, 0}}, {"q", "sale spring", []int{0}}, {"q", "größe", []int{1}}, {"q", "%", []int{1}},
		{"q", "page_3", []int{3}}, {"q", codes[2], []int{2}}, {"q", "nothing", nil},
		{"tag", "odd", []int{3, 1}}, {"tag", "od", nil}, {"deleted", "true", []int{4}},
	} {
		var want []string
		for _, i := range c.want {
			want = append(want, codes[i])
		}
		for _, limit := range []string{"", "1", "3"} {
			ana.lists(fmt.Sprint(c.name, "=", c.value, " limit=", limit), want, client.Param(c.name, c.value), client.Param("limit", limit))
		}
	}

	ana.click(codes[2], nil)
	ana.awaitClicks(codes[2], 1, 0)
	page, err := ana.List(t.Context(), client.Param("sort", "clicks"))
	check(t, err)
	equal(t, "the most clicked", slices.IndexFunc(page.Links, func(l api.ListedLink) bool { return l.Code == codes[2] && l.Clicks == 1 }), 0)
}
