package control

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// ErrUnknownReset means that no open reset has the token.
var ErrUnknownReset = problem.New(http.StatusGone, "", "this link has been used, replaced or has expired: ask an admin for a new one")

// Salt is for the passwords of everyone with an address. So a sign-in costs one hash, whether the
// address has no account or several.
func (s *State) Salt(email string) []byte {
	mac := secret.MAC(s.peopleKey, "salt\n"+email)
	return mac[:16]
}

// PeopleWith lists those whose address and password give the verifier, oldest first.
func (s *State) PeopleWith(verifier []byte) (found []*pb.Person) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id := range s.people.byVerifier[string(verifier)] {
		found = append(found, s.people.byID[id].Person)
	}
	slices.SortFunc(found, oldestPersonFirst)
	return found
}

// IDAtInvitation is for a new person who accepts an invitation with a password. It depends on the password,
// since the invitation's maker can use the link in another region, and must not get the same account.
func (s *State) IDAtInvitation(memberID string, verifier []byte) string {
	mac := secret.MAC(s.peopleKey, fmt.Sprintf("person\n%q %x", memberID, verifier))
	return hex.EncodeToString(mac[:16])
}

// IDAtIssuer is the same in every region, so a person who signs on in two at once is still one.
// Someone who comes back after their erasure gets another.
func (s *State) IDAtIssuer(issuer, subject string) string {
	for erasures := 0; ; erasures++ {
		mac := secret.MAC(s.peopleKey, fmt.Sprintf("subject\n%q %q %d", issuer, subject, erasures))
		id := hex.EncodeToString(mac[:16])
		if _, erased := s.PersonErasure(id); !erased {
			return id
		}
	}
}

// NewReset makes the token with which a person sets a new password, and gives what is stored of it.
func (s *State) NewReset(personID string) (token string, hash []byte) {
	token = personID + "_" + strings.ToLower(rand.Text())
	return token, s.hashReset(token)
}

func (s *State) hashReset(token string) []byte {
	mac := secret.MAC(s.peopleKey, "reset\n"+token)
	return mac[:]
}

// PersonOfReset finds whose password a token can set.
func (s *State) PersonOfReset(token string, now time.Time) (*pb.Person, error) {
	id, _, _ := strings.Cut(token, "_")
	person := s.Person(id)
	matches := subtle.ConstantTimeCompare(person.GetResetHash(), s.hashReset(token)) == 1
	if !matches || now.After(person.GetResetExpiresAt().AsTime()) {
		return nil, ErrUnknownReset
	}
	return person, nil
}

// Stamp ties a session to a person's password, so that a new password or a reset ends it.
func (s *State) Stamp(person *pb.Person) string {
	revision := person.GetRevision() // An earlier password gives the same verifier again.
	if person.GetIssuer() != "" {
		revision = 0 // It counts changes of address, which end no session.
	}
	mac := secret.MAC(s.sessionKey, fmt.Sprintf("stamp\n%d %d %x", person.GetEra(), revision, person.GetVerifier()))
	return hex.EncodeToString(mac[:8])
}
