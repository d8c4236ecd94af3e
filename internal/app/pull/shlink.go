package pull

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/agent"
	"waypost/internal/domain/api"
	"waypost/internal/domain/shlinkrule"
)

const (
	visitsPerPage = 1000
	// settleTime leaves the newest visits to the next pull, since Shlink may still be storing or locating some of them.
	settleTime = 5 * time.Second
	// zoneMargin widens a range. Shlink compares local times without a zone, which repeat when the clocks go back.
	zoneMargin = 2 * time.Hour
	// maxReferrerBytes holds a referrer's host, which is all that counts.
	maxReferrerBytes = 300
)

var shlinkSettings = []string{"long_url", "title", "tags", "starts_at", "expires_at", "max_clicks", "forward_query", "rules"}

// shlink reads version 3 of Shlink's REST API.
type shlink struct {
	*server
	key        string
	totalsOnly bool
	// lastSecond is the latest time whose visits are pulled, by Shlink's own clock.
	lastSecond time.Time
}

// shlinkPage is one page of any of Shlink's lists.
type shlinkPage[Item any] struct {
	Data       []Item
	Pagination struct{ TotalItems int }
}

type shlinkURL struct {
	ShortCode, ShortURL, LongURL, Title, Domain string
	DateCreated                                 *time.Time
	Tags                                        []string
	ForwardQuery                                *bool
	Meta                                        struct {
		ValidSince, ValidUntil *time.Time
		MaxVisits              *uint64
	}
	VisitsSummary    struct{ Total uint64 }
	HasRedirectRules *bool
	// Shlink 3 has these instead of the two above.
	VisitsCount    uint64
	DeviceLongURLs map[string]string
}

type shlinkVisit struct {
	Date               time.Time
	Referer, UserAgent string
	PotentialBot       bool
	VisitLocation      struct{ CountryCode string }
}

func (s *shlink) get(ctx context.Context, path string, query url.Values, into any) (http.Header, error) {
	request, err := http.NewRequest(http.MethodGet, s.base.String()+"/rest/v3/short-urls"+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Api-Key", s.key)
	request.Header.Set("Accept", "application/json")
	return s.readJSON(ctx, request, into)
}

func (s *shlink) page(ctx context.Context, offset, size int) ([]*foreignLink, int, error) {
	var listed struct{ ShortURLs *shlinkPage[shlinkURL] }
	query := url.Values{"page": {strconv.Itoa(offset/size + 1)}, "itemsPerPage": {strconv.Itoa(size)}, "orderBy": {"shortCode-ASC"}}
	header, err := s.get(ctx, "", query, &listed)
	if err != nil {
		return nil, 0, err
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil || listed.ShortURLs == nil {
		return nil, 0, errors.New("it did not answer as Shlink does")
	}
	s.lastSecond = now.Add(-settleTime)
	links := make([]*foreignLink, len(listed.ShortURLs.Data))
	for i, short := range listed.ShortURLs.Data {
		links[i] = s.linkOf(short)
	}
	return links, listed.ShortURLs.Pagination.TotalItems, nil
}

func (s *shlink) linkOf(short shlinkURL) *foreignLink {
	visits := max(short.VisitsSummary.Total, short.VisitsCount)
	l := &foreignLink{OwnDomain: short.Domain != "", Portable: api.Portable{
		Format: api.PortableFormat, Pulled: shlinkSettings, Code: short.ShortCode, Domain: hostOf(short.ShortURL),
		LongURL: short.LongURL, Title: short.Title, Tags: short.Tags, CreatedAt: short.DateCreated, ForwardQuery: short.ForwardQuery,
		ExpiresAt: short.Meta.ValidUntil, Options: api.Options{StartsAt: short.Meta.ValidSince, MaxClicks: short.Meta.MaxVisits},
	}}
	if limit := short.Meta.MaxVisits; limit != nil {
		l.Portable.Uses = min(visits, *limit) // Shlink counts bots against it too.
	}
	if s.totalsOnly {
		l.Portable.Clicks = &visits
	} else {
		l.Visits = visits
	}
	for _, device := range slices.Sorted(maps.Keys(short.DeviceLongURLs)) {
		onDevice := []shlinkrule.Condition{{Type: "device", MatchValue: shlinkrule.Text(device)}}
		// A device without a destination gives an error.
		if rule, err := shlinkrule.Ours(shlinkrule.Rule{LongURL: short.DeviceLongURLs[device], Conditions: onDevice}); err == nil {
			l.Portable.Rules = append(l.Portable.Rules, rule)
		}
	}
	if short.HasRedirectRules != nil {
		l.MayHaveRules = *short.HasRedirectRules
	} else {
		l.MayHaveRules = short.DeviceLongURLs == nil
	}
	return l
}

func hostOf(shortURL string) string {
	parsed, err := url.Parse(shortURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Host)
}

func queryFor(l *foreignLink) url.Values {
	if l.OwnDomain {
		return url.Values{"domain": {l.Portable.Domain}}
	}
	return url.Values{}
}

func (s *shlink) complete(ctx context.Context, l *foreignLink) (lost []string, err error) {
	if !l.MayHaveRules {
		return nil, nil
	}
	var listed struct{ RedirectRules []shlinkrule.Rule }
	_, err = s.get(ctx, l.path()+"/redirect-rules", queryFor(l), &listed)
	if isAboutOneLink(err) {
		return []string{fmt.Sprintf("its rules cannot be read: %v", err)}, nil
	}
	slices.SortStableFunc(listed.RedirectRules, func(a, b shlinkrule.Rule) int { return a.Priority - b.Priority })
	for i, theirs := range listed.RedirectRules {
		ours, err := shlinkrule.Ours(theirs)
		if err != nil {
			lost = append(lost, fmt.Sprintf("its rule %d, for %.100s, cannot be kept: %v", i+1, theirs.LongURL, err))
			continue
		}
		l.Portable.Rules = append(l.Portable.Rules, ours)
	}
	return lost, err
}

// eachVisitPage passes on a link's visits from a time on, in any order. The range has an end so that new visits do not shift its pages.
func (s *shlink) eachVisitPage(ctx context.Context, l *foreignLink, from time.Time, take func([]api.PastVisit) error) error {
	query := queryFor(l)
	query.Set("itemsPerPage", strconv.Itoa(visitsPerPage))
	query.Set("endDate", shlinkrule.FormatTime(s.lastSecond))
	if !from.IsZero() {
		query.Set("startDate", shlinkrule.FormatTime(from.Add(-zoneMargin)))
	}
	read, total := 0, 0
	for page := 1; page == 1 || read < total; page++ {
		var listed struct{ Visits *shlinkPage[shlinkVisit] }
		query.Set("page", strconv.Itoa(page))
		if _, err := s.get(ctx, l.path()+"/visits", query, &listed); err != nil {
			return err
		}
		if listed.Visits == nil {
			return &refusal{status: http.StatusOK, detail: ", but without a list of visits"}
		}
		if page == 1 {
			total = listed.Visits.Pagination.TotalItems
		}
		if listed.Visits.Pagination.TotalItems != total || len(listed.Visits.Data) != min(visitsPerPage, total-read) {
			return &refusal{status: http.StatusOK, detail: ", but the visits changed while they were being read"}
		}
		read += len(listed.Visits.Data)
		if err := take(s.visitsFrom(from, listed.Visits.Data)); err != nil {
			return err
		}
	}
	return nil
}

// countVisits gives how many visits a link had by lastSecond.
func (s *shlink) countVisits(ctx context.Context, l *foreignLink) (uint64, error) {
	query := queryFor(l)
	query.Set("itemsPerPage", "1")
	query.Set("endDate", shlinkrule.FormatTime(s.lastSecond))
	var listed struct{ Visits shlinkPage[shlinkVisit] }
	_, err := s.get(ctx, l.path()+"/visits", query, &listed)
	return uint64(max(listed.Visits.Pagination.TotalItems, 0)), err
}

func (s *shlink) visitsFrom(from time.Time, listed []shlinkVisit) []api.PastVisit {
	oldest := s.lastSecond.AddDate(-api.MaxVisitYears, 0, 1) // A day short of the limit, which moves on during the pull.
	var visits []api.PastVisit
	for _, visit := range listed {
		if visit.Date.Before(from) || visit.Date.Before(oldest) || visit.Date.After(s.lastSecond) {
			continue
		}
		past := api.PastVisit{At: visit.Date, Bot: visit.PotentialBot}
		if !past.Bot { // A bot has only a count.
			past.Country = visit.VisitLocation.CountryCode
			past.Referrer = visit.Referer[:min(len(visit.Referer), maxReferrerBytes)]
			past.UserAgent = visit.UserAgent[:min(len(visit.UserAgent), agent.MaxBytes)]
		}
		visits = append(visits, past)
	}
	return visits
}
