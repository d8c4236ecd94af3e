package pull

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

var yourlsSettings = []string{"long_url", "title", "forward_query"}

// yourls reads YOURLS's API, which has a total for each link and no visits.
type yourls struct {
	*server
	signature string
	zone      *time.Location
}

type yourlsLink struct {
	ShortURL, URL, Title, Timestamp string
	// Clicks is a number or a string, by the version of PHP.
	Clicks json.Number
}

func (y *yourls) page(ctx context.Context, offset, size int) ([]*foreignLink, int, error) {
	// A form keeps the signature out of the server's log.
	form := url.Values{
		"signature": {y.signature}, "format": {"json"}, "action": {"stats"}, "filter": {"last"},
		"start": {strconv.Itoa(offset)}, "limit": {strconv.Itoa(size)},
	}
	request, err := http.NewRequest(http.MethodPost, y.base.String()+"/yourls-api.php", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	var listed struct {
		Links map[string]yourlsLink
		Stats struct {
			TotalLinks json.Number `json:"total_links"`
		}
	}
	if _, err := y.readJSON(ctx, request, &listed); err != nil {
		return nil, 0, err
	}
	total, err := strconv.Atoi(listed.Stats.TotalLinks.String())
	if err != nil {
		return nil, 0, errors.New("it did not answer as YOURLS does")
	}
	links := make([]*foreignLink, len(listed.Links))
	for i := range links {
		links[i], err = y.linkOf(listed.Links[fmt.Sprint("link_", i+1)])
		if err != nil {
			return nil, 0, err
		}
	}
	return links, total, nil
}

func (y *yourls) linkOf(listed yourlsLink) (*foreignLink, error) {
	short, badURL := url.Parse(listed.ShortURL)
	clicks, badClicks := strconv.ParseUint(listed.Clicks.String(), 10, 64)
	if badURL != nil || badClicks != nil {
		return nil, fmt.Errorf("its link %.100q is not listed as YOURLS lists one", listed.ShortURL)
	}
	l := &foreignLink{Portable: api.Portable{
		Format: api.PortableFormat, Pulled: yourlsSettings, Code: path.Base(short.Path), Domain: hostOf(listed.ShortURL),
		LongURL: listed.URL, Title: html.UnescapeString(listed.Title), Clicks: &clicks, ForwardQuery: new(false),
	}}
	// MySQL's zero date fails, and the link then dates from its import.
	if created, err := time.ParseInLocation(time.DateTime, listed.Timestamp, y.zone); err == nil {
		l.Portable.CreatedAt = &created
	}
	return l, nil
}

func (y *yourls) complete(context.Context, *foreignLink) ([]string, error) { return nil, nil }
