package decide

import (
	"regexp"
	"strings"
	"unicode"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// maxLiveRecords bounds what every process holds in memory. Blocks and erasures may pass it.
	maxLiveRecords = 1_000_000

	maxLiveKeys      = 1000
	maxKeyNameBytes  = 64
	maxReasonBytes   = 1024
	maxBlocksPerLink = 100
)

var ownerName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)

// Accounts is the part of the control state that decisions read.
type Accounts interface {
	People
	shareState
	webhookState
	Live() int
	HasOwner(name string) bool
	Key(id string) (control.Key, bool)
	LiveKeys(owner string) int
	HasRevocation(keyID string, withDescendants bool) bool
	SettingsOf(owner string) *pb.OwnerSettings
	Blocks(target control.Target) []control.Block
	HasBlock(target control.Target, id string) bool
	KnowsFinding(target control.Target, finding []byte) bool
	ErasureOf(target control.Target) (control.Erasure, bool)
}

// Control decides an authorized command about owners, keys, domains, blocks or erasures. It gives no
// event if there is nothing to change.
func (c Context) Control(state Accounts) (*pb.ControlEvent, error) {
	event, err := c.controlEvent(state)
	if err != nil {
		return nil, err
	}
	if c.addsRecord(event) && state.Live() >= maxLiveRecords {
		return nil, problem.Conflict("", "this system has reached the limit of %d owners, domains, people, keys and blocks: revoke keys or lift blocks", maxLiveRecords)
	}
	return event, nil
}

// addsRecord reports whether an event is one that the limit on live records refuses.
func (c Context) addsRecord(event *pb.ControlEvent) bool {
	if domain := event.GetDomainSet(); domain != nil {
		return c.Domains[domain.GetHost()] == nil
	}
	return event.GetOwnerCreated() != nil || control.KeyCreated(event) != nil ||
		event.GetMemberInvited() != nil || event.GetMemberJoined() != nil || event.GetShareCreated() != nil ||
		event.GetWebhookSet().GetRevision() == 1
}

func (c Context) controlEvent(state Accounts) (*pb.ControlEvent, error) {
	event := &pb.ControlEvent{
		MinReader: 1, Id: c.Command.GetId(), Origin: c.Origin, Epoch: c.Epoch, At: timestamppb.New(c.Now), Actor: c.Principal.Actor(),
		LinkOwner: c.Link.GetOwner(),
	}
	switch action := c.Command.GetAction().(type) {
	case *pb.Command_CreateKey:
		action.CreateKey.MemberId = c.Principal.MemberID
		if err := c.settleExpiry(state, action.CreateKey); err != nil {
			return nil, err
		}
		control.SetKeyCreated(event, action.CreateKey)
		return event, c.checkNewKey(state, action.CreateKey)
	case *pb.Command_RevokeKey:
		return c.revokeKey(state, event, action.RevokeKey)
	case *pb.Command_SetOwner:
		return c.setOwner(state, event, action.SetOwner)
	case *pb.Command_CreateOwner:
		event.Change = &pb.ControlEvent_OwnerCreated{OwnerCreated: action.CreateOwner}
		return event, checkNewOwner(state, action.CreateOwner.GetName())
	case *pb.Command_BlockLink:
		if err := c.checkTarget(state, action.BlockLink); err != nil {
			return nil, err
		}
		if state.HasBlock(control.TargetOf(action.BlockLink), event.GetId()) {
			return nil, nil // An earlier try of this command has appended it.
		}
		if len(c.Command.GetHits()) > 0 {
			return c.blockForHits(state, event)
		}
		event.Change = &pb.ControlEvent_LinkBlocked{LinkBlocked: action.BlockLink}
		return event, checkBlock(state, action.BlockLink)
	case *pb.Command_CreateShare:
		share, err := c.newShare(state, action.CreateShare)
		event.Change = &pb.ControlEvent_ShareCreated{ShareCreated: share}
		return event, err
	case *pb.Command_RevokeShare:
		revocation, err := c.shareRevocation(state, action.RevokeShare)
		event.Change = &pb.ControlEvent_ShareRevoked{ShareRevoked: revocation}
		return event, err
	case *pb.Command_SetWebhook, *pb.Command_DeleteWebhook, *pb.Command_NoteWebhook:
		return c.webhookEvent(state, event)
	case *pb.Command_SetDomain:
		domain, err := c.domain(state, action.SetDomain)
		event.Change = &pb.ControlEvent_DomainSet{DomainSet: domain}
		return event, err
	case *pb.Command_Erase:
		if _, asked := state.ErasureOf(control.TargetOf(action.Erase)); asked {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_ErasureAsked{ErasureAsked: action.Erase}
		return event, c.checkTarget(state, action.Erase)
	case *pb.Command_ConfirmErasure:
		event.Change = &pb.ControlEvent_ErasureConfirmed{ErasureConfirmed: action.ConfirmErasure}
		return event, nil
	case *pb.Command_UnblockLink:
		unblock := &pb.Unblock{Key: action.UnblockLink.GetKey(), Owner: action.UnblockLink.GetOwner()}
		for _, block := range state.Blocks(control.TargetOf(unblock)) {
			unblock.BlockIds = append(unblock.BlockIds, block.ID)
			unblock.Findings = append(unblock.Findings, block.Findings...)
		}
		if len(unblock.BlockIds) == 0 {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_LinkUnblocked{LinkUnblocked: unblock}
		return event, nil
	}
	return c.peopleEvent(state, event)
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

func (c Context) checkNewKey(state Accounts, key *pb.ApiKey) error {
	if err := access.Check(c.Principal, access.CreateKey, access.Resource{Owner: key.GetOwner(), KeyScope: key.GetScope()}); err != nil {
		return err
	}
	_, exists := state.Key(key.GetId())
	switch name := key.GetName(); {
	case access.ScopeName(key.GetScope()) == "":
		return problem.Invalid("scope", "scope must be read, links, write or admin")
	case strings.TrimSpace(name) == "" || len(name) > maxKeyNameBytes || strings.ContainsFunc(name, unicode.IsControl):
		return problem.Invalid("name", "a key's name is 1 to %d bytes, with no control characters", maxKeyNameBytes)
	case !state.HasOwner(key.GetOwner()):
		return problem.Invalid("owner", "there is no owner %.80q", key.GetOwner())
	case exists:
		return problem.Conflict("", "this key already exists")
	}
	if state.LiveKeys(key.GetOwner()) >= maxLiveKeys {
		return problem.Conflict("", "this owner has reached the limit of %d keys: revoke one", maxLiveKeys)
	}
	return nil
}

// checkTarget refuses an unknown owner, and keeps an admin from locking themselves out.
func (c Context) checkTarget(state Accounts, record control.Record) error {
	switch owner := record.GetOwner(); {
	case record.GetKey() != nil:
		return nil
	case !state.HasOwner(owner):
		return problem.NotFound("there is no owner %.80q", owner)
	case owner == c.Principal.Owner || owner == control.FirstOwner:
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
