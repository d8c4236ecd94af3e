package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ShlinkKey is the only key that a Shlink takes. ShlinkHost is its default domain.
const (
	ShlinkKey  = "e8c1f0aa-shlink-key"
	ShlinkHost = "old.example"
)

// ShlinkLink is a short URL with its past.
type ShlinkLink struct {
	Code, Domain, LongURL, Title string
	Tags                         []string
	ValidUntil                   *time.Time
	MaxVisits                    *int
	// Rules is the JSON of its redirect rules, if it has any.
	Rules string
	// Visit gives each of its Visits, in the order in which they were stored.
	Visits int
	Visit  func(n int) ShlinkVisit
}

// ShlinkVisit is a visit to a ShlinkLink.
type ShlinkVisit struct {
	At                           time.Time
	Bot                          bool
	Country, Referrer, UserAgent string
}

// Shlink serves on loopback the parts of Shlink's published API that a pull reads, and its redirects.
type Shlink struct {
	*httptest.Server

	mu        sync.Mutex
	links     []ShlinkLink
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
}

// NewShlink starts one. Close it.
func NewShlink(links ...ShlinkLink) *Shlink {
	s := new(Shlink)
	s.Set(links...)
	s.Server = httptest.NewServer(s)
	return s
}

// Set replaces all links.
func (s *Shlink) Set(links ...ShlinkLink) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = slices.SortedFunc(slices.Values(links), compareShlinkLinks)
}

func compareShlinkLinks(a, b ShlinkLink) int {
	return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Domain, b.Domain))
}

// Intercept lets a function see each request first, and answer it instead. Nil ends that.
func (s *Shlink) Intercept(intercept func(http.ResponseWriter, *http.Request) (handled bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// ServeHTTP implements http.Handler.
func (s *Shlink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	links, intercept := s.links, s.intercept
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	path, isAPI := strings.CutPrefix(r.URL.Path, "/rest/v3/short-urls")
	if !isAPI {
		redirect(w, r, links)
		return
	}
	status, body := answerShlinkCall(r, path, links)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller may have been killed.
}

func findShlinkLink(links []ShlinkLink, domain, path string) (ShlinkLink, bool) {
	wanted := ShlinkLink{Code: strings.TrimPrefix(path, "/"), Domain: domain}
	i, found := sort.Find(len(links), func(i int) int { return compareShlinkLinks(wanted, links[i]) })
	if !found {
		return ShlinkLink{}, false
	}
	return links[i], true
}

func redirect(w http.ResponseWriter, r *http.Request, links []ShlinkLink) {
	l, found := findShlinkLink(links, r.Host, r.URL.Path)
	if !found {
		l, found = findShlinkLink(links, "", r.URL.Path)
	}
	expired := l.ValidUntil != nil && l.ValidUntil.Before(time.Now())
	if !found || expired || l.MaxVisits != nil && l.Visits >= *l.MaxVisits {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	w.Header().Set("Location", l.LongURL)
	w.WriteHeader(http.StatusFound)
}

func answerShlinkCall(r *http.Request, path string, links []ShlinkLink) (status int, body object) {
	if r.Header.Get("X-Api-Key") != ShlinkKey {
		return http.StatusUnauthorized, object{"detail": "The API key is not valid."}
	}
	if path == "" {
		return http.StatusOK, object{"shortUrls": shlinkPage(r, slices.Values(links), ShlinkLink.described)}
	}
	lastSlash := strings.LastIndex(path, "/")
	l, found := findShlinkLink(links, r.FormValue("domain"), path[:lastSlash])
	switch {
	case found && path[lastSlash:] == "/visits":
		return http.StatusOK, object{"visits": shlinkPage(r, l.visitsFor(r), ShlinkVisit.described)}
	case found && path[lastSlash:] == "/redirect-rules":
		return http.StatusOK, object{"defaultLongUrl": l.LongURL, "redirectRules": json.RawMessage(cmp.Or(l.Rules, "[]"))}
	}
	return http.StatusNotFound, object{"detail": "There is no such short URL."}
}

func shlinkPage[Item any](r *http.Request, items iter.Seq[Item], describe func(Item) object) object {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("itemsPerPage"))
	page, size = max(page, 1), cmp.Or(size, 10)
	data, total := []object{}, 0
	for item := range items {
		if total/size == page-1 {
			data = append(data, describe(item))
		}
		total++
	}
	return object{"data": data, "pagination": object{
		"currentPage": page, "pagesCount": (total + size - 1) / size, "itemsPerPage": size, "itemsInCurrentPage": len(data), "totalItems": total,
	}}
}

// visitsFor gives the visits in a request's range, which includes both its ends. The last one stored comes first.
func (l ShlinkLink) visitsFor(r *http.Request) iter.Seq[ShlinkVisit] {
	start, _ := time.Parse(time.RFC3339, r.FormValue("startDate"))
	end, _ := time.Parse(time.RFC3339, r.FormValue("endDate"))
	return func(yield func(ShlinkVisit) bool) {
		for n := l.Visits - 1; n >= 0; n-- {
			visit := l.Visit(n)
			inRange := !visit.At.Before(start) && (end.IsZero() || !visit.At.After(end))
			if inRange && !yield(visit) {
				return
			}
		}
	}
}

func (l ShlinkLink) described() object {
	return object{
		"shortCode": l.Code, "shortUrl": fmt.Sprintf("https://%s/%s", cmp.Or(l.Domain, ShlinkHost), l.Code), "domain": orNull(l.Domain),
		"longUrl": l.LongURL, "title": orNull(l.Title), "tags": append([]string{}, l.Tags...), "dateCreated": "2020-02-03T04:05:06+01:00",
		"meta":          object{"validSince": nil, "validUntil": l.ValidUntil, "maxVisits": l.MaxVisits},
		"visitsSummary": object{"total": l.Visits}, "crawlable": false, "forwardQuery": true, "hasRedirectRules": l.Rules != "",
	}
}

// shlinkZone is not UTC, as a server's often is not.
var shlinkZone = time.FixedZone("", 5*3600+1800)

func (v ShlinkVisit) described() object {
	visit := object{
		"date": v.At.In(shlinkZone).Format(time.RFC3339), "referer": v.Referrer, "userAgent": v.UserAgent, "potentialBot": v.Bot,
		"visitLocation": nil, "visitedUrl": nil,
	}
	if v.Country != "" {
		visit["visitLocation"] = object{"countryCode": v.Country}
	}
	return visit
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
