package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

// sharePath is the page of every share. Its token follows a #, so browsers put it in no request line and no Referer.
const sharePath = "/share"

// SharedTagParams name a tag of one owner.
type SharedTagParams = api.SharedTagParams

func (c *Console) addShareRoutes() {
	s := c.service
	creating := func(pattern, id, summary string) rest.Route {
		r := created(route(access.CreateShare, pattern, id, summary))
		r.OptionalBody = true
		return r
	}
	rest.Add(c.api, creating("POST /v1/links/{code}/shares", "share-link", "Make a read-only page of a link's stats"), c.shareLink)
	rest.Add(c.api, creating("POST /v1/tags/{tag}/shares", "share-tag", "Make a read-only page of a tag's stats"), c.shareTag)
	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}/shares", "list-link-shares", "List a link's shares"), rest.WithParams(s.LinkShares))
	rest.Add(c.api, route(access.Read, "GET /v1/tags/{tag}/shares", "list-tag-shares", "List a tag's shares"), rest.WithParams(s.TagShares))
	rest.Add(c.api, route(access.Read, "GET /v1/shares", "list-shares", "List all shares"), rest.WithParams(s.Shares))
	rest.Add(c.api, route(access.RevokeShare, "DELETE /v1/shares/{id}", "revoke-share", "Revoke a share"), rest.NoContent(s.RevokeShare))

	rest.Add(c.api, route(access.ReadShared, "GET /v1/shared", "get-shared", "Describe the calling share"), rest.Plain(s.Shared))
	rest.Add(c.api, route(access.ReadShared, "GET /v1/shared/stats", "get-shared-stats", "Read the clicks that the calling share shows"), rest.WithParams(s.SharedStats))
	rest.Add(c.api, gives(route(access.ReadShared, "GET /v1/shared/stats.csv", "get-shared-stats-csv", "The same as CSV"), "text/csv"), asCSV(c, s.SharedStats))
}

type shareLinkInput struct {
	LinkParams
	Body rest.Body[api.NewShare]
}

func (c *Console) shareLink(ctx context.Context, who access.Principal, in *shareLinkInput) (*rest.Output[api.CreatedShare], error) {
	return rest.Answer(c.service.ShareLink(ctx, who, in.LinkParams, in.Body.Object.Value, c.sharePage(ctx)))
}

type shareTagInput struct {
	SharedTagParams
	Body rest.Body[api.NewShare]
}

func (c *Console) shareTag(ctx context.Context, who access.Principal, in *shareTagInput) (*rest.Output[api.CreatedShare], error) {
	return rest.Answer(c.service.ShareTag(ctx, who, in.SharedTagParams, in.Body.Object.Value, c.sharePage(ctx)))
}

// sharePage is a share's URL up to its token.
func (c *Console) sharePage(ctx context.Context) string {
	return c.publicURL(ctx) + sharePath + "#"
}
