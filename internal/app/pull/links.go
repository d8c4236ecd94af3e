package pull

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// pageSizes are those of each reading of the list. A link can fall between two pages, if another is deleted meanwhile
// or the order has ties. Then the list is read again in larger pages, so that the boundaries move.
var pageSizes = []int{500, 4999, 49_999}

// Listing is what List found.
type Listing struct {
	Links uint64
	// LostRules counts the links of which some rules cannot be kept. Each such rule is reported.
	LostRules uint64
	// Whole is false if links may have fallen between pages in every reading.
	Whole bool
}

// List reads every link, and changes nothing.
func (p *Pull) List(ctx context.Context) (listing Listing, err error) {
	for _, size := range pageSizes {
		listing, err = p.readList(ctx, size)
		if err != nil || listing.Whole {
			break
		}
	}
	p.links = listing.Links
	return listing, err
}

// readList adds one reading to the spool. Links that are made meanwhile can be missed, and come with the next pull.
func (p *Pull) readList(ctx context.Context, pageSize int) (Listing, error) {
	var listing Listing
	var atStart, total int
	shrank := false
	for offset := 0; offset == 0 || offset < total; offset += pageSize {
		links, nowTotal, err := p.shortener.page(ctx, offset, pageSize)
		if err != nil {
			return listing, p.explain(err)
		}
		if offset == 0 {
			atStart = nowTotal
		}
		shrank = shrank || nowTotal < total
		total = nowTotal
		if len(links) == 0 {
			break
		}
		lost, err := p.completeAll(ctx, links)
		if err != nil {
			return listing, p.explain(err)
		}
		listing.LostRules += lost
		listing.Links, err = p.spool.addLinks(ctx, links)
		if err != nil {
			return listing, err
		}
		p.config.Progress("reading links", listing.Links, uint64(total))
	}
	listing.Whole = !shrank && listing.Links >= uint64(atStart)
	return listing, nil
}

func (p *Pull) explain(err error) error {
	advice := ""
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal && (refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden) {
		advice = " (check WAYPOST_FROM_KEY or --from-key)"
	}
	return fmt.Errorf("cannot read from %s at %s: %w%s", p.config.Product, p.server.base, err, advice)
}

// completeAll gives how many of the links have lost something.
func (p *Pull) completeAll(ctx context.Context, links []*foreignLink) (uint64, error) {
	var incomplete atomic.Uint64
	err := each(ctx, links, func(ctx context.Context, l *foreignLink) error {
		lost, err := p.shortener.complete(ctx, l)
		for _, what := range lost {
			p.report("rule", l, what)
		}
		if len(lost) > 0 {
			incomplete.Add(1)
		}
		return err
	})
	return incomplete.Load(), err
}

// each works on a few items at once, until one fails.
func each[Item any](ctx context.Context, items []Item, work func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}

// Import sends the links as one file, so that they fare as any file's do. It passes on every row.
func (p *Pull) Import(ctx context.Context, visit func(api.ImportLine), options ...client.Option) (*api.ImportSummary, error) {
	file, writer := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() error { return writer.CloseWithError(p.writeLinks(ctx, writer)) })
	var spoolErr error
	summary, err := p.config.Waypost.Import(ctx, file, func(line api.ImportLine) {
		if row := line.Row; row != nil && row.Outcome == api.RowLeftOut {
			spoolErr = cmp.Or(spoolErr, p.spool.markLeftOut(ctx, row.Line))
		} else if row != nil {
			p.scheme, _, _ = strings.Cut(row.ShortURL, ":")
		}
		visit(line)
	}, append(options, client.Param("all_rows", "true"))...)
	_ = file.Close()
	_ = writing.Wait() // Its error has reached the upload.
	if err != nil {
		return nil, err
	}
	p.domains = summary.Domains
	return summary, spoolErr
}

func (p *Pull) writeLinks(ctx context.Context, to io.Writer) error {
	buffered := bufio.NewWriter(to)
	lines := json.NewEncoder(buffered)
	return p.spool.eachPage(ctx, func(links []*foreignLink) error {
		for _, l := range links {
			if err := lines.Encode(l.Portable); err != nil {
				return err
			}
		}
		return buffered.Flush()
	})
}
