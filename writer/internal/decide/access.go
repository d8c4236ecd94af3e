package decide

import (
	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

var errUnknownCommand = problem.Unavailable("this command needs a newer writer")

// Authorize checks that the principal may send this kind of command at all. Whether they may touch a
// given link, key or domain is checked once that has been looked up.
func (c Context) Authorize() error {
	var action access.Action
	switch c.Command.GetAction().(type) {
	case *pb.Command_CreateLink:
		action = access.CreateLink
	case *pb.Command_EditLink, *pb.Command_DeleteLink, *pb.Command_RestoreLink:
		action = access.ChangeLink
	case *pb.Command_HandOverLink:
		action = access.HandOver
	case *pb.Command_CreateKey:
		action = access.CreateKey
	case *pb.Command_RevokeKey:
		action = access.RevokeKey
	case *pb.Command_SetOwner:
		action = access.SetOwner
	case *pb.Command_CreateOwner, *pb.Command_SetDomain, *pb.Command_BlockLink, *pb.Command_UnblockLink, *pb.Command_Erase:
		action = access.Administer
	case *pb.Command_CreateShare:
		action = access.CreateShare
	case *pb.Command_RevokeShare:
		action = access.RevokeShare
	case *pb.Command_SetWebhook:
		action = access.KeepWebhook
	case *pb.Command_DeleteWebhook:
		action = access.DeleteWebhook
	case *pb.Command_UseLink, *pb.Command_SealLink, *pb.Command_ConfirmErasure, *pb.Command_NoteWebhook:
		action = access.Maintain
	case *pb.Command_Invite, *pb.Command_ChangeRole:
		action = access.ManagePeople
	case *pb.Command_RemoveMember:
		action = access.RemovePerson
	case *pb.Command_EndSession:
		action = access.EndSession
	case *pb.Command_ResetPassword, *pb.Command_ErasePerson:
		action = access.Administer
	case *pb.Command_Join, *pb.Command_UpdatePerson:
		action = access.Maintain
	default:
		return errUnknownCommand
	}
	return access.Check(c.Principal, action, access.Resource{})
}

// HasAdminLimits reports whether the principal gets an admin's larger limits.
func (c Context) HasAdminLimits() bool {
	return access.May(c.Principal, access.Administer, access.Resource{})
}
