package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Link reads a live link by any of its codes.
func (s *Service) Link(ctx context.Context, who access.Principal, name api.LinkParams) (shown api.Link, err error) {
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return api.Link{}, err
	}
	defer cancel()
	err = s.findInTurn(ctx, who, name, func(event *pb.LinkEvent) (err error) {
		shown, err = s.liveLink(ctx, event)
		return err
	})
	return shown, err
}

func (s *Service) liveLink(ctx context.Context, event *pb.LinkEvent) (api.Link, error) {
	if err := link.CheckLive(event); err != nil {
		return api.Link{}, err
	}
	shown := s.linkWithWarnings(event)
	if shown.MaxClicks == nil {
		return shown, nil
	}
	uses, err := s.view.Uses(ctx, event)
	shown.Uses = &uses
	return shown, err
}

// NewLink asks for a link.
type NewLink struct {
	// Domain is a host name, or empty for the owner's default domain.
	Domain string
	// Owner is empty for the principal's own.
	Owner string
	// Alias is nil for a generated code.
	Alias          *string
	CodeStyle      string
	Reuse          bool
	Settings       *pb.SettingsPatch
	IdempotencyKey string
	// Bulk marks one of many, which share their syncs to disk.
	Bulk bool
}

// Change names a link to change, and the conditions.
type Change struct {
	Link api.LinkParams
	// IfMatch is nil if any version will do.
	IfMatch        *pb.Precondition
	IdempotencyKey string
}

// Changed is the outcome of a command about a link.
type Changed struct {
	Key  link.Key
	Link api.Link
	// Replayed means that this is the outcome of an earlier request with the same Idempotency-Key.
	Replayed bool
	// Existed means that the link was already as asked.
	Existed bool
}

// Create makes a link. A Snowflake code is minted in this region, and any other is claimed in its domain's home.
func (s *Service) Create(ctx context.Context, who access.Principal, request NewLink) (Changed, error) {
	domain, err := s.DomainForNewLinks(ctx, who, request.Owner, request.Domain)
	if err != nil {
		return Changed{}, err
	}
	create := &pb.CreateLink{Domain: domain, Alias: request.Alias, CodeStyle: request.CodeStyle, Reuse: request.Reuse, Patch: request.Settings}
	if request.Owner != who.Owner {
		create.Owner = request.Owner
	}
	if err := s.control.Domains().SettleCodeStyle(create); err != nil {
		return Changed{}, err
	}
	origin := s.homeOf(domain)
	if control.MintedLocally(create) {
		origin = s.mesh.Local
	}
	command := &pb.Command{IdempotencyKey: request.IdempotencyKey, Bulk: request.Bulk, Action: &pb.Command_CreateLink{CreateLink: create}}
	return s.changed(s.sendAndWait(ctx, origin, who, command))
}

// Edit changes the settings that the patch names.
func (s *Service) Edit(ctx context.Context, who access.Principal, change Change, patch *pb.SettingsPatch) (Changed, error) {
	event, err := s.find(ctx, who, change.Link)
	if err != nil {
		return Changed{}, err
	}
	edit := &pb.EditLink{Key: event.GetKey(), IfMatch: change.IfMatch, Patch: patch}
	return s.change(ctx, who, event, &pb.Command{IdempotencyKey: change.IdempotencyKey, Action: &pb.Command_EditLink{EditLink: edit}})
}

// Delete deletes a link. Given an extra code, it deletes only that code.
func (s *Service) Delete(ctx context.Context, who access.Principal, change Change) (Changed, error) {
	event, err := s.findCode(ctx, who, change.Link)
	if err != nil {
		return Changed{}, err
	}
	deletion := &pb.DeleteLink{Key: event.GetKey(), IfMatch: change.IfMatch}
	return s.change(ctx, who, event, &pb.Command{IdempotencyKey: change.IdempotencyKey, Action: &pb.Command_DeleteLink{DeleteLink: deletion}})
}

// Restore brings an earlier version back, as a new one. Given a deleted extra code, it brings back
// that code, and answers with the link that it stands for.
func (s *Service) Restore(ctx context.Context, who access.Principal, change Change, version uint64) (Changed, error) {
	event, err := s.find(ctx, who, change.Link)
	if err != nil {
		return Changed{}, err
	}
	restore := &pb.RestoreLink{Key: event.GetKey(), IfMatch: change.IfMatch, Version: version}
	restored, err := s.change(ctx, who, event, &pb.Command{IdempotencyKey: change.IdempotencyKey, Action: &pb.Command_RestoreLink{RestoreLink: restore}})
	if err != nil || event.GetSameAs() == nil {
		return restored, err
	}
	// The code is back, so a failure to read its link is no reason to report one.
	if whole, err := s.findKey(ctx, who, link.KeyOf(event.GetSameAs())); err == nil {
		restored.Link = s.linkWithWarnings(whole)
	}
	return restored, nil
}

// change sends a command about an existing link to the link's home.
func (s *Service) change(ctx context.Context, who access.Principal, of *pb.LinkEvent, command *pb.Command) (Changed, error) {
	return s.changed(s.sendAndWait(ctx, s.mesh.Origin(of.GetOrigin()), who, command))
}

func (s *Service) changed(result *pb.CommandResult, err error) (Changed, error) {
	if err != nil {
		return Changed{}, err
	}
	event := result.GetLink()
	return Changed{Key: link.KeyOf(event.GetKey()), Link: s.linkWithWarnings(event), Replayed: result.GetReplayed(), Existed: result.GetExisted()}, nil
}
