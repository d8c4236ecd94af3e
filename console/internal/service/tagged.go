package service

import (
	"cmp"
	"context"
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const taggedPageSize = 200

// TaggedCodes gives the own codes of the links that Links lists for a tag, oldest first.
// It refuses a tag that has none, and stops reading as soon as one has more than limit.
func (s *Service) TaggedCodes(ctx context.Context, who access.Principal, tag string, among api.AmongParams, limit int) ([]api.Code, error) {
	if api.FoldTag(tag) == "" { // Links would take that for no filter.
		return nil, problem.Invalid("tag", "tag must not be blank")
	}
	query := api.ListParams{Tag: tag, Owner: among.Owner, Domain: cmp.Or(among.Domain, everyDomain), Sort: "oldest", Limit: taggedPageSize}
	var codes []api.Code
	for {
		// A page counts against its owner until its context ends, and only the codes are kept.
		pageCtx, release := context.WithCancel(ctx)
		page, err := s.Links(pageCtx, who, query)
		release()
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Links {
			codes = append(codes, api.Code{ShortURL: listed.ShortURL, Code: listed.Code, Domain: listed.Domain})
		}
		if len(codes) > limit {
			return nil, problem.Invalid("tag", "this tag has more than the limit of %d links: choose one domain, or split the tag", limit)
		}
		if page.NextCursor == nil {
			break
		}
		query.Cursor = *page.NextCursor
	}
	if len(codes) == 0 {
		return nil, problem.New(http.StatusNotFound, "tag", "no link has the tag %q", tag)
	}
	return codes, nil
}
