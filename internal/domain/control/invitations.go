package control

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// ErrUnknownInvitation means that no invitation has the token, or that it was withdrawn.
var ErrUnknownInvitation = problem.NotFound("this invitation is not known, or was withdrawn: ask for a new one")

// NewInvitationToken makes the secret of an invitation link.
func NewInvitationToken() string { return "wpi_" + strings.ToLower(rand.Text()) }

// HashInvitation gives what is stored of an invitation's token, and the id of its membership.
func (s *State) HashInvitation(token string) (memberID string, hash []byte) {
	mac := secret.MAC(s.peopleKey, "invitation\n"+token)
	return hex.EncodeToString(mac[:8]), mac[:]
}

// InvitationOfToken finds the open invitation that a token belongs to.
func (s *State) InvitationOfToken(token string, now time.Time) (Member, error) {
	id, hash := s.HashInvitation(token)
	member, _ := s.Member(id)
	if subtle.ConstantTimeCompare(member.Invitation.GetTokenHash(), hash) != 1 {
		return Member{}, ErrUnknownInvitation
	}
	return member, s.CheckOpen(member, now)
}

// CheckOpen returns nil if an invitation can be accepted, and otherwise why not. It lasts only while its
// maker could make it again, so that nobody leaves a way back in before they are removed.
func (s *State) CheckOpen(member Member, now time.Time) error {
	if member.PersonID != "" {
		return problem.New(http.StatusGone, "", "this invitation has been used: sign in instead")
	}
	if now.After(member.Invitation.GetExpiresAt().AsTime()) {
		return problem.New(http.StatusGone, "", "this invitation has expired: ask for a new one")
	}
	_, erased := s.ErasureOf(Target{Owner: member.Owner})
	maker, err := s.PrincipalOf(member.InvitedBy)
	if erased || err != nil || !access.May(maker, access.ManagePeople, access.Resource{Owner: member.Owner}) {
		return problem.New(http.StatusGone, "", "whoever made this invitation can no longer invite people: ask for a new one")
	}
	return nil
}

// InvitationsTo lists the invitations to an address that are neither accepted nor withdrawn, oldest first.
func (s *State) InvitationsTo(email string) []Member {
	list := s.inForce(s.members.invited, email)
	slices.SortFunc(list, oldestFirst)
	return list
}

// InvitationsFor picks the invitations to a person's address that they can accept: the latest of each owner
// that they do not belong to. One owner can have made thousands.
func (s *State) InvitationsFor(person *pb.Person, now time.Time) (picked []Member) {
	settled := map[string]bool{}
	for _, member := range s.Memberships(person.GetId()) {
		settled[member.Owner] = true
	}
	for _, invitation := range slices.Backward(s.InvitationsTo(person.GetEmail())) {
		if !settled[invitation.Owner] && s.CheckOpen(invitation, now) == nil {
			settled[invitation.Owner] = true
			picked = append(picked, invitation)
		}
	}
	slices.Reverse(picked)
	return picked
}

// UnacceptedInvitationIDs lists the invitations to an address that nobody accepted, also withdrawn ones that
// are not yet forgotten. It looks at every membership, so it is only for an admin's request.
func (s *State) UnacceptedInvitationIDs(email string) (ids []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id, record := range s.members.byID {
		if record.PersonID == "" && record.Invitation != nil && record.Invitation.GetEmail() == email {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
