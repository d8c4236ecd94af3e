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

// Tag tells this system's sessions from another's.
func (s *State) Tag() string { return fmt.Sprintf("%.4x", secret.MAC(s.sessionKey, "tag")) }

// Session stands for a key until a time. It is signed and stored nowhere, so every console takes it.
func (s *State) Session(keyID string, until time.Time) string {
	claim := fmt.Sprint(keyID, ".", until.Unix())
	return fmt.Sprintf("%s.%x", claim, secret.MAC(s.sessionKey, claim))
}

// Resume finds a session's key. Its errors are as Authenticate's.
func (s *State) Resume(session string) (Key, error) {
	if err := s.Ready(); err != nil {
		return Key{}, problem.Unavailable("cannot check keys: %v", err)
	}
	id, rest, _ := strings.Cut(session, ".")
	expiry, _, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	until := time.Unix(seconds, 0)
	if subtle.ConstantTimeCompare([]byte(session), []byte(s.Session(id, until))) != 1 || time.Now().After(until) || !s.Works(id) {
		return Key{}, problem.New(http.StatusUnauthorized, "", "this session has ended: sign in again")
	}
	key, _ := s.Key(id)
	return key, nil
}
