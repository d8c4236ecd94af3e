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

// OpenInvitationsTo lists the invitations to an address that can be accepted, oldest first.
func (s *State) OpenInvitationsTo(email string, now time.Time) []Member {
	var found []Member
	s.mu.RLock()
	for record := range s.members.invited[email] {
		found = append(found, record.Member)
	}
	s.mu.RUnlock()
	found = slices.DeleteFunc(found, func(member Member) bool { return s.CheckOpen(member, now) != nil })
	slices.SortFunc(found, oldestFirst)
	return found
}
