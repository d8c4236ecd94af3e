package codes

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
)

// ShortLength is the length of a short code.
const ShortLength = 7

const (
	shortCodes = 62 * 62 * 62 * 62 * 62 * 62 * 62
	rangeSize  = 62 * 62
	// A range is used for half of its lease at most.
	leaseLife = time.Hour

	halfBits = 21 // Twice this many bits hold any short code.
	halfMask = 1<<halfBits - 1
	rounds   = 10
)

// Short hands out the numbers of a random range, shuffled over all codes. A lease keeps other
// writers off the range. A range can be drawn again later, so the caller must check that a code is free.
type Short struct {
	Mesh *mesh.Mesh
	Key  [32]byte

	mu        sync.Mutex
	next, end uint64
	leased    time.Time
}

// Next gives a code that no other writer of the region is giving out.
func (s *Short) Next(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == s.end || time.Since(s.leased) > leaseLife/2 {
		if err := s.lease(ctx); err != nil {
			return "", fmt.Errorf("lease a range of short codes: %w", err)
		}
	}
	number := shuffle(s.Key, s.next)
	s.next++
	return spell(binary.BigEndian.AppendUint64(nil, number), ShortLength), nil
}

func (s *Short) lease(ctx context.Context) error {
	leases, err := s.Mesh.KV(ctx, jetstream.KeyValueConfig{Bucket: "short-codes", TTL: leaseLife})
	if err != nil {
		return err
	}
	for {
		first := rand.Uint64N(shortCodes/rangeSize) * rangeSize
		asked := time.Now()
		_, err := leases.Create(ctx, strconv.FormatUint(first, 10), []byte("leased"))
		if errors.Is(err, jetstream.ErrKeyExists) {
			continue
		}
		if err != nil {
			return err
		}
		s.next, s.end = first, first+rangeSize
		s.leased = asked
		return nil
	}
}

// shuffle is a Feistel network, repeated until its result is a short code again.
func shuffle(key [32]byte, number uint64) uint64 {
	for {
		left, right := number>>halfBits, number&halfMask
		for round := range uint64(rounds) {
			hash := secret.MAC(key, strconv.FormatUint(round<<halfBits|right, 10))
			left, right = right, left^binary.BigEndian.Uint64(hash[:])&halfMask
		}
		number = left<<halfBits | right
		if number < shortCodes {
			return number
		}
	}
}
