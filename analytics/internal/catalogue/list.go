package catalogue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/conversions"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	defaultLimit   = 50
	maxLimit       = 200
	maxSearchBytes = 2048
	maxWords       = 16
	// patience is how long a list waits for the caller's own changes before it answers without them.
	patience = time.Second
	// framing covers the cursor, the envelope, and each link's tag, length and trend.
	framing = 20 << 10
)

var sorts = []store.Sort{store.Newest, store.Oldest, store.Updated, store.MostClicks}

// Request is a query that has been checked.
type Request struct {
	listing            store.Listing
	words              []store.Word
	everyDomain        bool
	withoutConversions bool
	afterDomain        string // the domain of the link at the listing's After
}

// Prepare checks a query, and waits briefly for the changes that it is to show. If they are late, it leaves
// the query to another store, where there is one.
func (c *Catalogue) Prepare(ctx context.Context, query *pb.ListQuery) (Request, error) {
	request, err := requestOf(query)
	if err != nil {
		return request, err
	}
	request.withoutConversions = query.GetWithoutConversions()
	current := c.Await(ctx, query.GetAfter())
	if !current && (query.GetWhole() || rpc.HasAlternative(ctx)) {
		return request, problem.Unavailable("the catalogue is still taking in the latest changes: try again")
	}
	return request, nil
}

// List answers with one page, which fits in a message.
func (c *Catalogue) List(ctx context.Context, request Request) (*pb.LinkPage, error) {
	limit := request.listing.Limit
	request.listing.Limit++ // One more shows whether a next page exists.
	entries, err := c.find(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("list links: %w", err)
	}
	var converted map[link.Key][]*pb.ConversionSum
	if !request.withoutConversions {
		converted, err = conversions.OfEntries(ctx, c.store, entries)
	}
	if err != nil {
		return nil, err
	}
	page := &pb.LinkPage{EveryDomain: request.everyDomain}
	room := min(int(c.mesh.Local.Conn.MaxPayload()), eventlog.MaxMessageBytes) - framing
	for i, entry := range entries {
		listed := &pb.ListedLink{Link: entry.Link, Clicks: entry.Clicks, BotClicks: entry.Bots, Conversions: converted[link.KeyOf(entry.Link.GetKey())]}
		room -= proto.Size(listed)
		if i == limit || i > 0 && room < 0 {
			page.NextCursor = request.cursorAfter(entries[i-1])
			break
		}
		page.Links = append(page.Links, listed)
	}
	return page, nil
}

func (c *Catalogue) find(ctx context.Context, request Request) ([]store.Entry, error) {
	listing := request.listing
	if err := listing.AddWords(ctx, c.store, request.words); err != nil {
		return nil, err
	}
	if !request.everyDomain {
		return c.store.List(ctx, listing)
	}
	domains, err := c.store.Domains(ctx, listing.Owner, listing.Shelf)
	if err != nil {
		return nil, err
	}
	return store.ListAcross(ctx, c.store, domains, listing, request.afterDomain)
}

func (r Request) cursorAfter(last store.Entry) string {
	cursor := encodeCursor(r.listing.Sort, last.Mark)
	if r.everyDomain {
		cursor += domainSeparator + last.Link.GetKey().GetDomain()
	}
	return cursor
}

// Await waits briefly for places in the link logs, and reports whether the catalogue has reached them.
func (c *Catalogue) Await(ctx context.Context, after []*pb.Position) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, wanted := range after {
		if err := c.cursors.Wait(ctx, wanted); err != nil {
			return false
		}
	}
	return true
}

func requestOf(query *pb.ListQuery) (Request, error) {
	listing, err := listingOf(query)
	if err != nil {
		return Request{}, err
	}
	request := Request{listing: listing, words: wordsOf(query), everyDomain: query.GetEveryDomain()}
	if len(request.words) > maxWords {
		return Request{}, problem.Invalid("q", "q has more than %d words", maxWords)
	}
	cursor := query.GetCursor()
	if request.everyDomain {
		cursor, request.afterDomain, _ = strings.Cut(cursor, domainSeparator)
	}
	request.listing.After, err = decodeCursor(cursor, listing.Sort)
	return request, err
}

func wordsOf(query *pb.ListQuery) (words []store.Word) {
	for typed := range strings.FieldsSeq(query.GetSearch()) {
		var keys []link.Key
		if key := query.GetShortUrls()[typed]; key != nil {
			keys = []link.Key{link.KeyOf(key)}
		}
		for _, term := range store.WordTerms(typed) {
			words = append(words, store.Word{Term: term, Keys: keys})
		}
	}
	return words
}

func listingOf(query *pb.ListQuery) (store.Listing, error) {
	listing := store.Listing{
		Domain: query.GetDomain(), Owner: query.GetOwner(), Shelf: query.GetShelf(),
		Sort:  cmp.Or(store.Sort(query.GetSort()), store.Newest),
		Limit: int(cmp.Or(query.GetLimit(), defaultLimit)),
	}
	switch {
	case !slices.Contains(sorts, listing.Sort):
		return listing, problem.Invalid("sort", "sort %.64q must be newest, oldest, updated or clicks", listing.Sort)
	case query.GetLimit() > maxLimit:
		return listing, problem.Invalid("limit", "limit must be from 1 to %d", maxLimit)
	case len(query.GetSearch()) > maxSearchBytes:
		return listing, problem.Invalid("q", "q is longer than %d bytes", maxSearchBytes)
	case len(query.GetTag()) > maxSearchBytes:
		return listing, problem.Invalid("tag", "tag is longer than %d bytes", maxSearchBytes)
	}
	if query.GetTag() != "" {
		listing.Terms = append(listing.Terms, store.TagTerm(query.GetTag()))
	}
	if given := query.GetHost(); given != "" {
		host := cmp.Or(link.HostOf(given), link.Host(given))
		if host == "" {
			return listing, problem.Invalid("host", "host must be a name such as example.org")
		}
		listing.Terms = append(listing.Terms, store.HostTerm(host))
	}
	return listing, nil
}
