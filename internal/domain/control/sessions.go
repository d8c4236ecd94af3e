package control

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
)

// Tag is a short name for this system, which keeps its session cookies apart from another system's.
func (s *State) Tag() string { return fmt.Sprintf("%.4x", secret.MAC(s.sessionKey, "tag")) }

// Session makes a token that stands for a key until a time. It is signed rather than stored, so every
// console accepts it.
func (s *State) Session(keyID string, until time.Time) string {
	claim := fmt.Sprint(keyID, ".", until.Unix())
	return fmt.Sprintf("%s.%x", claim, secret.MAC(s.sessionKey, claim))
}

// KeyOfSession finds the working key that a session stands for. Its error is a problem with the status 401.
func (s *State) KeyOfSession(session string, now time.Time) (Key, error) {
	id, rest, _ := strings.Cut(session, ".")
	expiry, _, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	until := time.Unix(seconds, 0)
	signed := subtle.ConstantTimeCompare([]byte(session), []byte(s.Session(id, until))) == 1
	if !signed || now.After(until) || !s.Works(id) {
		return Key{}, problem.New(http.StatusUnauthorized, "", "this session has ended: sign in again")
	}
	key, _ := s.Key(id)
	return key, nil
}
