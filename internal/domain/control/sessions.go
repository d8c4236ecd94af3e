package control

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// ErrSessionEnded is the refusal of any session that does not work.
var ErrSessionEnded = problem.New(http.StatusUnauthorized, "", "this session has ended: sign in again")

// Tag is a short name for this system, which keeps its session cookies apart from another system's.
func (s *State) Tag() string { return fmt.Sprintf("%.4x", secret.MAC(s.sessionKey, "tag")) }

// SealSession makes the token of a principal's session. It is signed rather than stored, so every console
// accepts it.
func (s *State) SealSession(who access.Principal) string {
	until := strconv.FormatInt(who.Session.Until.UnixMicro(), 10)
	return s.sign(strings.Join([]string{who.KeyID, who.PersonID, who.MemberID, who.Session.Stamp, until}, "."))
}

func (s *State) sign(claim string) string {
	return fmt.Sprintf("%s.%x", claim, secret.MAC(s.sessionKey, claim))
}

// OpenSession reads a token that is signed and has not expired. ResumeSession says whether it still works.
func (s *State) OpenSession(token string, now time.Time) (*pb.Actor, access.Session, error) {
	claim := token[:max(0, strings.LastIndexByte(token, '.'))]
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.sign(claim))) != 1 {
		return nil, access.Session{}, ErrSessionEnded
	}
	var actor *pb.Actor
	var session access.Session
	fields := strings.Split(claim, ".")
	until, _ := strconv.ParseInt(fields[len(fields)-1], 10, 64)
	switch len(fields) {
	case 2: // An earlier release's: a key, and a time in seconds.
		actor = &pb.Actor{KeyId: fields[0]}
		session = access.Session{Until: time.Unix(until, 0)}
	case 5:
		actor = &pb.Actor{KeyId: fields[0], PersonId: fields[1], MemberId: fields[2]}
		session = access.Session{Until: time.UnixMicro(until), Stamp: fields[3]}
	}
	if now.After(session.Until) {
		return nil, access.Session{}, ErrSessionEnded
	}
	return actor, session, nil
}

// ResumeSession finds who acts with an opened session.
func (s *State) ResumeSession(actor *pb.Actor, session access.Session) (access.Principal, error) {
	who, err := s.PrincipalOf(actor)
	who.Session = session
	if err != nil || s.hasSignedOut(who) {
		return access.Principal{}, ErrSessionEnded
	}
	return who, nil
}

// hasSignedOut reports whether the principal came with a session that a sign-out or a new password has ended.
func (s *State) hasSignedOut(who access.Principal) bool {
	if who.Session.Until.IsZero() {
		return false
	}
	if who.PersonID != "" && who.Session.Stamp != s.Stamp(s.Person(who.PersonID)) {
		return true
	}
	return s.SessionEnded(who.ID(), who.Session.Until)
}
