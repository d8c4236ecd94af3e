// Package decide turns a command and the present state into an event, or a refusal.
// It is pure: the caller reads the state, and appends the event.
package decide

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
	"waypost/writer/internal/destination"
)

// Context is what a decision needs beside the state.
type Context struct {
	Command       *pb.Command
	Principal     access.Principal
	Idempotency   *pb.Idempotency
	Origin, Epoch uint32
	Now           time.Time
	Policy        destination.Policy
	// Lists can be nil.
	Lists   *policy.Policy
	Domains control.Domains
	// PasswordHash is the hash of the password in the command's patch.
	PasswordHash string
	// Link is the one that a control command names.
	Link *pb.LinkEvent
}

// NewSettings are those of the link that the command creates. An extra code or a tombstone has none.
func (c Context) NewSettings() (*pb.LinkSettings, error) {
	if c.Command.GetCreateLink().GetSameAs() != nil || c.imported().GetErased() {
		return nil, nil
	}
	return c.patched(nil, c.Command.GetCreateLink().GetPatch())
}

// Create makes a link's first event, for a key that is free.
func (c Context) Create(key link.Key, kind pb.CodeKind, owner string) (*pb.LinkEvent, error) {
	settings, err := c.NewSettings()
	if err != nil {
		return nil, err
	}
	if err := link.CheckForwarding(key.Code, settings.GetForwardPath()); err != nil {
		return nil, err
	}
	now, past := timestamppb.New(c.Now), c.imported()
	event := c.next(&pb.LinkEvent{
		Key: key.Proto(), Origin: c.Origin, Owner: owner, CodeKind: kind, ClaimedAt: now, CreatedAt: cmp.Or(past.GetCreatedAt(), now),
		Settings: settings, SameAs: c.Command.GetCreateLink().GetSameAs(), ImportedUses: past.GetUses(),
	}, pb.Change_CHANGE_CREATED)
	if past.GetErased() {
		event.Change = pb.Change_CHANGE_ERASED
		event.Deleted = true
		return event, nil
	}
	return event, c.applyImported(event)
}

// Edit changes the fields given. For an import that would change nothing, it gives no event.
func (c Context) Edit(current *pb.LinkEvent) (*pb.LinkEvent, error) {
	edit := c.Command.GetEditLink()
	if current.GetSameAs() != nil {
		return nil, problem.Conflict("", "this code is an extra code of the link %q", current.GetSameAs().GetCode())
	}
	if err := checkLive(current, edit.GetIfMatch()); err != nil && c.imported() == nil {
		return nil, err
	}
	if len(edit.GetPatch().GetFields()) == 0 && c.imported() == nil {
		return nil, problem.Invalid("", "the request names no field to change")
	}
	settings, err := c.patched(current.GetSettings(), edit.GetPatch())
	if err != nil {
		return nil, err
	}
	if err := link.CheckForwarding(current.GetKey().GetCode(), settings.GetForwardPath()); err != nil {
		return nil, err
	}
	event := c.next(current, pb.Change_CHANGE_EDITED)
	event.Settings = settings
	event.ImportedUses = max(current.GetImportedUses(), c.imported().GetUses()) // An import never gives uses back.
	if err := c.applyImported(event); err != nil {
		return nil, err
	}
	if c.imported() != nil && unchanged(current, event) {
		return nil, nil
	}
	return event, nil
}

func unchanged(before, after *pb.LinkEvent) bool {
	return before.GetImportedUses() == after.GetImportedUses() && len(api.Changes(before, after)) == 0
}

// Use grants the uses that the command wants, or as many as are left. last is the link's latest use
// event, if any: its version is the number of uses so far. A link without a limit needs no event.
func (c Context) Use(current, last *pb.LinkEvent) (event *pb.LinkEvent, granted uint32, err error) {
	wanted := max(c.Command.GetUsesWanted(), 1)
	limit := current.GetSettings().GetMaxClicks()
	used := current.GetImportedUses() + last.GetVersion()
	if current.GetDeleted() || limit > 0 && used >= limit {
		return nil, 0, problem.New(http.StatusGone, "", "this link is used up")
	}
	if limit == 0 {
		return nil, wanted, nil
	}
	granted = uint32(min(uint64(wanted), limit-used))
	event = c.next(&pb.LinkEvent{
		Key: current.GetKey(), Origin: c.Origin, ClaimedAt: current.GetClaimedAt(), Epoch: last.GetEpoch(),
	}, pb.Change_CHANGE_USED)
	event.Version = last.GetVersion() + uint64(granted)
	return event, granted, nil
}

// Seal gives a link's tombstone, which has no content but keeps the code taken.
func (c Context) Seal(current *pb.LinkEvent) *pb.LinkEvent {
	return c.next(&pb.LinkEvent{
		Key: current.GetKey(), Origin: current.GetOrigin(), Epoch: current.GetEpoch(), Version: current.GetVersion(),
		Owner: current.GetOwner(), CodeKind: current.GetCodeKind(), ClaimedAt: current.GetClaimedAt(), CreatedAt: current.GetCreatedAt(),
		FormerOwners: current.GetFormerOwners(), Deleted: true,
	}, pb.Change_CHANGE_ERASED)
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
	// An extra code has no settings, so a live one has nothing to restore.
	if current.GetSameAs() != nil && !current.GetDeleted() {
		return nil, nil
	}
	// The policy may have tightened since.
	for _, url := range link.Destinations(earlier.GetSettings()) {
		if _, err := c.destination("long_url", url); err != nil {
			return nil, err
		}
	}
	event := c.next(current, pb.Change_CHANGE_RESTORED)
	event.Settings = earlier.GetSettings()
	event.Deleted = false
	event.RestoredVersion = earlier.GetVersion()
	return event, nil
}

// next is a copy of current as the link's next version, caused by this command.
func (c Context) next(current *pb.LinkEvent, change pb.Change) *pb.LinkEvent {
	event := proto.CloneOf(current)
	event.MinReader = link.MinReaderOf(event)
	event.Id = c.Command.GetId()
	event.Actor = c.Principal.Actor()
	event.Actor.Undoing = c.Command.GetUndoing()
	event.Idempotency = c.Idempotency
	event.Epoch = max(c.Epoch, current.GetEpoch())
	event.Version = current.GetVersion() + 1
	event.Change = change
	event.At = timestamppb.New(c.Now)
	event.RestoredVersion = 0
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
