package yourls

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

// catalogue holds links whose short URL is their place in a list. Link n has n imported clicks, if any are imported.
type catalogue struct {
	backend
	links, pageLinks, urlBytes int
	imported                   uint64 // 0 or 1
}

func (c catalogue) CountLinks(context.Context, access.Principal) (uint64, error) {
	return uint64(c.links), nil
}

func (c catalogue) AllStats(context.Context, access.Principal, api.AllStatsParams) (api.Stats, error) {
	return api.Stats{ImportedClicks: c.imported}, nil
}

func (c catalogue) Links(_ context.Context, _ access.Principal, in api.ListParams) (page api.LinkPage, _ error) {
	from, _ := strconv.Atoi(in.Cursor)
	to := min(from+in.Limit, from+c.pageLinks, c.links)
	for n := from; n < to; n++ {
		link := api.Link{ShortURL: strconv.Itoa(n), LongURL: strings.Repeat("x", c.urlBytes), ImportedClicks: uint64(n) * c.imported}
		page.Links = append(page.Links, api.ListedLink{Link: link})
	}
	if to < c.links {
		page.NextCursor = new(strconv.Itoa(to))
	}
	return page, nil
}

func TestStatsAreRightOrRefused(t *testing.T) {
	few := catalogue{links: maxLinks, pageLinks: pageLinks, imported: 1}
	many := catalogue{links: maxLinks + 1, pageLinks: pageLinks, imported: 1}
	for _, c := range []struct {
		catalogue   catalogue
		query, want string
	}{
		{few, "limit=2", "[4999 4998]"},
		{few, "filter=bottom&limit=2&start=1", "[1 2]"},
		{few, "filter=last&limit=9223372036854775807&start=4998", "[4998 4999]"},
		{few, "filter=rand&limit=1&start=5000", "[]"},
		{few, "limit=-1", "limit must be a whole number"},
		{few, "filter=best", "filter must be"},
		{many, "filter=bottom", "[]"},
		{many, "filter=last&limit=2&start=199", "[199 200]"},
		{many, "filter=last&limit=1&start=5000", "only the first 5000"},
		{many, "filter=top&limit=1", "imported clicks"},
		{many, "filter=rand&limit=1", "cannot order more than 5000"},
		{catalogue{links: 1e6, pageLinks: pageLinks}, "filter=top&limit=2", "[0 1]"},
		{catalogue{links: 200, pageLinks: pageLinks, urlBytes: 16 << 10}, "limit=200", "too large"},
		{catalogue{links: 200, pageLinks: 1}, "limit=200", "too large"},
	} {
		form, _ := url.ParseQuery(c.query)
		result, err := call{service: c.catalogue, form: form}.stats(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(shortURLsIn(result))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s of %+v: got %.200s, want %s", c.query, c.catalogue, got, c.want)
		}
	}
}

func shortURLsIn(a answer) (shortURLs []any) {
	if a.fields[0].name != "links" {
		return nil
	}
	for _, link := range a.fields[0].value.(object) {
		shortURLs = append(shortURLs, link.value.(object)[0].value)
	}
	return shortURLs
}
