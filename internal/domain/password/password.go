// Package password hashes and checks links' passwords with Argon2id. It limits its own pace, so that
// redirects keep most of the CPU.
package password

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the longest password.
const MaxBytes = 256

const (
	// The parameters are fixed, so that an imported hash cannot ask for more work.
	prefix              = "$argon2id$v=19$m=19456,t=2,p=1$"
	memoryKiB, passes   = 19456, 2
	saltBytes, keyBytes = 16, 32

	maxWaiting = 64
	// restFactor keeps a slot idle after a hash, for this many times as long as the hash took.
	restFactor = 3
)

// ErrBusy means that too many passwords are waiting.
var ErrBusy = errors.New("too many passwords are being checked")

var encoding = base64.RawStdEncoding

// Hasher has a slot for every two cores, and uses each for a quarter of the time at most.
type Hasher struct {
	slots   chan struct{}
	waiting atomic.Int32
}

// NewHasher makes an idle hasher.
func NewHasher() *Hasher {
	return &Hasher{slots: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 4))}
}

// Hash gives a PHC string with a new salt.
func (h *Hasher) Hash(ctx context.Context, password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	key, err := h.derive(ctx, password, salt)
	return prefix + encoding.EncodeToString(salt) + "$" + encoding.EncodeToString(key), err
}

// Matches reports whether the password is the hashed one. Its only error is ErrBusy.
func (h *Hasher) Matches(ctx context.Context, hash, password string) (bool, error) {
	salt, wanted := parse(hash)
	if wanted == nil || len(password) > 4*MaxBytes {
		return false, nil
	}
	key, err := h.derive(ctx, password, salt)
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

func (h *Hasher) derive(ctx context.Context, password string, salt []byte) ([]byte, error) {
	waiting := h.waiting.Add(1)
	defer h.waiting.Add(-1)
	if waiting > maxWaiting {
		return nil, ErrBusy
	}
	select {
	case h.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ErrBusy
	}
	began := time.Now()
	// NFC, because keyboards differ in how they compose accents.
	key := argon2.IDKey([]byte(norm.NFC.String(password)), salt, passes, memoryKiB, 1, keyBytes)
	time.AfterFunc(restFactor*time.Since(began), func() { <-h.slots })
	return key, nil
}
