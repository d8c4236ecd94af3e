package catalogue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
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

// Prepare checks a query, and waits briefly for the changes that it is to show.
func (c *Catalogue) Prepare(ctx context.Context, query *pb.ListQuery) (store.Listing, error) {
	listing, err := listingOf(query)
	if err != nil {
		return listing, err
	}
	current := c.Await(ctx, query.GetAfter())
	if !current && query.GetWhole() {
		return listing, problem.Unavailable("the catalogue is still taking in the latest changes: try again")
	}
	return listing, nil
}

// List answers with one page, which fits in a message.
func (c *Catalogue) List(ctx context.Context, listing store.Listing) (*pb.LinkPage, error) {
	limit := listing.Limit
	listing.Limit++ // One more shows whether a next page exists.
	entries, err := c.store.List(ctx, listing)
	if err != nil {
		return nil, fmt.Errorf("list links: %w", err)
	}
	page := new(pb.LinkPage)
	room := min(int(c.mesh.Local.Conn.MaxPayload()), eventlog.MaxMessageBytes) - framing
	for i, entry := range entries {
		listed := &pb.ListedLink{Link: entry.Link, Clicks: entry.Clicks, BotClicks: entry.Bots}
		room -= proto.Size(listed)
		if i == limit || i > 0 && room < 0 {
			page.NextCursor = encodeCursor(listing.Sort, entries[i-1].Mark)
			break
		}
		page.Links = append(page.Links, listed)
	}
	return page, nil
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

func listingOf(query *pb.ListQuery) (listing store.Listing, err error) {
	listing = store.Listing{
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
	listing.Terms = store.WordTerms(query.GetSearch())
	if len(listing.Terms) > maxWords {
		return listing, problem.Invalid("q", "q has more than %d words", maxWords)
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
	listing.After, err = decodeCursor(query.GetCursor(), listing.Sort)
	return listing, err
}
