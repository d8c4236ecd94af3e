package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// RetryParams make a change safe to repeat.
type RetryParams struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"For 24 hours, the same request with this key gets the first one's result."`
}

// ChangeParams name a link to change, and the conditions.
type ChangeParams struct {
	LinkParams
	RetryParams
	IfMatch string `header:"If-Match" doc:"Apply only while the link has this ETag."`
}

type linkOutput struct {
	ETag string `header:"ETag"`
	Body api.Link
}

// ReplayHeader tells a retry from a first attempt.
type ReplayHeader struct {
	Replayed *bool `header:"Idempotent-Replayed" doc:"True if this repeats an earlier answer."`
}

func replayOf(result *pb.CommandResult) ReplayHeader {
	if result.GetReplayed() {
		return ReplayHeader{Replayed: new(true)}
	}
	return ReplayHeader{}
}

type changedOutput struct {
	ReplayHeader
	ETag string `header:"ETag"`
	Body api.Link
}

func (c *Console) changed(result *pb.CommandResult) *changedOutput {
	return &changedOutput{replayOf(result), parse.ETag(result.GetLink().GetVersion()), c.currentLink(result.GetLink())}
}

func (c *Console) getLink(ctx context.Context, caller control.Key, in *LinkParams) (*linkOutput, error) {
	event, err := c.find(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	if err := checkLive(event); err != nil {
		return nil, err
	}
	shown := c.currentLink(event)
	if shown.MaxClicks != nil {
		uses, err := c.view.Uses(ctx, event)
		if shown.Uses = &uses; err != nil {
			return nil, err
		}
	}
	return &linkOutput{parse.ETag(event.GetVersion()), shown}, nil
}

func checkLive(event *pb.LinkEvent) error {
	switch code := event.GetKey().GetCode(); {
	case link.Erased(event):
		return problem.New(http.StatusGone, "", "link %q was erased", code)
	case event.GetDeleted():
		return problem.New(http.StatusGone, "", "link %q is deleted: its stats and history remain, and it can be restored", code)
	}
	return nil
}

// CreateParams say where and for whom links are made.
type CreateParams struct {
	RetryParams
	Domain string `query:"domain" doc:"The same as the body's domain."`
	Owner  string `query:"owner" doc:"Admins only: make the link for this owner."`
}

type shortenInput struct {
	CreateParams
	Body rest.Body[api.NewLink]
}

type shortenOutput struct {
	Status int
	ReplayHeader
	ETag     string `header:"ETag"`
	Location string `header:"Location" doc:"The link's place in this API."`
	Body     api.Link
}

func (c *Console) shorten(ctx context.Context, caller control.Key, in *shortenInput) (*shortenOutput, error) {
	result, err := c.create(ctx, caller, in.CreateParams, in.Body.Object, false)
	if err != nil {
		return nil, err
	}
	out, place := c.changed(result), "/v1/links/"+url.PathEscape(result.GetLink().GetKey().GetCode())
	if domain := result.GetLink().GetKey().GetDomain(); domain != link.DefaultDomain {
		place += "?domain=" + domain
	}
	return &shortenOutput{createdStatus(result), out.ReplayHeader, out.ETag, place, out.Body}, nil
}

func createdStatus(result *pb.CommandResult) int {
	if result.GetExisted() {
		return http.StatusOK
	}
	return http.StatusCreated
}

// create mints a Snowflake code in this region, and claims any other in its domain's home.
func (c *Console) create(ctx context.Context, caller control.Key, params CreateParams, request parse.Object[api.NewLink], bulk bool,
) (*pb.CommandResult, error) {
	given := request.Value
	fromQuery, queryErr := c.domain(ctx, params.Domain)
	domain, bodyErr := c.domain(ctx, given.Domain)
	if err := cmp.Or(queryErr, bodyErr); err != nil {
		return nil, err
	}
	if given.Domain == "" {
		domain = fromQuery
	}
	create := &pb.CreateLink{
		Domain: domain, Patch: parse.NewLinkPatch(request), Reuse: given.Reuse,
		CodeStyle: cmp.Or(given.CodeStyle, c.control.Domains()[domain].GetCodeStyle()),
	}
	if params.Owner != caller.Owner {
		create.Owner = params.Owner
	}
	if request.Has("alias") {
		create.Alias = &given.Alias
	}
	if given.CodeStyle != "" && (create.Alias != nil || given.Reuse) {
		return nil, problem.Invalid("code_style", "code_style cannot be combined with alias or reuse, which settle the code")
	}
	origin := c.mesh.Local
	if create.Alias != nil || given.Reuse || cmp.Or(create.GetCodeStyle(), "snowflake") != "snowflake" {
		origin = c.homeOf(domain)
	}
	return c.send(ctx, origin, caller, &pb.Command{
		IdempotencyKey: params.IdempotencyKey, Bulk: bulk, Action: &pb.Command_CreateLink{CreateLink: create},
	})
}

type finder func(context.Context, control.Key, LinkParams) (*pb.LinkEvent, error)

// change sends a command about an existing link to the link's home.
func (c *Console) change(ctx context.Context, caller control.Key, params ChangeParams, find finder,
	build func(*pb.LinkKey, *pb.Precondition) *pb.Command,
) (*changedOutput, error) {
	precondition, err := parse.IfMatch(params.IfMatch)
	if err != nil {
		return nil, err
	}
	event, err := find(ctx, caller, params.LinkParams)
	if err != nil {
		return nil, err
	}
	command := build(event.GetKey(), precondition)
	command.IdempotencyKey = params.IdempotencyKey
	result, err := c.send(ctx, c.mesh.Origin(event.GetOrigin()), caller, command)
	if err != nil {
		return nil, err
	}
	return c.changed(result), nil
}

type editInput struct {
	ChangeParams
	Body rest.Body[api.Edit]
}

func (c *Console) editLink(ctx context.Context, caller control.Key, in *editInput) (*changedOutput, error) {
	return c.change(ctx, caller, in.ChangeParams, c.find, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
		edit := &pb.EditLink{Key: key, IfMatch: ifMatch, Patch: parse.EditPatch(in.Body.Object)}
		return &pb.Command{Action: &pb.Command_EditLink{EditLink: edit}}
	})
}

// deleteLink, given an extra code, deletes only that code.
func (c *Console) deleteLink(ctx context.Context, caller control.Key, in *ChangeParams) (*ReplayHeader, error) {
	out, err := c.change(ctx, caller, *in, c.findCode, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
		return &pb.Command{Action: &pb.Command_DeleteLink{DeleteLink: &pb.DeleteLink{Key: key, IfMatch: ifMatch}}}
	})
	if err != nil {
		return nil, err
	}
	return &out.ReplayHeader, nil
}

type restoreInput struct {
	ChangeParams
	Body rest.Body[api.Restore]
}

func (c *Console) restoreLink(ctx context.Context, caller control.Key, in *restoreInput) (*changedOutput, error) {
	return c.change(ctx, caller, in.ChangeParams, c.find, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
		restore := &pb.RestoreLink{Key: key, IfMatch: ifMatch, Version: in.Body.Object.Value.Version}
		return &pb.Command{Action: &pb.Command_RestoreLink{RestoreLink: restore}}
	})
}
