// Package clicktoken seals what a conversion must know of its click into a token for the destination.
// No row is kept for a click, so the token is the only record, and any region can open it.
package clicktoken

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
)

// Parameter is the token's name in a destination's query.
const Parameter = "wp_click"

// A token is base64url of the key's number, a random nonce, and the click under AES-GCM. The click is its time
// in seconds, country and device, and then domain, code, owner and variant, each after its length.
const (
	keyNumber   = 1
	nonceBytes  = 12
	tagBytes    = 12
	headerBytes = 1 + nonceBytes
	fixedBytes  = 4 + 2 + 1
)

// devices are stored by their place, so a new one goes last.
var devices = []string{"", "desktop", "mobile", "tablet", "tv"}

// ErrForged means that this system's secret did not seal the token as it is.
var ErrForged = errors.New("the token is not one that this system made")

// Click is what a token holds. Nothing in it comes from the visitor's address or identifies them.
type Click struct {
	Link    link.Key
	Owner   string
	At      time.Time
	Variant string
	Country [2]byte // zero if unknown
	Device  string
}

// Sealer is safe for concurrent use.
type Sealer struct{ aead cipher.AEAD }

// New makes a sealer.
func New(root secret.Root) *Sealer {
	key := root.Key(secret.ClickTokens)
	block, _ := aes.NewCipher(key[:])                    // fails only on a key's size
	aead, _ := cipher.NewGCMWithTagSize(block, tagBytes) // and this on a tag's
	return &Sealer{aead}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Append appends a new token, which needs no escaping in a URL. It does not allocate.
func (s *Sealer) Append(out []byte, click *Click) []byte {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	raw := slices.Grow((*buffer)[:0], headerBytes)[:headerBytes]
	raw[0] = keyNumber
	_, _ = rand.Read(raw[1:]) // never fails
	raw = binary.BigEndian.AppendUint32(raw, uint32(click.At.Unix()))
	raw = append(raw, click.Country[0], click.Country[1], byte(max(slices.Index(devices, click.Device), 0)))
	for _, text := range [...]string{click.Link.Domain, click.Link.Code, click.Owner, click.Variant} {
		raw = binary.AppendUvarint(raw, uint64(len(text)))
		raw = append(raw, text...)
	}
	*buffer = s.aead.Seal(raw[:headerBytes], raw[1:headerBytes], raw[headerBytes:], nil)
	return base64.RawURLEncoding.AppendEncode(out, *buffer)
}

// Open reads a token. id is random, and tells the click from all others.
func (s *Sealer) Open(token string) (click Click, id int64, err error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(strings.TrimSpace(token))
	if err != nil || len(raw) < headerBytes || raw[0] != keyNumber {
		return Click{}, 0, ErrForged
	}
	nonce := raw[1:headerBytes]
	plain, err := s.aead.Open(nil, nonce, raw[headerBytes:], nil)
	if err != nil {
		return Click{}, 0, ErrForged
	}
	// What passes the cipher's check was written by Append, so its lengths hold.
	click.At = time.Unix(int64(binary.BigEndian.Uint32(plain)), 0).UTC()
	click.Country = [2]byte(plain[4:6])
	if device := int(plain[6]); device < len(devices) {
		click.Device = devices[device]
	}
	rest := plain[fixedBytes:]
	for _, text := range []*string{&click.Link.Domain, &click.Link.Code, &click.Owner, &click.Variant} {
		length, width := binary.Uvarint(rest)
		rest = rest[width:]
		*text = string(rest[:length])
		rest = rest[length:]
	}
	return click, int64(binary.BigEndian.Uint64(nonce)), nil
}
