package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/internal/api"
	"waypost/internal/control"
	"waypost/internal/problem"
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
	if event.GetDeleted() {
		return nil, problem.New(http.StatusGone, "", "link %q is deleted: its stats and history remain, and it can be restored", in.Code)
	}
	return &linkOutput{parse.ETag(event.GetVersion()), c.currentLink(event)}, nil
}

type shortenInput struct {
	RetryParams
	Domain string `query:"domain" doc:"The same as the body's domain."`
	Owner  string `query:"owner" doc:"Admins only: make the link for this owner."`
	Body   rest.Body[api.NewLink]
}

type shortenOutput struct {
	ReplayHeader
	ETag     string `header:"ETag"`
	Location string `header:"Location" doc:"The link's place in this API."`
	Body     api.Link
}

func (c *Console) shorten(ctx context.Context, caller control.Key, in *shortenInput) (*shortenOutput, error) {
	request := in.Body.Object
	fromQuery, queryErr := c.domain(in.Domain)
	fromBody, bodyErr := c.domain(request.Value.Domain)
	if err := cmp.Or(queryErr, bodyErr); err != nil {
		return nil, err
	}
	create := &pb.CreateLink{Domain: cmp.Or(fromBody, fromQuery), Patch: parse.NewLinkPatch(request)}
	if in.Owner != caller.Owner {
		create.Owner = in.Owner
	}
	origin := c.mesh.Local
	if request.Has("alias") {
		origin, create.Alias = c.mesh.DefaultHome(), &request.Value.Alias
	}
	result, err := c.send(ctx, origin, caller, &pb.Command{
		IdempotencyKey: in.IdempotencyKey, Action: &pb.Command_CreateLink{CreateLink: create},
	})
	if err != nil {
		return nil, err
	}
	out := c.changed(result)
	return &shortenOutput{out.ReplayHeader, out.ETag, "/v1/links/" + url.PathEscape(out.Body.Code), out.Body}, nil
}

// change sends a command about an existing link to the link's home.
func (c *Console) change(ctx context.Context, caller control.Key, params ChangeParams,
	build func(*pb.LinkKey, *pb.Precondition) *pb.Command,
) (*changedOutput, error) {
	precondition, err := parse.IfMatch(params.IfMatch)
	if err != nil {
		return nil, err
	}
	event, err := c.find(ctx, caller, params.LinkParams)
	if err != nil {
		return nil, err
	}
	home := c.mesh.Origin(event.GetOrigin())
	if home == nil {
		return nil, problem.Unavailable("this server does not know the link's home, %s", c.mesh.RegionName(event.GetOrigin()))
	}
	command := build(event.GetKey(), precondition)
	command.IdempotencyKey = params.IdempotencyKey
	result, err := c.send(ctx, home, caller, command)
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
	return c.change(ctx, caller, in.ChangeParams, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
		edit := &pb.EditLink{Key: key, IfMatch: ifMatch, Patch: parse.EditPatch(in.Body.Object)}
		return &pb.Command{Action: &pb.Command_EditLink{EditLink: edit}}
	})
}

func (c *Console) deleteLink(ctx context.Context, caller control.Key, in *ChangeParams) (*ReplayHeader, error) {
	out, err := c.change(ctx, caller, *in, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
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
	return c.change(ctx, caller, in.ChangeParams, func(key *pb.LinkKey, ifMatch *pb.Precondition) *pb.Command {
		restore := &pb.RestoreLink{Key: key, IfMatch: ifMatch, Version: in.Body.Object.Value.Version}
		return &pb.Command{Action: &pb.Command_RestoreLink{RestoreLink: restore}}
	})
}
