package scan

import (
	"context"
	"net/netip"
	"time"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
)

// What one client may do in a minute: wrong passwords on one link, and on all links together
// attempts that are wrong or need a hash.
const wrongPerClient, attemptsPerClient = 5, 60

// Attempts limits the guessing of passwords. Its keys are exact, so guessers use up no allowance of
// another link or client. It is safe for concurrent use, but a link's attempts must go from Admit to
// Wrong one at a time, or parallel guesses would exceed the limits.
type Attempts struct {
	byLink, byClient, byClientAndLink *budget.Rate
}

// NewAttempts allows all clients together some wrong passwords a minute on each link.
func NewAttempts(wrongPerLink float64) *Attempts {
	return &Attempts{byLink: perMinute(wrongPerLink), byClient: perMinute(attemptsPerClient), byClientAndLink: perMinute(wrongPerClient)}
}

// perMinute saves up one attempt less than count, since the last is made on credit.
func perMinute(count float64) *budget.Rate {
	savings := time.Duration(float64(time.Minute) * (count - 1) / count)
	return budget.Unrecorded.Rate(budget.Limit{Value: count / 60}, savings)
}

// Attempt is one password that a client gives for a link.
type Attempt struct {
	limits       *Attempts
	link, client string
}

// Admit reports whether a wrong password would be within the limits. If not, the password must not be
// compared at all: to let only the right one through would answer the guess.
func (a *Attempts) Admit(key link.Key, address netip.Addr) (Attempt, bool) {
	client := ClientOf(address)
	name := key.String()
	admitted := inCredit(a.byClient, client) && inCredit(a.byClientAndLink, client+name) && inCredit(a.byLink, name)
	return Attempt{a, name, client}, admitted
}

func inCredit(rate *budget.Rate, key string) bool {
	return rate.Spend(context.Background(), key, 0, 0) == nil
}

// Count charges the client for an attempt that is wrong or needs a hash.
func (a Attempt) Count() { a.limits.byClient.Charge(a.client, 1) }

// Wrong charges the link for a wrong password.
func (a Attempt) Wrong() {
	a.limits.byClientAndLink.Charge(a.client+a.link, 1)
	a.limits.byLink.Charge(a.link, 1)
}

// ClientOf is the same for all the addresses of one client.
func ClientOf(address netip.Addr) string {
	subscriber := subscriberOf(address)
	return string(subscriber[:])
}
