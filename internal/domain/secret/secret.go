// Package secret loads the cluster secret and derives keys from it. Each purpose has its own
// numbered key, so that one key can be replaced without changing the others.
package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"waypost/internal/base/atomicfile"
)

// Purpose names one derived key and its number.
type Purpose string

// Stored data depends on these keys: never change one, add the next number.
const (
	Codes    Purpose = "codes/1"
	Visitors Purpose = "visitors/1"
	APIKeys  Purpose = "api-keys/1"
	Peers    Purpose = "peers/1"
	Cookies  Purpose = "cookies/1"
	// UnknownCodes hashes an address into the byte that tells it from others who asked for a code.
	UnknownCodes Purpose = "unknown-codes/1"
	// ShortCodes shuffles the leased ranges of short codes. Reuse hashes a link's content into its code.
	ShortCodes Purpose = "short-codes/1"
	Reuse      Purpose = "reuse/1"
	// Requests hashes a request, which can hold a password, for its Idempotency-Key.
	Requests Purpose = "requests/1"
	// Shares hashes the tokens of shared stats.
	Shares Purpose = "shares/1"
	// ControlSnapshots signs the snapshots of the control logs.
	ControlSnapshots Purpose = "control-snapshots/1"
	// Certificates seals the HTTPS certificates' private keys and the ACME account.
	Certificates Purpose = "certificates/1"
	// SessionTickets is the root of the rotating keys that seal TLS session tickets.
	SessionTickets Purpose = "session-tickets/1"
	// ClickTokens seals the tokens with which owners report conversions.
	ClickTokens Purpose = "click-tokens/1"
	// People salts people's passwords, hashes the tokens of invitations and resets, and derives ids from an issuer's.
	People Purpose = "people/1"
	// FeedCursors seals the feed's cursors, and Webhooks is the root of webhooks' secrets.
	FeedCursors Purpose = "feed-cursors/1"
	Webhooks    Purpose = "webhooks/1"
	// Findings hashes what a scanner has found, so that a block does not tell its link's destination.
	Findings Purpose = "findings/1"

	fingerprint Purpose = "fingerprint/1"
)

const rootBytes = 32

// Root is the cluster secret. It holds a pointer, so that printing a struct that contains it
// shows an address and not the secret.
type Root struct{ bytes *[rootBytes]byte }

// Generate makes a new random secret.
func Generate() Root {
	var bytes [rootBytes]byte
	_, _ = rand.Read(bytes[:]) // never fails
	return Root{&bytes}
}

// Parse reads the form that Hex writes, ignoring the space and byte order mark
// that editors add.
func Parse(text string) (Root, error) {
	bytes, err := hex.DecodeString(strings.Trim(text, "\ufeff \t\r\n"))
	if err != nil || len(bytes) != rootBytes {
		return Root{}, fmt.Errorf("a cluster secret is %d hexadecimal digits", 2*rootBytes)
	}
	return Root{(*[rootBytes]byte)(bytes)}, nil
}

// Load reads a secret file.
func Load(path string) (Root, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Root{}, fmt.Errorf("read the cluster secret: %w", err)
	}
	root, err := Parse(string(text))
	if err != nil {
		return Root{}, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// Save writes a secret file that only its owner can read.
func (r Root) Save(path string) error {
	return atomicfile.Write(path, []byte(r.Hex()+"\n"))
}

// Hex returns the secret in hexadecimal, as files store it.
func (r Root) Hex() string { return hex.EncodeToString(r.bytes[:]) }

// Key derives the key for one purpose.
func (r Root) Key(purpose Purpose) [32]byte {
	return MAC(*r.bytes, string(purpose))
}

// Fingerprint tells two secrets apart without revealing either.
func (r Root) Fingerprint() string {
	key := r.Key(fingerprint)
	return hex.EncodeToString(key[:8])
}

// MAC is the HMAC-SHA256 of text.
func MAC(key [32]byte, text string) [32]byte {
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(text))
	return [32]byte(mac.Sum(nil))
}
