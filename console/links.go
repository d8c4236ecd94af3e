package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
)

type linkOutput struct {
	ETag string `header:"ETag" doc:"The link's version in quotes, for If-Match."`
	Body api.Link
}

func (c *Console) getLink(ctx context.Context, who access.Principal, in *LinkParams) (*linkOutput, error) {
	found, err := c.service.Link(ctx, who, *in)
	return &linkOutput{ETag: parse.ETag(found.Version), Body: found}, err
}

type shortenInput struct {
	CreateParams
	Body rest.Body[api.NewLink]
}

type shortenOutput struct {
	Status int
	ReplayHeader
	ETag     string `header:"ETag" doc:"The link's version in quotes, for If-Match."`
	Location string `header:"Location" doc:"The link's place in this API."`
	Body     api.Link
}

func (c *Console) shorten(ctx context.Context, who access.Principal, in *shortenInput) (*shortenOutput, error) {
	if _, err := c.service.Domain(ctx, in.Domain); err != nil { // Also if the body's domain overrides it.
		return nil, err
	}
	created, err := c.service.Create(ctx, who, newLink(in.CreateParams, in.Body.Object))
	if err != nil {
		return nil, err
	}
	location := "/v1/links/" + url.PathEscape(created.Key.Code)
	if created.Key.Domain != link.DefaultDomain || c.service.HasOwnDefaultDomain(who.Owner) {
		location += "?domain=" + url.QueryEscape(created.Link.Domain)
	}
	return &shortenOutput{
		Status: createdStatus(created), ReplayHeader: replayOf(created), ETag: parse.ETag(created.Link.Version), Location: location, Body: created.Link,
	}, nil
}

func newLink(params CreateParams, body parse.Object[api.NewLink]) service.NewLink {
	request := service.NewLink{
		Domain:         cmp.Or(body.Value.Domain, params.Domain),
		Owner:          params.Owner,
		CodeStyle:      body.Value.CodeStyle,
		Reuse:          body.Value.Reuse,
		Settings:       parse.NewLinkPatch(body),
		IdempotencyKey: params.IdempotencyKey,
	}
	if body.Has("alias") {
		request.Alias = &body.Value.Alias
	}
	return request
}

func createdStatus(created service.Changed) int {
	if created.Existed {
		return http.StatusOK
	}
	return http.StatusCreated
}

type changeInput[T any] struct {
	ChangeParams
	Body rest.Body[T]
}

type changedOutput struct {
	ReplayHeader
	ETag string `header:"ETag" doc:"The link's version in quotes, for If-Match."`
	Body api.Link
}

func answerChanged(changed service.Changed, err error) (*changedOutput, error) {
	return &changedOutput{ReplayHeader: replayOf(changed), ETag: parse.ETag(changed.Link.Version), Body: changed.Link}, err
}

func (c *Console) editLink(ctx context.Context, who access.Principal, in *changeInput[api.Edit]) (*changedOutput, error) {
	change, err := in.change()
	if err != nil {
		return nil, err
	}
	return answerChanged(c.service.Edit(ctx, who, change, parse.EditPatch(in.Body.Object)))
}

func (c *Console) restoreLink(ctx context.Context, who access.Principal, in *changeInput[api.Restore]) (*changedOutput, error) {
	change, err := in.change()
	if err != nil {
		return nil, err
	}
	return answerChanged(c.service.Restore(ctx, who, change, in.Body.Object.Value.Version))
}

func (c *Console) deleteLink(ctx context.Context, who access.Principal, in *ChangeParams) (*ReplayHeader, error) {
	change, err := in.change()
	if err != nil {
		return nil, err
	}
	deleted, err := c.service.Delete(ctx, who, change)
	return new(replayOf(deleted)), err
}

type addCodeInput struct {
	LinkParams
	RetryParams
	Body rest.Body[api.NewCode]
}

func (c *Console) addCode(ctx context.Context, who access.Principal, in *addCodeInput) (*rest.Output[api.Code], error) {
	return rest.Answer(c.service.AddCode(ctx, who, in.LinkParams, in.Body.Object.Value, in.IdempotencyKey))
}
