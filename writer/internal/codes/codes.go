// Package codes makes the codes that are not Snowflake ids: random ones, hashes of a link's content,
// and short ones from leased ranges.
package codes

import (
	"crypto/rand"
	"math/big"

	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
)

// RandomLength gives 101 bits.
const RandomLength = 17

// spell gives the last digits of a large number in base 62.
func spell(number []byte, length int) string {
	digits := "00000000000000000" + new(big.Int).SetBytes(number).Text(62)
	return digits[len(digits)-length:]
}

// Random makes a code that nobody can guess.
func Random() string {
	number := make([]byte, 32)
	_, _ = rand.Read(number) // never fails
	return spell(number, RandomLength)
}

// Hashed gives the same code for the same key and content.
func Hashed(key [32]byte, content string) string {
	hash := secret.MAC(key, content)
	return spell(hash[:], snowflake.CodeLength)
}
