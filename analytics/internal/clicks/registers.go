package clicks

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// A word holds eight registers. No register reaches its top bit, which so can carry the result of a comparison.
	wordBytes = 8
	eachByte  = 0x0101010101010101
	topBits   = 0x80 * eachByte
	// A sparse key has this many bits of its hash, unless those after the register's number are all 0.
	keyPrecision = 25
)

var denseHeader = binary.BigEndian.AppendUint32([]byte{2, precision, 0, 0}, registerCount)

// registers are a dense sketch. A series in a zone other than UTC merges hundreds of them, which
// the library would first copy and then compare one register at a time.
type registers [registerCount]byte

// registersOf points into an encoded sketch that is dense and valid, and is nil for any other.
func registersOf(encoded []byte) *registers {
	rest, isDense := bytes.CutPrefix(encoded, denseHeader)
	if !isDense || len(rest) != registerCount {
		return nil
	}
	r := (*registers)(rest)
	var tooHigh uint64
	for at := 0; at < registerCount; at += wordBytes {
		word := r.word(at)
		tooHigh |= word | (word + (0x7f-maxRegister)*eachByte)
	}
	if tooHigh&topBits != 0 {
		return nil
	}
	return r
}

func (r *registers) word(at int) uint64 { return binary.LittleEndian.Uint64(r[at : at+wordBytes]) }

// merge keeps the higher of each pair of registers.
func (r *registers) merge(other *registers) {
	for at := 0; at < registerCount; at += wordBytes {
		mine, theirs := r.word(at), other.word(at)
		notLower := ((mine | topBits) - theirs) & topBits
		keep := notLower - notLower>>7
		binary.LittleEndian.PutUint64(r[at:at+wordBytes], mine&keep|theirs&^keep)
	}
}

// addSparse takes a sparse sketch that the library has found valid: its keys, and then its sorted list of differences.
func (r *registers) addSparse(encoded []byte) {
	keysEnd := headerBytes + keyBytes*int(binary.BigEndian.Uint32(encoded[len(sparseHeader):]))
	r.addKeys(encoded[headerBytes:keysEnd])
	var key uint32
	for list := encoded[keysEnd+len(emptyList):]; len(list) > 0; {
		difference, size := binary.Uvarint(list)
		list = list[size:]
		key += uint32(difference)
		r.addKey(key)
	}
}

func (r *registers) addKeys(keys []byte) {
	for ; len(keys) > 0; keys = keys[keyBytes:] {
		r.addKey(binary.BigEndian.Uint32(keys))
	}
}

// addKey takes the start of a hash, followed by a 0, or by the rank of the remainder and a 1.
func (r *registers) addKey(key uint32) {
	const spareBits = keyPrecision - precision
	number := key >> (spareBits + 1) % registerCount
	rank := byte(bits.LeadingZeros32(key<<(31-spareBits))) + 1
	if key&1 == 1 {
		number = key >> (32 - precision)
		rank = byte(key>>1&63) + spareBits
	}
	r[number] = max(r[number], rank)
}

// estimate is Ertl's improved raw estimator (arXiv:1702.01284), less its
// correction for counts near 2^64. The library's own takes 0.86 ms, which a
// series would pay for each point.
func (r *registers) estimate() uint64 {
	var histogram [256]int
	for _, register := range r {
		histogram[register]++
	}
	if histogram[0] == registerCount {
		return 0
	}
	sum := 0.0
	for rank := maxRegister; rank >= 1; rank-- {
		sum = (sum + float64(histogram[rank])) / 2
	}
	empty := float64(histogram[0]) / registerCount
	sigma := empty
	for factor := 1.0; empty > 0; factor *= 2 {
		empty *= empty
		sigma += empty * factor
	}
	estimate := registerCount * registerCount / (2 * math.Ln2) / (sum + registerCount*sigma)
	return uint64(min(math.Round(estimate), math.MaxInt64))
}
