package service

import (
	"context"
	"crypto/subtle"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/control"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	"waypost/internal/views/controlview"
	pb "waypost/proto"
)

const (
	leastPasswordLength = 10
	hashPatience        = 20 * time.Second
)

var (
	errWrongPassword = problem.New(http.StatusUnauthorized, "password", "this address or this password is wrong")
	errPasswordsOff  = problem.Forbidden("passwords are turned off here: use single sign-on")
	errTooMany       = &problem.Error{Status: http.StatusTooManyRequests, Message: "too many attempts: wait a minute, and try again", RetryAfter: time.Minute}
)

// Attempt is a password, as someone has typed it.
type Attempt struct {
	// From is the network that they call from.
	From     string
	Password string
}

// passwords limits guesses. The limits know nothing of accounts, so they reveal none.
type passwords struct {
	off    bool
	hasher *password.Hasher
	// One network runs out long before an address does, so it alone cannot lock anyone out.
	byNetwork, byPair, byEmail *budget.Rate
}

func newPasswords(config Config) passwords {
	perMinute := func(count, burst int) *budget.Rate {
		return budget.Unrecorded.RateWithBurst(budget.Limit{Value: float64(count) / 60}, burst)
	}
	return passwords{
		off: config.NoPasswords, hasher: password.New(budget.Unrecorded),
		byNetwork: perMinute(300, 60), byPair: perMinute(5, 10), byEmail: perMinute(20, 40),
	}
}

// CountAttempt refuses a network that tries to sign in too often, by any means.
func (s *Service) CountAttempt(network string) error {
	if !s.passwords.byNetwork.Try(network, 1) {
		return errTooMany
	}
	return nil
}

// verifierOf hashes a password for an address, and counts that as a guess.
func (s *Service) verifierOf(ctx context.Context, email string, attempt Attempt) ([]byte, error) {
	limits := s.passwords
	if limits.off {
		return nil, errPasswordsOff
	}
	if len(attempt.Password) > password.MaxBytes {
		return nil, problem.Invalid("password", "a password is at most %d bytes", password.MaxBytes)
	}
	if err := s.CountAttempt(attempt.From); err != nil {
		return nil, err
	}
	if !limits.byPair.Try(attempt.From+" "+email, 1) || !limits.byEmail.Try(email, 1) {
		return nil, errTooMany
	}
	ctx, cancel := context.WithTimeout(ctx, hashPatience)
	defer cancel()
	verifier, err := limits.hasher.Derive(ctx, attempt.From, attempt.Password, s.control.Salt(email))
	if problem.Status(err) == http.StatusTooManyRequests {
		return nil, errTooMany
	}
	return verifier, err
}

// newVerifier is verifierOf for a password that is being chosen.
func (s *Service) newVerifier(ctx context.Context, email string, attempt Attempt) ([]byte, error) {
	if utf8.RuneCountInString(attempt.Password) < leastPasswordLength {
		return nil, problem.Invalid("password", "a password is at least %d characters", leastPasswordLength)
	}
	return s.verifierOf(ctx, email, attempt)
}

// SignIn does the same work, and fails in the same way, for a wrong password and an unknown address.
func (s *Service) SignIn(ctx context.Context, email string, attempt Attempt) (Session, error) {
	email, err := normalEmail(email)
	if err != nil {
		return Session{}, err
	}
	verifier, err := s.verifierOf(ctx, email, attempt)
	if err != nil {
		return Session{}, err
	}
	person, err := controlview.Lookup(ctx, s.control, errWrongPassword, func() (*pb.Person, error) {
		people := s.control.PeopleWith(verifier)
		if len(people) == 0 {
			return nil, errWrongPassword
		}
		return people[0], nil
	})
	if err != nil {
		return Session{}, err
	}
	return s.beginSessionOf(person, "")
}

// ChangePassword ends the person's sessions, and gives one in place of the caller's.
func (s *Service) ChangePassword(ctx context.Context, who access.Principal, current string, next Attempt) (Session, error) {
	person := s.control.Person(who.PersonID)
	if len(person.GetVerifier()) == 0 {
		return Session{}, problem.Conflict("", "you did not sign in with a password")
	}
	proof, err := s.verifierOf(ctx, person.GetEmail(), Attempt{From: next.From, Password: current})
	if err != nil {
		return Session{}, err
	}
	if subtle.ConstantTimeCompare(proof, person.GetVerifier()) != 1 {
		return Session{}, problem.Invalid("current_password", "this is not your password")
	}
	return s.setPassword(ctx, person, proof, next, who.Owner)
}

// UseReset sets a password with the token of an admin's reset, and signs the person in.
func (s *Service) UseReset(ctx context.Context, token string, attempt Attempt) (Session, error) {
	person, err := controlview.Lookup(ctx, s.control, control.ErrUnknownReset, func() (*pb.Person, error) {
		return s.control.PersonOfReset(token, time.Now())
	})
	if err != nil {
		return Session{}, err
	}
	return s.setPassword(ctx, person, person.GetResetHash(), attempt, "")
}

func (s *Service) setPassword(ctx context.Context, person *pb.Person, proof []byte, attempt Attempt, owner string) (Session, error) {
	verifier, err := s.newVerifier(ctx, person.GetEmail(), attempt)
	if err != nil {
		return Session{}, err
	}
	// A sign-in finds the account by its password, so one of the two would be out of reach.
	isOther := func(holder *pb.Person) bool { return holder.GetId() != person.GetId() }
	if slices.ContainsFunc(s.control.PeopleWith(verifier), isOther) {
		return Session{}, problem.Conflict("password", "another account under your address has this password: choose a different one")
	}
	updated, err := s.updatePerson(ctx, &pb.PersonUpdate{PersonId: person.GetId(), Verifier: verifier, Proof: proof})
	if err != nil {
		return Session{}, err
	}
	return s.beginSessionOf(updated, owner)
}

func (s *Service) updatePerson(ctx context.Context, update *pb.PersonUpdate) (*pb.Person, error) {
	result, err := s.sendAndWait(ctx, s.mesh.Local, access.System(), &pb.Command{Action: &pb.Command_UpdatePerson{UpdatePerson: update}})
	return result.GetControl().GetPersonChanged(), err
}
