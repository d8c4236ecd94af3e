package shlink

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/console/internal/parse"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// Shlink's lists have page numbers and totals, and the catalogue has only cursors. So a filtered or
// sorted list reads every link that it can hold, within these bounds.
const (
	maxRead      = 50_000
	maxHeldBytes = 32 << 20
	// linkBytes and tagBytes are the memory that each takes beside its texts.
	linkBytes, tagBytes = 400, 64

	usualPageSize = 10
)

var errTooMany = problem.Invalid("searchTerm",
	"this needs more than the limit of %d links or %d MiB read at once: narrow it by searchTerm, domain or one tag, or use /v1/links",
	maxRead, maxHeldBytes>>20)

var errPageTooLarge = problem.Invalid("itemsPerPage",
	"this page has more than the limit of %d links or %d MiB: lower itemsPerPage", maxRead, maxHeldBytes>>20)

const usualOrder = "dateCreated-DESC"

var linkOrders = map[string]func(a, b *shortURL) int{
	"dateCreated":  func(a, b *shortURL) int { return a.created.Compare(b.created) },
	"shortCode":    func(a, b *shortURL) int { return cmp.Compare(a.ShortCode, b.ShortCode) },
	"longUrl":      func(a, b *shortURL) int { return cmp.Compare(a.LongURL, b.LongURL) },
	"title":        func(a, b *shortURL) int { return cmp.Compare(parse.Value(a.Title), parse.Value(b.Title)) },
	"visits":       func(a, b *shortURL) int { return cmp.Compare(a.VisitsSummary.Total, b.VisitsSummary.Total) },
	"nonBotVisits": func(a, b *shortURL) int { return cmp.Compare(a.VisitsSummary.NonBots, b.VisitsSummary.NonBots) },
}

// filter picks links. Its zero value picks all.
type filter struct {
	search, host                  string
	with, without                 tagSet
	createdFrom, createdTo        *time.Time
	withoutUsedUp, withoutExpired bool
}

func (f filter) picksAll() bool {
	return f.search == "" && f.host == "" && len(f.with.folded) == 0 && len(f.without.folded) == 0 &&
		f.createdFrom == nil && f.createdTo == nil && !f.withoutUsedUp && !f.withoutExpired
}

// tagSet is a condition on a link's tags.
type tagSet struct {
	folded map[string]bool
	// respelled leads from the spelling that a create gives one of the tags, if that differs, back to the tag.
	respelled map[string]string
	// all asks for every one of the tags, rather than any.
	all bool
}

func newTagSet(tags []string, all bool) tagSet {
	set := tagSet{folded: map[string]bool{}, all: all}
	for _, tag := range tags {
		set.folded[api.FoldTag(tag)] = true
	}
	return set
}

// newTagFilter also finds "two words" on the links that were given it through this API, as two-words.
func newTagFilter(tags []string, all bool) tagSet {
	set := newTagSet(tags, all)
	set.respelled = map[string]string{}
	for tag := range set.folded {
		if dashed(tag) != tag {
			set.respelled[dashed(tag)] = tag
		}
	}
	return set
}

func (t tagSet) has(tag string) bool { return t.folded[api.FoldTag(tag)] }

func (t tagSet) matches(tags []string) bool {
	found := map[string]bool{}
	for _, tag := range tags {
		tag = api.FoldTag(tag)
		if t.folded[tag] {
			found[tag] = true
		}
		if asked, isRespelled := t.respelled[tag]; isRespelled {
			found[asked] = true
		}
	}
	return len(found) > 0 && (!t.all || len(found) == len(t.folded))
}

// required is a tag that every match has, if there is one.
func (t tagSet) required() string {
	if t.all || len(t.folded) == 1 {
		for tag := range t.folded {
			if dashed(tag) == tag { // The catalogue looks for one spelling only.
				return tag
			}
		}
	}
	return ""
}

// keeps checks what the catalogue has not.
func (f filter) keeps(link *api.Link) bool {
	created := link.CreatedAt.Truncate(time.Second) // As it is shown.
	switch {
	case len(f.with.folded) > 0 && !f.with.matches(link.Tags):
	case len(f.without.folded) > 0 && f.without.matches(link.Tags):
	case f.createdFrom != nil && created.Before(*f.createdFrom):
	case f.createdTo != nil && created.After(*f.createdTo):
	case f.withoutExpired && link.Expired:
	case f.withoutUsedUp && usedUp(link):
	default:
		return true
	}
	return false
}

// collect gives the links that a filter picks, oldest first.
func (s *server) collect(ctx context.Context, who access.Principal, f filter) (links []*shortURL, err error) {
	defaultHost := s.defaultHost(ctx, who)
	if f.host == "DEFAULT" {
		f.host = defaultHost
	}
	read, held := 0, 0
	err = s.service.EachLink(ctx, who, api.AmongParams{Domain: f.host}, f.search, f.with.required(), func(link *api.ListedLink) error {
		if f.withoutUsedUp && link.MaxClicks != nil && link.Uses == nil {
			return problem.Unavailable("the link store did not say which links are used up; try again")
		}
		read++
		if f.keeps(&link.Link) {
			links = append(links, shortURLOf(&link.Link, listedVisits(link), defaultHost))
			held += heldBytes(link)
		}
		if read > maxRead || held > maxHeldBytes {
			return errTooMany
		}
		return nil
	})
	return links, err
}

func heldBytes(link *api.ListedLink) int {
	return linkBytes + len(link.ShortURL) + len(link.LongURL) + len(link.Title) + len(link.Tags)*tagBytes + len(strings.Join(link.Tags, ""))
}

// pageOfAll gives a page of all links in the catalogue's own order, for which it need not read the rest.
func (s *server) pageOfAll(ctx context.Context, who access.Principal, asked paging, oldestFirst bool) (page[*shortURL], error) {
	size := asked.sizeAmong(math.MaxInt32)
	wanted := service.LinkRange{OldestFirst: oldestFirst, Offset: asked.offset(size), Limit: size}
	defaultHost := s.defaultHost(ctx, who)
	read, held := 0, 0
	links, total, err := service.LinksInRange(ctx, s.service, who, wanted, func(link *api.ListedLink) (*shortURL, error) {
		read++
		held += heldBytes(link)
		if read > maxRead || held > maxHeldBytes {
			return nil, errPageTooLarge
		}
		return shortURLOf(&link.Link, listedVisits(link), defaultHost), nil
	})
	return newPage(links, asked, total), err
}

func (s *server) list(r *http.Request, who access.Principal) (any, error) {
	q := queryOf(r)
	f := filter{
		search: q.text("searchTerm"), host: q.text("domain"), createdFrom: q.time("startDate"), createdTo: q.time("endDate"),
		with:          newTagFilter(q.list("tags"), q.choice("tagsMode", "any", "all") == "all"),
		without:       newTagFilter(q.list("excludeTags"), q.choice("excludeTagsMode", "any", "all") == "all"),
		withoutUsedUp: q.flag("excludeMaxVisitsReached"), withoutExpired: q.flag("excludePastValidUntil"),
	}
	asked, compare := q.paging(usualPageSize), order(q, linkOrders, usualOrder, nil)
	if err := q.check(); err != nil {
		return nil, err
	}
	field, direction, _ := strings.Cut(cmp.Or(cmp.Or(r.Form["orderBy"]...), usualOrder), "-")
	if f.picksAll() && field == "dateCreated" {
		links, err := s.pageOfAll(r.Context(), who, asked, direction != "DESC")
		return map[string]any{"shortUrls": links}, err
	}
	links, err := s.collect(r.Context(), who, f)
	if cause := problem.As(err); cause != nil && meansUnknownDomain(cause) {
		links, err = nil, nil
	}
	if err != nil {
		return nil, err
	}
	began := time.Now()
	slices.SortStableFunc(links, compare)
	s.api.Charge(r.Context(), time.Since(began))
	return map[string]any{"shortUrls": pageOf(links, asked)}, nil
}
