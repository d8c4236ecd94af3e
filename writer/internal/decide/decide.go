// Package decide turns a command and the present state into an event, or a refusal.
// It is pure: the caller reads the state, and appends the event.
package decide

import (
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/link"
	"waypost/internal/problem"
	pb "waypost/proto"
	"waypost/writer/internal/destination"
)

// Context is what a decision needs beside the state.
type Context struct {
	Command       *pb.Command
	Idempotency   *pb.Idempotency
	Origin, Epoch uint32
	Now           time.Time
	Policy        destination.Policy
}

// Create makes a link's first event, for a key that is free.
func (c Context) Create(key link.Key, kind pb.CodeKind, owner string) (*pb.LinkEvent, error) {
	settings, err := c.patched(nil, c.Command.GetCreateLink().GetPatch())
	if err != nil {
		return nil, err
	}
	now := timestamppb.New(c.Now)
	return c.next(&pb.LinkEvent{
		Key: key.Proto(), Origin: c.Origin, Owner: owner, CodeKind: kind, ClaimedAt: now, CreatedAt: now, Settings: settings,
	}, pb.Change_CHANGE_CREATED), nil
}

// Edit changes the fields given.
func (c Context) Edit(current *pb.LinkEvent) (*pb.LinkEvent, error) {
	edit := c.Command.GetEditLink()
	if err := checkLive(current, edit.GetIfMatch()); err != nil {
		return nil, err
	}
	if len(edit.GetPatch().GetFields()) == 0 {
		return nil, problem.Invalid("", "the request names no field to change")
	}
	settings, err := c.patched(current.GetSettings(), edit.GetPatch())
	if err != nil {
		return nil, err
	}
	event := c.next(current, pb.Change_CHANGE_EDITED)
	event.Settings = settings
	return event, nil
}

// Delete keeps the settings, so that the link can be restored.
func (c Context) Delete(current *pb.LinkEvent) (*pb.LinkEvent, error) {
	if err := checkLive(current, c.Command.GetDeleteLink().GetIfMatch()); err != nil {
		return nil, err
	}
	event := c.next(current, pb.Change_CHANGE_DELETED)
	event.Deleted = true
	return event, nil
}

// Restore makes the link live with the settings of an earlier event, which is nil if there is none.
func (c Context) Restore(current, earlier *pb.LinkEvent) (*pb.LinkEvent, error) {
	if err := checkVersion(current, c.Command.GetRestoreLink().GetIfMatch()); err != nil {
		return nil, err
	}
	if earlier == nil {
		return nil, problem.Invalid("version", "version must be from 1 to %d", current.GetVersion())
	}
	// The policy may have tightened since.
	if _, err := c.destination("long_url", earlier.GetSettings().GetLongUrl()); err != nil {
		return nil, err
	}
	event := c.next(current, pb.Change_CHANGE_RESTORED)
	event.Settings, event.Deleted, event.RestoredVersion = earlier.GetSettings(), false, earlier.GetVersion()
	return event, nil
}

func (c Context) next(current *pb.LinkEvent, change pb.Change) *pb.LinkEvent {
	event := proto.CloneOf(current)
	event.MinReader = 1
	event.Id, event.Actor, event.Idempotency = c.Command.GetId(), c.Command.GetActor(), c.Idempotency
	event.Epoch, event.Version = max(c.Epoch, current.GetEpoch()), current.GetVersion()+1
	event.Change, event.At, event.RestoredVersion = change, timestamppb.New(c.Now), 0
	return event
}

func checkLive(current *pb.LinkEvent, ifMatch *pb.Precondition) error {
	if current.GetDeleted() {
		return problem.New(http.StatusGone, "", "this link is deleted: restore it first")
	}
	return checkVersion(current, ifMatch)
}

func checkVersion(current *pb.LinkEvent, ifMatch *pb.Precondition) error {
	if ifMatch != nil && !slices.Contains(ifMatch.GetVersions(), current.GetVersion()) {
		return problem.New(http.StatusPreconditionFailed, "If-Match",
			"the link has changed and is now at version %d: read it again", current.GetVersion())
	}
	return nil
}
