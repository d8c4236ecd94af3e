package edge

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/scan"
	"waypost/edge/internal/server"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/password"
)

const (
	passwordPatience = 2500 * time.Millisecond
	// maxQueuedPasswords is for one link.
	maxQueuedPasswords = 2048
)

var errGuessing = errors.New("too many wrong passwords")

// passwords checks what visitors type. A link's visitors go one at a time, which keeps the guessing limits
// exact. It also makes a crowd cost one hash: those behind the first right password find it remembered.
type passwords struct {
	budgets  *budget.Budgets
	lines    *budget.Queue // By link.
	attempts *scan.Attempts
	memory   *password.Memory
	matches  func(ctx context.Context, owner, hash, given string) (bool, error)
}

func newPasswords(budgets *budget.Budgets) *passwords {
	return &passwords{
		budgets:  budgets,
		lines:    budget.Unrecorded.Queue(budget.Limit{Value: 1}, server.MaxConnections, maxQueuedPasswords),
		attempts: scan.NewAttempts(budgets.Get(budget.WrongPasswords).Value),
		memory:   password.NewMemory(),
		matches:  password.New(budgets).Matches,
	}
}

// check reports whether a visitor has given the link's password.
func (p *passwords) check(l *cache.Link, visitor netip.Addr, given string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), passwordPatience)
	defer cancel()
	leave, err := p.lines.Enter(ctx, l.Key.String(), 1)
	if err != nil {
		return false, p.budgets.Refuse(l.Owner, p.budgets.Get(budget.PasswordHashes), time.Second)
	}
	defer leave()
	attempt, admitted := p.attempts.Admit(l.Key, visitor)
	if !admitted {
		p.budgets.Note(l.Owner, p.budgets.Get(budget.WrongPasswords), budget.Refused)
		return false, errGuessing
	}
	hash := l.Extras.PasswordHash
	right, known := p.memory.Matches(hash, given)
	if right {
		return true, nil
	}
	attempt.Count()
	if !known {
		right, err = p.matches(ctx, l.Owner, hash, given)
		if err != nil {
			return false, err
		}
	}
	if right {
		p.memory.Keep(hash, given)
	} else {
		attempt.Wrong()
	}
	return right, nil
}
