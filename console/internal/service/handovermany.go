package service

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/console/internal/parse"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// One call tries at most maxHandovers links, a page at a time, and begins no page after handoverTurn.
	maxHandovers = 1000
	handoverPage = 100
	handoverTurn = 5 * time.Second
	// handoverTimeout ends a call well before the server would cut its answer off.
	handoverTimeout = 40 * time.Second
	// handoverWait is the longest Retry-After that a link waits for. A longer one is its result.
	handoverWait        = 10 * time.Second
	concurrentHandovers = 16

	// A cursor is one of these, and then the list's own. Deleted links come last.
	liveCursor, deletedCursor = "live:", "deleted:"
)

// HandOverMany moves the next links of an owner or a tag. A link that has moved leaves that selection,
// so starting again from the beginning is safe. describe words a link's failure for the caller.
func (s *Service) HandOverMany(ctx context.Context, who access.Principal, request api.BulkHandover, describe func(error) *api.Problem) (api.HandoverPage, error) {
	if err := s.checkHandover(ctx, who, request); err != nil {
		return api.HandoverPage{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	h := handover{Service: s, who: who, to: request.Owner, dryRun: request.DryRun, bulk: true}
	page := api.HandoverPage{Links: []api.HandedOver{}}
	seen := s.view.Cursors.Positions()
	for began := time.Now(); ; {
		links, next, err := h.nextLinks(ctx, request, seen)
		if err != nil && len(page.Links) == 0 {
			return api.HandoverPage{}, err
		}
		if err != nil {
			return page, nil // What has moved is reported now, and the next call meets the error.
		}
		for i, err := range h.moveLinks(ctx, links) {
			result := api.HandedOver{Code: s.CodeOf(link.KeyOf(links[i].GetLink().GetKey()))}
			if err != nil {
				result.Problem = describe(err)
				page.Failed++
			} else {
				page.Moved++
			}
			page.Links = append(page.Links, result)
		}
		request.Cursor = next
		page.NextCursor = unlessZero(next)
		if next == "" || len(page.Links)+handoverPage > maxHandovers || time.Since(began) > handoverTurn {
			return page, nil
		}
	}
}

// checkHandover spares the writers a refusal for each link, and guards the list of those links.
func (s *Service) checkHandover(ctx context.Context, who access.Principal, request api.BulkHandover) error {
	if request.From == "" {
		return problem.Invalid("from", "from must name the owner who has the links now")
	}
	// An empty variable in a script must not widen a tag to everything.
	if request.Tag != nil && strings.TrimSpace(*request.Tag) == "" {
		return problem.Invalid("tag", "tag is empty: name a tag, or leave it out to hand over every link")
	}
	if err := access.Check(s.control.ActingFor(who, request.From), access.HandOver, access.Resource{Owner: request.From}); err != nil {
		return err
	}
	unknown := !s.control.HasOwner(request.From) || !s.control.HasOwner(request.Owner)
	if unknown && access.May(who, access.Oversee, access.Resource{}) {
		// It may have been added a moment ago, through another process.
		ctx, cancel := context.WithTimeout(ctx, ownWritesDelay)
		defer cancel()
		_ = s.control.Cursors.Sync(ctx)
	}
	switch {
	case !s.control.HasOwner(request.From):
		return problem.Invalid("from", "there is no owner %.80q", request.From)
	case request.From == request.Owner:
		return problem.Invalid("owner", "the links are %s's already: name another owner", request.From)
	}
	return s.control.CheckRecipient(who, request.Owner, nil)
}

// nextLinks lists a page from the request's cursor, once the catalogue has reached some positions.
func (h handover) nextLinks(ctx context.Context, request api.BulkHandover, after []*pb.Position) (links []*pb.ListedLink, next string, err error) {
	query := &pb.ListQuery{
		Owner: request.From, Tag: parse.Value(request.Tag), Sort: "oldest", Limit: handoverPage, After: after, Whole: true, WithoutConversions: true,
	}
	shelf := liveCursor
	switch {
	case strings.HasPrefix(request.Cursor, deletedCursor):
		shelf = deletedCursor
		query.Shelf = pb.Shelf_SHELF_DELETED
	case request.Cursor != "" && !strings.HasPrefix(request.Cursor, liveCursor):
		return nil, "", problem.Invalid("cursor", "cursor must be the next_cursor of an earlier call")
	}
	query.Cursor = strings.TrimPrefix(request.Cursor, shelf)
	ctx, cancel, err := h.reads.beginPage(ctx, h.who)
	if err != nil {
		return nil, "", err
	}
	defer cancel()
	page, err := h.pageOf(ctx, h.who, everyDomain, query)
	switch {
	case page.GetNextCursor() != "":
		next = shelf + page.GetNextCursor()
	case shelf == liveCursor:
		next = deletedCursor
	}
	return page.GetLinks(), next, err
}

// moveLinks gives each link's failure, or nil.
func (h handover) moveLinks(ctx context.Context, links []*pb.ListedLink) []error {
	failures := make([]error, len(links))
	var moving errgroup.Group
	moving.SetLimit(concurrentHandovers)
	for i, listed := range links {
		moving.Go(func() error {
			failures[i] = WaitOutLimits(ctx, handoverWait, func() error {
				_, err := h.moveLink(ctx, listed.GetLink(), nil)
				return err
			})
			if failures[i] != nil && ctx.Err() != nil {
				failures[i] = problem.Unavailable("this call ran out of time: run the handover again")
			}
			return nil
		})
	}
	_ = moving.Wait() // No link's failure stops the others.
	return failures
}
