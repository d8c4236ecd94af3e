package decide

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxLiveKeys      = 1000
	maxKeysEver      = 20000
	maxKeyNameBytes  = 64
	maxReasonBytes   = 1024
	maxBlocksPerLink = 100
)

var ownerName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)

// Accounts is the part of the control state that decisions read.
type Accounts interface {
	HasOwner(name string) bool
	Key(id string) (control.Key, bool)
	Keys(owner string) []control.Key
	Blocks(target control.Target) []control.Block
	ErasureOf(target control.Target) (control.Erasure, bool)
}

// Control decides a command about owners, keys, domains, blocks or erasures. No event means that it is already so.
func (c Context) Control(state Accounts) (*pb.ControlEvent, error) {
	actor := c.Command.GetActor()
	event := &pb.ControlEvent{
		MinReader: 1, Id: c.Command.GetId(), Origin: c.Origin, Epoch: c.Epoch, At: timestamppb.New(c.Now), Actor: actor,
	}
	switch action := c.Command.GetAction().(type) {
	case *pb.Command_CreateKey:
		event.Change = &pb.ControlEvent_KeyCreated{KeyCreated: action.CreateKey}
		return event, checkNewKey(state, actor, action.CreateKey)
	case *pb.Command_RevokeKey:
		event.Change = &pb.ControlEvent_KeyRevoked{KeyRevoked: action.RevokeKey}
		key, known := state.Key(action.RevokeKey.GetKeyId())
		if err := checkRevocation(actor, key, known); err != nil || !key.RevokedAt.IsZero() {
			return nil, err
		}
		return event, nil
	}
	if !actor.GetAdmin() {
		return nil, problem.Forbidden("this needs a key with the admin scope")
	}
	switch action := c.Command.GetAction().(type) {
	case *pb.Command_CreateOwner:
		event.Change = &pb.ControlEvent_OwnerCreated{OwnerCreated: action.CreateOwner}
		return event, checkNewOwner(state, action.CreateOwner.GetName())
	case *pb.Command_BlockLink:
		event.Change = &pb.ControlEvent_LinkBlocked{LinkBlocked: action.BlockLink}
		return event, cmp.Or(checkTarget(state, actor, action.BlockLink), checkBlock(state, action.BlockLink))
	case *pb.Command_SetDomain:
		domain, err := c.domain(state, action.SetDomain)
		event.Change = &pb.ControlEvent_DomainSet{DomainSet: domain}
		return event, err
	case *pb.Command_Erase:
		if _, asked := state.ErasureOf(control.TargetOf(action.Erase)); asked {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_ErasureAsked{ErasureAsked: action.Erase}
		return event, checkTarget(state, actor, action.Erase)
	case *pb.Command_ConfirmErasure:
		event.Change = &pb.ControlEvent_ErasureConfirmed{ErasureConfirmed: action.ConfirmErasure}
		return event, nil
	case *pb.Command_UnblockLink:
		unblock := &pb.Unblock{Key: action.UnblockLink.GetKey(), Owner: action.UnblockLink.GetOwner()}
		for _, block := range state.Blocks(control.TargetOf(unblock)) {
			unblock.BlockIds = append(unblock.BlockIds, block.ID)
		}
		if len(unblock.BlockIds) == 0 {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_LinkUnblocked{LinkUnblocked: unblock}
		return event, nil
	}
	return nil, problem.Unavailable("this command needs a newer writer")
}

func checkNewOwner(state Accounts, name string) error {
	if !ownerName.MatchString(name) {
		return problem.Invalid("name", "an owner's name is 1 to 64 lower-case letters, digits and . _ @ -, and begins with a letter or digit")
	}
	if state.HasOwner(name) {
		return problem.Conflict("name", "the owner %q already exists", name)
	}
	return nil
}

func checkNewKey(state Accounts, actor *pb.Actor, key *pb.ApiKey) error {
	_, exists := state.Key(key.GetId())
	switch name := key.GetName(); {
	case !actor.GetAdmin() && key.GetOwner() != actor.GetOwner():
		return problem.Forbidden("only an admin can make a key for another owner")
	case !actor.GetAdmin() && key.GetScope() == pb.Scope_SCOPE_ADMIN:
		return problem.Forbidden("only an admin can make a key with the admin scope")
	case key.GetScope() < pb.Scope_SCOPE_READ || key.GetScope() > pb.Scope_SCOPE_ADMIN:
		return problem.Invalid("scope", "scope must be read, write or admin")
	case strings.TrimSpace(name) == "" || len(name) > maxKeyNameBytes || strings.ContainsFunc(name, unicode.IsControl):
		return problem.Invalid("name", "a key's name is 1 to %d bytes, with no control characters", maxKeyNameBytes)
	case !state.HasOwner(key.GetOwner()):
		return problem.Invalid("owner", "there is no owner %.80q", key.GetOwner())
	case exists:
		return problem.Conflict("", "this key already exists")
	}
	keys := state.Keys(key.GetOwner())
	// So that one owner cannot fill the control log for all.
	if len(keys) >= maxKeysEver && !actor.GetAdmin() {
		return problem.Conflict("", "this owner has made %d keys, counting revoked ones: ask an admin for more", maxKeysEver)
	}
	if len(slices.DeleteFunc(keys, func(k control.Key) bool { return !k.RevokedAt.IsZero() })) >= maxLiveKeys {
		return problem.Conflict("", "this owner has reached the limit of %d keys: revoke one", maxLiveKeys)
	}
	return nil
}

func checkRevocation(actor *pb.Actor, key control.Key, known bool) error {
	switch {
	case !known || !actor.GetAdmin() && key.Owner != actor.GetOwner():
		return problem.NotFound("there is no such key")
	case !actor.GetAdmin() && key.Scope == pb.Scope_SCOPE_ADMIN:
		return problem.Forbidden("only an admin can revoke a key with the admin scope")
	}
	return nil
}

// checkTarget keeps an admin from locking themselves out.
func checkTarget(state Accounts, actor *pb.Actor, record control.Record) error {
	switch owner := record.GetOwner(); {
	case record.GetKey() != nil:
		return nil
	case !state.HasOwner(owner):
		return problem.NotFound("there is no owner %.80q", owner)
	case owner == actor.GetOwner() || owner == control.FirstOwner:
		return problem.Conflict("", "this cannot be done to your own owner, nor to %q", control.FirstOwner)
	}
	return nil
}

func checkBlock(state Accounts, block *pb.Block) error {
	if len(block.GetReason()) > maxReasonBytes {
		return problem.Invalid("reason", "reason is longer than the limit of %d bytes", maxReasonBytes)
	}
	if len(state.Blocks(control.TargetOf(block))) >= maxBlocksPerLink {
		return problem.Conflict("", "this link has reached the limit of %d blocks", maxBlocksPerLink)
	}
	return nil
}
