package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"sync"

	"golang.org/x/text/unicode/norm"
)

const maxRemembered = 4096

// Memory knows the passwords that have matched their hashes, so that a crowd costs one hash. It keeps
// only their MACs, under a key that never leaves the process. It is safe for concurrent use.
type Memory struct {
	key string

	mu   sync.Mutex
	macs map[string][]byte // By hash.
}

// NewMemory makes an empty memory.
func NewMemory() *Memory { return &Memory{key: rand.Text(), macs: map[string][]byte{}} }

// Keep remembers a password that matches the hash. A full memory forgets another at random.
func (m *Memory) Keep(hash, password string) {
	mac := m.mac(hash, password)
	m.mu.Lock()
	defer m.mu.Unlock()
	for other := range m.macs {
		if len(m.macs) < maxRemembered {
			break
		}
		delete(m.macs, other)
	}
	m.macs[hash] = mac
}

// Matches answers as Hasher.Matches would, if the hash's password is known. It takes microseconds,
// so the caller must limit guesses.
func (m *Memory) Matches(hash, password string) (right, known bool) {
	m.mu.Lock()
	wanted, known := m.macs[hash]
	m.mu.Unlock()
	if !known || len(password) > maxGivenBytes {
		return false, known
	}
	return hmac.Equal(m.mac(hash, password), wanted), true
}

func (m *Memory) mac(hash, password string) []byte {
	mac := hmac.New(sha256.New, []byte(m.key))
	mac.Write([]byte(hash + "\n" + norm.NFC.String(password)))
	return mac.Sum(nil)
}
