package yourls

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const (
	pageLinks = 200
	// The most that one call reads. Large links come in short pages, so the pages have a bound of their own.
	maxLinks     = 5000
	maxPages     = 2 * maxLinks / pageLinks
	maxTextBytes = 2 << 20
)

// totals are those of all links that the caller can see.
type totals struct{ links, clicks, importedClicks uint64 }

func (t totals) fields() object {
	return object{{"total_links", t.links}, {"total_clicks", t.clicks + t.importedClicks}}
}

func (c call) totals(ctx context.Context) (totals, error) {
	count, err := c.service.CountLinks(ctx, c.who)
	if err != nil {
		return totals{}, err
	}
	stats, err := c.service.AllStats(ctx, c.who, api.AllStatsParams{StatsParams: allTime})
	return totals{links: count, clicks: stats.Clicks, importedClicks: stats.ImportedClicks}, err
}

func (c call) dbStats(ctx context.Context) (answer, error) {
	all, err := c.totals(ctx)
	if err != nil {
		return answer{}, err
	}
	fields := object{{"db-stats", all.fields()}, {"statusCode", "200"}, {"message", "success"}}
	return answer{status: http.StatusOK, fields: fields, simple: noPlainStats}, nil
}

func (c call) stats(ctx context.Context) (answer, error) {
	filter := cmp.Or(c.form.Get("filter"), "top")
	if !slices.Contains([]string{"top", "bottom", "last", "rand", "random"}, filter) {
		return answer{}, problem.Invalid("filter", "filter must be top, bottom, last or rand")
	}
	start, err := c.number("start")
	if err != nil {
		return answer{}, err
	}
	limit, err := c.number("limit")
	if err != nil {
		return answer{}, err
	}
	all, err := c.totals(ctx)
	if err != nil {
		return answer{}, err
	}
	var fields object
	if limit > 0 && start < all.links {
		rows, err := c.firstRows(ctx, filter, min(start+limit, all.links), all)
		if err != nil {
			return answer{}, err
		}
		fields = linksField(rows[min(int(start), len(rows)):])
	}
	fields = append(fields, object{{"stats", all.fields()}, {"statusCode", "200"}, {"message", "success"}}...)
	return answer{status: http.StatusOK, fields: fields, simple: noPlainStats}, nil
}

func (c call) number(name string) (uint64, error) {
	value, err := strconv.ParseUint(cmp.Or(c.form.Get(name), "0"), 10, 63)
	if err != nil {
		return 0, problem.Invalid(name, "%s must be a whole number, 0 or more", name)
	}
	return value, nil
}

// linksField is left out if there are no rows, as in YOURLS.
func linksField(rows []row) object {
	if len(rows) == 0 {
		return nil
	}
	links := make(object, len(rows))
	for i, r := range rows {
		links[i] = field{"link_" + strconv.Itoa(i+1), r.fields()}
	}
	return object{{"links", links}}
}

// firstRows gives the first count links in the filter's order. The catalogue has the order of last, and
// that of top if no clicks are imported. Any other is made here, from all links.
func (c call) firstRows(ctx context.Context, filter string, count uint64, all totals) ([]row, error) {
	switch {
	case count > maxLinks:
		return nil, problem.Invalid("limit", "start and limit reach only the first %d links: GET /v1/links pages through all", maxLinks)
	case filter == "last":
		return c.read(ctx, "newest", int(count))
	case filter == "top" && all.importedClicks == 0:
		return c.read(ctx, "clicks", int(count))
	case all.links > maxLinks && filter == "top":
		return nil, problem.Invalid("filter", "filter top cannot rank more than %d links if some have imported clicks: use last, or GET /v1/links?sort=clicks", maxLinks)
	case all.links > maxLinks:
		return nil, problem.Invalid("filter", "filter %s cannot order more than %d links: use last, or GET /v1/links", filter, maxLinks)
	}
	rows, err := c.read(ctx, "newest", int(all.links))
	if err != nil {
		return nil, err
	}
	switch filter {
	case "top":
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.clicks, a.clicks) })
	case "bottom":
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.clicks, b.clicks) })
	default:
		rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return rows[:min(int(count), len(rows))], nil
}

// read gives the first count links of all domains, in one of the catalogue's orders.
func (c call) read(ctx context.Context, sort string, count int) ([]row, error) {
	var rows []row
	params := api.ListParams{Domain: "*", Sort: sort}
	textBytes := 0
	for range maxPages {
		params.Limit = min(count-len(rows), pageLinks)
		// A page counts against the owner's budget until its context ends.
		reading, release := context.WithCancel(ctx)
		page, err := c.service.Links(reading, c.who, params)
		release()
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Links {
			rows = append(rows, rowOf(listed.Link, listed.Clicks+listed.ImportedClicks))
			textBytes += len(listed.ShortURL) + len(listed.LongURL) + len(listed.Title)
		}
		if textBytes > maxTextBytes {
			break
		}
		if len(rows) >= count || page.NextCursor == nil {
			return rows, nil
		}
		params.Cursor = *page.NextCursor
	}
	return nil, problem.Invalid("limit", "these links are too large to read in one call: use filter last with a lower limit, or GET /v1/links")
}
