package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func numberedTags(n int) []string {
	tags := make([]string, n)
	for i := range tags {
		tags[i] = fmt.Sprintf("%064d", i)
	}
	return tags
}

func TestBadBodiesAreRefusedAndStoreNothing(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	with := func(members string) string { return `{"long_url":"https://example.org/new",` + members + `}` }
	for _, c := range []struct {
		body         string
		status       int
		field, cause string
	}{
		{``, 400, "body", "empty"},
		{`{"long_url":`, 400, "body", "not valid JSON"},
		{`long_url=https://example.org/`, 400, "body", "not valid JSON"},
		{strings.Repeat("[", 100_000), 400, "body", "not valid JSON"},
		{`[]`, 422, "body", "object"},
		{with(`"titel":"a"`), 422, "titel", "not a known field"},
		{with(`"title":"a","title":"b"`), 422, "title", "twice"},
		{with(`"title":5`), 422, "title", "string"},
		{with("\"title\":\"\xff\""), 422, "title", "UTF-8"},
		{with(`"title":"` + strings.Repeat("a", 1025) + `"`), 422, "title", "1024"},
		{with(`"tags":"a"`), 422, "tags", "array"},
		{with(`"tags":[null]`), 422, "tags", "empty"},
		{with(`"tags":["` + strings.Join(numberedTags(51), `","`) + `"]`), 422, "tags", "50"},
		{with(`"tags":["` + strings.Repeat("a", 65) + `"]`), 422, "tags", "64"},
		{with(`"ttl_days":"7"`), 422, "ttl_days", "number"},
		{with(`"ttl_days":0`), 422, "ttl_days", "from 1"},
		{with(`"ttl_days":9223372036854775807`), 422, "ttl_days", "from 1"},
		{with(`"expires_at":"tomorrow"`), 422, "expires_at", "RFC 3339"},
		{with(`"expires_at":"2001-01-01T00:00:00Z"`), 422, "expires_at", "past"},
		{with(`"expires_at":"2999-01-01T00:00:00Z","ttl_days":1`), 422, "ttl_days", "not both"},
		{with(`"title":"a"` + strings.Repeat(" ", 1<<20)), 413, "body", "1 MiB"},
	} {
		refused(t, problemIn(ana.send(rig.Request{Method: http.MethodPost, Target: "/v1/shorten", Body: c.body})), c.status, c.field, c.cause)
		refused(t, problemIn(ana.send(rig.Request{Method: http.MethodPatch, Target: "/v1/links/" + code, Body: c.body})), c.status, c.field, c.cause)
	}
	refused(t, problemIn(ana.send(rig.Request{Method: http.MethodPost, Target: "/v1/shorten", Body: `{}`})), 422, "long_url", "required")
	refused(t, failure(ana.Edit(t.Context(), code, api.Edit{})), 422, "", "no field")
	refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Domain: "other.example"})), 422, "domain", "other.example")
	refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere}, client.IdempotencyKey(strings.Repeat("k", 256)))), 422, "Idempotency-Key", "255")
	ana.lists("links", []string{code})
	equal(t, "version", ana.get(code).Version, 1)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	ana := begin(t)
	link := "/v1/links/" + ana.shorten(somewhere)
	for _, c := range []struct {
		request      rig.Request
		status       int
		field, cause string
	}{
		{rig.Request{Target: "/v2/links"}, 404, "", "/openapi.json"},
		{rig.Request{Target: "/v1/shorten"}, 405, "", "POST"},
		{rig.Request{Target: "/v1/links/" + strings.Repeat("a", 5000)}, 404, "", "no link"},
		{rig.Request{Target: "/v1/links/%FF"}, 400, "path", "UTF-8"},
		{rig.Request{Target: "/v1/me", Header: rig.Header{"Cookie": strings.Repeat("a", 32<<10)}}, 431, "", "32 KiB"},
		{rig.Request{Target: "/v1/links?limit=0"}, 422, "limit", "1"},
		{rig.Request{Target: "/v1/links?limit=201"}, 422, "limit", "200"},
		{rig.Request{Target: "/v1/links?limit=many"}, 422, "limit", "integer"},
		{rig.Request{Target: "/v1/links?sort=best"}, 422, "sort", "newest"},
		{rig.Request{Target: "/v1/links?cursor=x"}, 422, "cursor", "cursor"},
		{rig.Request{Target: "/v1/links?tags=a"}, 422, "tags", "unknown"},
		{rig.Request{Target: "/v1/links?tag=a&tag=b"}, 422, "tag", "more than once"},
		{rig.Request{Target: "/v1/links?q=%FF"}, 422, "q", "UTF-8"},
		{rig.Request{Target: "/v1/links?q=100%"}, 400, "query", "malformed"},
		{rig.Request{Target: link + "?domain=other.example"}, 422, "domain", "s.example"},
		{rig.Request{Target: link + "/history?cursor=x"}, 422, "cursor", "next_cursor"},
		{rig.Request{Target: link + "/stats?window=soon"}, 422, "window", "30d"},
		{rig.Request{Target: link + "/stats?tz=Mars/Olympus"}, 422, "tz", "IANA"},
		{rig.Request{Target: link + "/stats?from=2026-06-02&to=2026-06-01"}, 422, "from", "before"},
		{rig.Request{Target: link + "/stats?interval=fortnight"}, 422, "interval", "day"},
		{rig.Request{Target: link + "/stats?contry=DE"}, 422, "contry", "unknown"},
	} {
		refused(t, problemIn(ana.send(c.request)), c.status, c.field, c.cause)
	}
}

func TestInputAtEachLimitIsAccepted(t *testing.T) {
	ana := begin(t)
	alias := (unique("long") + strings.Repeat("a", 128))[:128]
	ana.create(api.NewLink{
		LongURL: somewhere, Alias: alias, Domain: "s.example", Title: strings.Repeat("t", 1024), Tags: numberedTags(50),
	}, client.IdempotencyKey(strings.Repeat("k", 255)))
	ana.leadsTo("/"+alias, somewhere)

	const body = `{"long_url":"https://example.org/"}`
	for name, request := range map[string]rig.Request{
		"curl -d":      {Body: body, Header: rig.Header{"Content-Type": "application/x-www-form-urlencoded", "Accept": "*/*"}},
		"a BOM":        {Body: "\uFEFF" + body, Header: rig.Header{"Content-Type": "application/json; charset=utf-8"}},
		"a full body":  {Body: body + strings.Repeat(" ", 1<<20-len(body))},
		"a large head": {Body: body, Header: rig.Header{"Cookie": strings.Repeat("a", 31<<10), "Accept": "text/html"}},
	} {
		request.Method, request.Target = http.MethodPost, "/v1/shorten"
		equal(t, name, ana.send(request).Status, http.StatusCreated)
	}
}

func TestCreationIsLimitedForEachOwner(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system := ownSystem(t, "--create-rate", "0.001", "--create-burst", "3")
	ana, ben := newUser(t, system), newUser(t, system)
	codes := []string{ana.shorten(somewhere), ana.shorten(somewhere), ana.shorten(somewhere)}
	var header http.Header
	refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: somewhere}, client.ResponseHeader(&header))), 429, "", "--create-rate")
	if header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	ana.lists("links", codes, client.Param("sort", "oldest"))
	ana.edit(codes[0], api.Edit{Title: new("edits are not limited")})
	ben.shorten(somewhere)
	for range 4 {
		check(t, failure(system.Admin().Shorten(t.Context(), api.NewLink{LongURL: somewhere})))
	}
}
