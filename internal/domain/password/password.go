// Package password hashes and checks passwords with Argon2id. It paces each owner, so that
// redirects and other owners keep most of the CPU.
package password

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"time"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
)

// MaxBytes is the longest password.
const MaxBytes = 256

const (
	// The parameters are fixed, so that an imported hash cannot ask for more work.
	prefix              = "$argon2id$v=19$m=19456,t=2,p=1$"
	memoryKiB, passes   = 19456, 2
	saltBytes, keyBytes = 16, 32

	// maxGivenBytes leaves room for a password whose accents are not composed.
	maxGivenBytes = 4 * MaxBytes

	// maxWaiting bounds each owner's line.
	maxWaiting = 64
	// restFactor makes an owner pause after a hash, for this many times as long as the hash took.
	restFactor = 3
	// maxRest is for a busy machine, where a hash takes far longer than the CPU time that it uses.
	maxRest = 200 * time.Millisecond
	// gapPatience is how long a hash lets other owners' quick requests go first.
	gapPatience = 200 * time.Millisecond
)

var encoding = base64.RawStdEncoding

// Hasher lets owners take turns. Each uses its slots for about a quarter of the time.
type Hasher struct {
	// A turn lasts through a hash and the pause after it.
	turns *budget.Queue
	// A slot is held only during a hash, so other owners use it during a pause. Slots bound CPU and memory.
	slots chan struct{}
}

// New makes an idle hasher.
func New(budgets *budget.Budgets) *Hasher {
	slots := max(int(budgets.Get(budget.PasswordHashes).Value), 1)
	return &Hasher{turns: budgets.Queue(budget.PasswordHashes, budget.EveryOwner, maxWaiting), slots: make(chan struct{}, slots)}
}

// Hash gives a PHC string with a new salt. An owner whose line is full, or whose own hashes keep it
// waiting until ctx's deadline, gets a 429.
func (h *Hasher) Hash(ctx context.Context, owner, password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	key, err := h.Derive(ctx, owner, password, salt)
	if err != nil {
		return "", err
	}
	return prefix + encoding.EncodeToString(salt) + "$" + encoding.EncodeToString(key), nil
}

// Matches reports whether the password is the hashed one. It waits and fails as Hash does.
func (h *Hasher) Matches(ctx context.Context, owner, hash, password string) (bool, error) {
	salt, wanted := parse(hash)
	if wanted == nil || len(password) > maxGivenBytes {
		return false, nil
	}
	key, err := h.Derive(ctx, owner, password, salt)
	return subtle.ConstantTimeCompare(key, wanted) == 1, err
}

// IsHash reports whether Hash could have made the text.
func IsHash(text string) bool {
	_, key := parse(text)
	return key != nil
}

func parse(hash string) (salt, key []byte) {
	hash, ours := strings.CutPrefix(hash, prefix)
	saltText, keyText, _ := strings.Cut(hash, "$")
	salt, saltErr := encoding.DecodeString(saltText)
	key, keyErr := encoding.DecodeString(keyText)
	if !ours || saltErr != nil || keyErr != nil || len(salt) != saltBytes || len(key) != keyBytes {
		return nil, nil
	}
	return salt, key
}

// Derive hashes a password with the caller's salt. It waits and fails as Hash does.
func (h *Hasher) Derive(ctx context.Context, owner, password string, salt []byte) ([]byte, error) {
	endTurn, err := h.turns.Enter(ctx, owner, 1)
	if err != nil {
		return nil, err
	}
	ctx = giveway.For(ctx, owner)
	giveway.Before(ctx, gapPatience)
	select {
	case h.slots <- struct{}{}:
	case <-ctx.Done():
		endTurn()
		return nil, problem.Unavailable("too many passwords are being checked: try again")
	}
	began := time.Now()
	// NFC, because keyboards differ in how they compose accents.
	key := argon2.IDKey([]byte(norm.NFC.String(password)), salt, passes, memoryKiB, 1, keyBytes)
	<-h.slots
	go func() {
		rest(context.WithoutCancel(ctx), began)
		endTurn()
	}()
	return key, nil
}

// rest follows a hash that has just ended. It lasts longer while other owners' requests need the processors.
func rest(ctx context.Context, began time.Time) {
	ended := time.Now()
	took := min(ended.Sub(began), maxRest/restFactor)
	giveway.After(ctx, ended.Add(-took))
	time.Sleep(restFactor*took - time.Since(ended))
}
