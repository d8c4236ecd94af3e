package service

import (
	"context"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	invitationLife = 7 * 24 * time.Hour
	maxEmailBytes  = 254
)

// normalEmail is an address as it is stored and compared.
func normalEmail(given string) (string, error) {
	email := strings.Map(lowerInAddress, strings.TrimSpace(given))
	if len(email) > maxEmailBytes {
		return "", problem.Invalid("email", "email is longer than the limit of %d bytes", maxEmailBytes)
	}
	address, err := mail.ParseAddress(email)
	if err != nil || address.Address != email {
		return "", problem.Invalid("email", "email must be one address, such as ada@example.org")
	}
	return email, nil
}

// lowerInAddress leaves alone the few letters whose lower case is ASCII, such as İ. With them, someone could
// have an issuer verify their own address, and accept an invitation to another.
func lowerInAddress(letter rune) rune {
	lower := unicode.ToLower(letter)
	if letter > unicode.MaxASCII && lower <= unicode.MaxASCII {
		return letter
	}
	return lower
}

// Invite makes the token here, so that only its hash crosses NATS. consoleURL is what the link begins with.
func (s *Service) Invite(ctx context.Context, who access.Principal, owner string, request api.NewMember, consoleURL string) (api.InvitedMember, error) {
	email, err := normalEmail(request.Email)
	if err != nil {
		return api.InvitedMember{}, err
	}
	token := control.NewInvitationToken()
	id, hash := s.control.HashInvitation(token)
	invitation := &pb.Invitation{
		MemberId: id, Owner: owner, Role: access.RoleNamed(request.Role), Email: email,
		TokenHash: hash, ExpiresAt: timestamppb.New(time.Now().Add(invitationLife)),
	}
	who = s.control.ActingFor(who, owner)
	if err := s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_Invite{Invite: invitation}}); err != nil {
		return api.InvitedMember{}, err
	}
	member, found := s.control.Member(id)
	if !found { // This server's view lags.
		member = control.Member{ID: id, Owner: owner, Role: invitation.GetRole(), CreatedAt: time.Now(), Invitation: invitation, InvitedBy: who.Actor()}
	}
	// In the fragment, the token reaches no server's log.
	return api.InvitedMember{Member: s.memberOf(member, ""), InviteURL: consoleURL + "/#/join?token=" + token}, nil
}

// Members lists an owner's people and invitations.
func (s *Service) Members(_ context.Context, who access.Principal, in api.MemberListParams) (api.MemberList, error) {
	who = s.control.ActingFor(who, in.Name)
	if err := access.Check(who, access.ListPeople, access.Resource{Owner: in.Name}); err != nil {
		return api.MemberList{}, err
	}
	if !s.control.HasOwner(in.Name) {
		return api.MemberList{}, problem.NotFound("there is no owner %.80q", in.Name)
	}
	members := s.control.Members(in.Name)
	lastManager := onlyManager(members)
	members = slices.DeleteFunc(members, func(member control.Member) bool {
		return !matchesPerson(in.Search, s.emailOf(member), member.ID, member.PersonID)
	})
	list := api.MemberList{Members: []api.Member{}, Total: len(members)}
	for _, member := range within(members, in.RangeParams) {
		list.Members = append(list.Members, s.memberOf(member, lastManager))
	}
	return list, nil
}

func matchesPerson(search, email string, ids ...string) bool {
	search = strings.TrimSpace(search)
	return strings.Contains(strings.ToLower(email), strings.ToLower(search)) || slices.Contains(ids, search)
}

// onlyManager is the id of the one person who manages an owner, or empty if there are more or none.
func onlyManager(members []control.Member) (personID string) {
	for _, member := range members {
		if member.Role != pb.Scope_SCOPE_WRITE || member.PersonID == "" {
			continue
		}
		if personID != "" && personID != member.PersonID {
			return ""
		}
		personID = member.PersonID
	}
	return personID
}

func (s *Service) emailOf(member control.Member) string {
	if member.PersonID == "" {
		return member.Invitation.GetEmail()
	}
	return control.PersonName(s.control.Person(member.PersonID))
}

func (s *Service) memberOf(member control.Member, lastManager string) api.Member {
	shown := api.Member{
		ID: member.ID, PersonID: member.PersonID, Email: s.emailOf(member), MemberSettings: roleOf(member.Role),
		Status: "active", FromGroup: member.FromGroup, InvitedBy: s.control.NameOf(member.InvitedBy), CreatedAt: member.CreatedAt,
	}
	if member.PersonID != "" {
		shown.LastManager = member.PersonID == lastManager
		return shown
	}
	shown.ExpiresAt = new(member.Invitation.GetExpiresAt().AsTime())
	shown.Status = "invited"
	if s.control.CheckOpen(member, time.Now()) != nil {
		shown.Status = "expired"
	}
	return shown
}

func roleOf(scope pb.Scope) api.MemberSettings {
	return api.MemberSettings{Role: access.RoleName(scope)}
}

// ChangeRole also limits the keys that the person has made.
func (s *Service) ChangeRole(ctx context.Context, who access.Principal, in api.MemberParams, role string) (api.Member, error) {
	change := &pb.RoleChange{MemberId: in.ID, Owner: in.Name, Role: access.RoleNamed(role)}
	if err := s.sendHere(ctx, s.control.ActingFor(who, in.Name), &pb.Command{Action: &pb.Command_ChangeRole{ChangeRole: change}}); err != nil {
		return api.Member{}, err
	}
	member, found := s.control.Member(in.ID)
	if !found {
		return api.Member{}, problem.NotFound("this member has been removed meanwhile")
	}
	return s.memberOf(member, onlyManager(s.control.Members(in.Name))), nil
}

// RemoveMember ends a person's access to an owner, their sessions in it and the keys that they made for it.
// It also withdraws an invitation.
func (s *Service) RemoveMember(ctx context.Context, who access.Principal, in api.MemberParams) error {
	removal := &pb.Removal{Owner: in.Name, MemberIds: []string{in.ID}}
	if err := s.sendHere(ctx, s.control.ActingFor(who, in.Name), &pb.Command{Action: &pb.Command_RemoveMember{RemoveMember: removal}}); err != nil {
		return err
	}
	s.revokeKeysOfFormerMembers(ctx, in.Name)
	return nil
}

// revokeKeysOfFormerMembers frees their places among the owner's keys. They have stopped working already, so
// whatever a failure leaves can wait for the next removal.
func (s *Service) revokeKeysOfFormerMembers(ctx context.Context, owner string) {
	for _, key := range s.control.Keys(owner) {
		if _, left := s.control.EndedMember(key.MemberID); !left || !key.RevokedAt.IsZero() {
			continue
		}
		revoke := &pb.Command{Action: &pb.Command_RevokeKey{RevokeKey: &pb.Revocation{KeyId: key.ID}}}
		if err := s.sendHere(ctx, access.System(), revoke); err != nil {
			return
		}
	}
}
