package yourls

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// Clients compare these with YOURLS's, so they are the same to the letter.
const (
	notFound     = "Error: short URL not found"
	noPlainStats = "Need either XML or JSON format for stats"
)

var allTime = api.StatsParams{Window: "all", TotalsOnly: true}

func (c call) expand(ctx context.Context) (answer, error) {
	name := linkNamed(c.form.Get("shorturl"))
	link, err := c.service.Link(ctx, c.who, name)
	if isMissing(err) {
		fields := object{{"keyword", name.Code}, {"message", notFound}, {"errorCode", "404"}}
		return answer{status: http.StatusNotFound, fields: fields, simple: "not found"}, nil
	}
	if err != nil {
		return answer{}, err
	}
	return answer{status: http.StatusOK, simple: link.LongURL, fields: object{
		{"keyword", link.Code}, {"shorturl", link.ShortURL}, {"longurl", link.LongURL}, {"title", link.Title},
		{"message", "success"}, {"statusCode", "200"},
	}}, nil
}

func (c call) linkStats(ctx context.Context) (answer, error) {
	link, err := c.service.Link(ctx, c.who, linkNamed(c.form.Get("shorturl")))
	if isMissing(err) {
		return answer{status: http.StatusNotFound, fields: object{{"statusCode", "404"}, {"message", notFound}}, simple: noPlainStats}, nil
	}
	if err != nil {
		return answer{}, err
	}
	clicks, err := c.clicksOf(ctx, link)
	if err != nil {
		return answer{}, err
	}
	fields := object{{"statusCode", "200"}, {"message", "success"}, {"link", rowOf(link, clicks).fields()}}
	return answer{status: http.StatusOK, fields: fields, simple: noPlainStats}, nil
}

// clicksOf includes imported clicks, so that a link's figure goes on from where YOURLS left it.
func (c call) clicksOf(ctx context.Context, link api.Link) (uint64, error) {
	name := api.LinkParams{Code: link.Code, Domain: link.Domain}
	stats, err := c.service.LinkStats(ctx, c.who, api.LinkStatsParams{LinkParams: name, StatsParams: allTime})
	return stats.Clicks + stats.ImportedClicks, err
}

// linkNamed reads a keyword or a whole short URL.
func linkNamed(given string) api.LinkParams {
	shortURL, err := url.Parse(given)
	if err != nil || shortURL.Host == "" {
		return api.LinkParams{Code: given}
	}
	// A percent-encoded byte need not be UTF-8, which a code must be.
	return api.LinkParams{Code: strings.ToValidUTF8(strings.TrimPrefix(shortURL.Path, "/"), "\uFFFD"), Domain: shortURL.Host}
}

// isMissing also covers a deleted link and another shortener's URL, which YOURLS does not tell apart.
func isMissing(err error) bool {
	cause := problem.As(err)
	return cause != nil && (cause.Status == http.StatusNotFound || cause.Status == http.StatusGone || cause.Field == "domain")
}

// row is what the stats show of a link.
type row struct {
	shortURL, longURL, title, createdAt string
	clicks                              uint64
}

func rowOf(link api.Link, clicks uint64) row {
	return row{shortURL: link.ShortURL, longURL: link.LongURL, title: link.Title, createdAt: createdAt(link), clicks: clicks}
}

// fields has ip because clients require it. It is empty, since the address of a link's maker is not kept.
func (r row) fields() object {
	return object{{"shorturl", r.shortURL}, {"url", r.longURL}, {"title", r.title}, {"timestamp", r.createdAt}, {"ip", ""}, {"clicks", r.clicks}}
}

func createdAt(link api.Link) string { return link.CreatedAt.UTC().Format(time.DateTime) }
