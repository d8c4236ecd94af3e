package store

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// Sort is an order of links. Ties go by key, in the same direction.
type Sort string

// The orders. All but Oldest descend.
const (
	Newest     Sort = "newest"
	Oldest     Sort = "oldest"
	Updated    Sort = "updated"
	MostClicks Sort = "clicks"
)

// Listing selects links of one domain.
type Listing struct {
	Domain string
	Owner  string // "" for every owner
	Shelf  pb.Shelf
	Terms  []string // each must be a substring of the link's SearchText
	Sort   Sort
	After  *Mark // nil for the first page
	Limit  int
}

// Selects reports whether a link of the listing's domain belongs in it.
func (l Listing) Selects(event *pb.LinkEvent) bool {
	if ShelfOf(event) != l.Shelf || l.Owner != "" && event.GetOwner() != l.Owner {
		return false
	}
	text := SearchText(event)
	return !slices.ContainsFunc(l.Terms, func(term string) bool { return !strings.Contains(text, term) })
}

// ShelfOf is where a link is listed.
func ShelfOf(event *pb.LinkEvent) pb.Shelf {
	switch {
	case link.Erased(event):
		return pb.Shelf_SHELF_ERASED
	case event.GetSameAs() != nil:
		return pb.Shelf_SHELF_EXTRA_CODES
	case event.GetDeleted():
		return pb.Shelf_SHELF_DELETED
	}
	return pb.Shelf_SHELF_UNSPECIFIED
}

// Mark is a link's place in an order.
type Mark struct {
	Value int64 // Unix microseconds, or clicks
	Code  string
}

// Entry is a listed link with its all-time totals.
type Entry struct {
	Link         *pb.LinkEvent
	Clicks, Bots uint64
	Mark         Mark
}

// PageBytes is more than the events of any page that can be sent.
const PageBytes = eventlog.MaxMessageBytes

// Page collects the entries that List returns.
type Page struct {
	Limit   int
	Entries []Entry
	bytes   int
}

// Add appends an entry.
func (p *Page) Add(entry Entry) {
	p.Entries = append(p.Entries, entry)
	p.bytes += proto.Size(entry.Link)
}

// Full reports whether the page has Limit entries, or more than one and more than PageBytes.
// So the last entry of a full page is one that cannot be sent, and shows that a next page exists.
func (p *Page) Full() bool {
	return len(p.Entries) >= p.Limit || len(p.Entries) > 1 && p.bytes > PageBytes
}

// In a SearchText, tagFence surrounds each tag and hostFence ends each host. fold removes both from users' text.
const tagFence, hostFence = "\x1f", "\x1e"

// SearchText is what a link can be found by.
func SearchText(event *pb.LinkEvent) string {
	settings := event.GetSettings()
	text := event.GetKey().GetCode() + " " + settings.GetTitle() + " " + settings.GetLongUrl()
	if readable, err := url.PathUnescape(settings.GetLongUrl()); err == nil && readable != settings.GetLongUrl() {
		text += " " + readable
	}
	parts := []string{fold(text)}
	for _, tag := range settings.GetTags() {
		parts = append(parts, TagTerm(tag))
	}
	for _, destination := range link.Destinations(settings) {
		if term := HostTerm(link.HostOf(destination)); !slices.Contains(parts, term) {
			parts = append(parts, term)
		}
	}
	return strings.Join(parts, " ")
}

// WordTerms are the terms that find the words of a search, in any letter case.
func WordTerms(search string) []string { return strings.Fields(fold(search)) }

// TagTerm is the term that finds one whole tag, in any letter case.
func TagTerm(tag string) string { return tagFence + fold(tag) + tagFence }

// HostTerm is the term that finds the links to a host and to its subdomains.
func HostTerm(host string) string { return "." + host + hostFence }

func fold(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return norm.NFC.String(cases.Fold().String(text))
}
