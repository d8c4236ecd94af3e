package snowflake

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"strings"
)

// CodeLength is the length of every minted code.
const CodeLength = 11

const (
	alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	rounds   = 10 // As in NIST's FF1.
)

// Codec maps ids to codes and back through a Feistel network with AES as its round function.
// Stored codes depend on it, so it never changes.
type Codec struct{ block cipher.Block }

// NewCodec returns the codec for a key.
func NewCodec(key [32]byte) Codec {
	block, _ := aes.NewCipher(key[:]) // Fails only for a key of another length.
	return Codec{block}
}

func (c Codec) round(scratch *[aes.BlockSize]byte, number byte, half uint32) uint32 {
	*scratch = [aes.BlockSize]byte{4: number}
	binary.BigEndian.PutUint32(scratch[:], half)
	c.block.Encrypt(scratch[:], scratch[:])
	return binary.BigEndian.Uint32(scratch[:])
}

// Encode gives an id's code.
func (c Codec) Encode(id ID) string {
	var scratch [aes.BlockSize]byte
	left, right := uint32(id>>32), uint32(id)
	for number := range byte(rounds) {
		left, right = right, left^c.round(&scratch, number, right)
	}
	value := uint64(left)<<32 | uint64(right)
	var code [CodeLength]byte
	for i := CodeLength - 1; i >= 0; i-- {
		code[i] = alphabet[value%62]
		value /= 62
	}
	return string(code[:])
}

// Decode reads a code as an id. Success does not prove that the code was minted: about one in six
// 11-letter words decodes to some id.
func (c Codec) Decode(code string) (ID, bool) {
	if len(code) != CodeLength {
		return 0, false
	}
	var value uint64
	for i := range CodeLength {
		digit := strings.IndexByte(alphabet, code[i])
		high, low := bits.Mul64(value, 62)
		sum, carry := bits.Add64(low, uint64(digit), 0)
		if digit < 0 || high != 0 || carry != 0 {
			return 0, false
		}
		value = sum
	}
	var scratch [aes.BlockSize]byte
	left, right := uint32(value>>32), uint32(value)
	for number := byte(rounds); number > 0; number-- {
		left, right = right^c.round(&scratch, number-1, left), left
	}
	id := ID(left)<<32 | ID(right)
	return id, id>>63 == 0
}
