package clicks

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/axiomhq/hyperloglog"
)

// The library's documented encoding: a header, then for a dense sketch one byte a register.
const (
	precision     = 14
	registerCount = 1 << precision
	maxRegister   = 64 - precision + 1
	headerBytes   = 8
	precisionByte = 1
	sparseByte    = 3
	// A sparse sketch counts its keys and lists them. The last byte of an odd key holds a rank.
	keyBytes      = 4
	maxKeyRank    = 40
	maxLooseBytes = 2048 * keyBytes
)

var sparseHeader, emptyList = []byte{2, precision, 0, 1}, make([]byte, 12)

// sparseLimit is the most visitors to keep in a sparse sketch. That form is nearly exact,
// but far slower to merge than a dense one.
const sparseLimit = 2000

// Visitors is a union of sketches. Its zero value is empty.
type Visitors struct {
	// Once dense is set, it holds every visitor.
	dense  *registers
	sketch *hyperloglog.Sketch
	// loose holds the keys of small sketches that are not merged into sketch yet. Most sketches
	// have only a few visitors, and merging many of them at once is far cheaper.
	loose []byte
}

// Expect switches to the faster, dense form if this many clicks can have too many visitors for the sparse one.
func (v *Visitors) Expect(clicks uint64) {
	if clicks > sparseLimit {
		v.makeDense()
	}
}

func (v *Visitors) makeDense() {
	if v.dense == nil {
		held := *v
		*v = Visitors{dense: new(registers)}
		v.Merge(held)
	}
}

// Add merges an encoded sketch, which may be empty. After an error v is unchanged.
func (v *Visitors) Add(encoded []byte) error {
	if keys, small := keysOf(encoded); small || len(encoded) == 0 {
		v.addKeys(keys)
		return nil
	}
	if dense := registersOf(encoded); dense != nil {
		v.Merge(Visitors{dense: dense})
		return nil
	}
	sketch := new(hyperloglog.Sketch)
	if err := sketch.UnmarshalBinary(encoded); err != nil {
		return fmt.Errorf("decode a visitor sketch: %w", err)
	}
	switch {
	case encoded[precisionByte] != precision:
		return errors.New("decode a visitor sketch: its precision is not 14")
	case v.dense != nil && encoded[sparseByte] == 1:
		v.dense.addSparse(encoded)
	case v.dense == nil && v.sketch == nil:
		v.sketch = sketch
	default:
		v.Merge(Visitors{sketch: sketch})
	}
	return nil
}

// keysOf extracts the keys of a small sketch: one that is valid, sparse, and has no sorted list after its keys.
func keysOf(encoded []byte) (keys []byte, small bool) {
	keys, begins := bytes.CutPrefix(encoded, sparseHeader)
	keys, ends := bytes.CutSuffix(keys, emptyList)
	if !begins || !ends || len(keys) < keyBytes || len(keys) > maxLooseBytes {
		return nil, false
	}
	count := binary.BigEndian.Uint32(keys)
	keys = keys[keyBytes:]
	if uint64(len(keys)) != uint64(count)*keyBytes {
		return nil, false
	}
	for last := keyBytes - 1; last < len(keys); last += keyBytes {
		if keys[last]&1 == 1 && keys[last]>>1&63 > maxKeyRank {
			return nil, false
		}
	}
	return keys, true
}

func (v *Visitors) addKeys(keys []byte) {
	if v.dense != nil {
		v.dense.addKeys(keys)
		return
	}
	v.loose = append(v.loose, keys...)
	if len(v.loose) >= maxLooseBytes {
		v.mergeLoose()
	}
}

func (v *Visitors) mergeLoose() {
	if len(v.loose) == 0 {
		return
	}
	var together hyperloglog.Sketch
	count := binary.BigEndian.AppendUint32(nil, uint32(len(v.loose)/keyBytes))
	_ = together.UnmarshalBinary(slices.Concat(sparseHeader, count, v.loose, emptyList)) // keysOf has checked them
	v.loose = nil
	if v.sketch == nil {
		v.sketch = hyperloglog.New14()
	}
	_ = v.sketch.Merge(&together)
}

// Merge adds other's visitors.
func (v *Visitors) Merge(other Visitors) {
	switch {
	case other.dense != nil:
		v.makeDense()
		v.dense.merge(other.dense)
	case other.sketch == nil:
	case v.dense != nil:
		encoded, _ := other.sketch.MarshalBinary() // fails only on a zero Sketch
		if encoded[sparseByte] == 1 {
			v.dense.addSparse(encoded)
		} else {
			v.dense.merge((*registers)(encoded[headerBytes:]))
		}
	case v.sketch == nil:
		v.sketch = other.sketch.Clone()
	default:
		_ = v.sketch.Merge(other.sketch) // fails only on a precision that Add refuses
	}
	v.addKeys(other.loose)
}

// Bytes encodes the union; it is nil when nothing was added.
func (v *Visitors) Bytes() []byte {
	if v.dense != nil {
		return slices.Concat(denseHeader, v.dense[:])
	}
	v.mergeLoose()
	if v.sketch == nil {
		return nil
	}
	encoded, _ := v.sketch.MarshalBinary() // fails only on a zero Sketch
	return encoded
}

// Estimate counts the distinct visitors.
func (v *Visitors) Estimate() uint64 {
	if v.dense != nil {
		return v.dense.estimate()
	}
	encoded := v.Bytes()
	switch {
	case encoded == nil:
		return 0
	case encoded[sparseByte] == 1:
		return v.sketch.Estimate()
	}
	return (*registers)(encoded[headerBytes:]).estimate()
}
