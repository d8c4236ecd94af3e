// Package blob encodes the detail and shares of a bucket. Backups and ClickHouse hold the plain
// encodings, which other releases read too. SQLite packs them for its own file.
package blob

import (
	"encoding/binary"
	"errors"
	"math"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// A plain blob is a run of records, and nil when it has none. A detail record is the number of its
// values, the values and a weight. A share record is a dimension, a value and a weight.
//
// The build that wrote a blob can have had more dimensions than this one, or fewer. Decoding skips
// those that this build lacks, and gives clicks.Unknown for those that the blob lacks. So a blob
// has each dimension for all of its clicks or for none, whichever builds have rewritten it.

// maxDimensions is more than any build will have. A larger number in a blob means damage.
const maxDimensions = 256

var errDamaged = errors.New("stored click detail is damaged")

// EncodeDetails keeps the order.
func EncodeDetails(details []clicks.Detail) (blob []byte) {
	for i := range details {
		blob = binary.AppendUvarint(blob, uint64(dimension.Count))
		for _, value := range details[i].Values {
			blob = appendText(blob, value)
		}
		blob = appendWeight(blob, details[i].Weight)
	}
	return blob
}

// DecodeDetails appends to details.
func DecodeDetails(details []clicks.Detail, blob []byte) ([]clicks.Detail, error) {
	d := newDecoder(blob)
	for d.more() {
		var detail clicks.Detail
		for id := range detail.Values {
			detail.Values[id] = clicks.Unknown
		}
		stored := dimension.ID(d.number(maxDimensions))
		for id := range stored {
			value := d.text()
			if id < dimension.Count {
				detail.Values[id] = value
			}
		}
		detail.Weight = d.weight()
		details = append(details, detail)
	}
	return details, d.err
}

// EncodeShares writes one record for each value.
func EncodeShares(shares *clicks.Shares) (blob []byte) {
	for id, values := range shares {
		for value, weight := range values {
			blob = appendShare(blob, dimension.ID(id), value, weight)
		}
	}
	return blob
}

// SharesOf encodes the shares of detail.
func SharesOf(details []clicks.Detail) (blob []byte) {
	found := distinctPool.Get().(*distinct)
	defer distinctPool.Put(found)
	var weights []clicks.Weight
	for id := range dimension.Count {
		found.find(details, id)
		weights = zeroed(weights, len(found.values))
		for row, place := range found.places {
			weights[place] = weights[place].Plus(details[row].Weight)
		}
		for place, value := range found.values {
			blob = appendShare(blob, id, value, weights[place])
		}
	}
	return blob
}

// DecodeShares adds to shares.
func DecodeShares(shares *clicks.Shares, blob []byte) error {
	d := newDecoder(blob)
	var stored [dimension.Count]bool
	var total clicks.Weight
	for d.more() {
		id := dimension.ID(d.number(maxDimensions - 1))
		value := d.text()
		weight := d.weight()
		if id >= dimension.Count {
			continue
		}
		stored[id] = true
		shares.Add(id, value, weight)
		if id == dimension.Country { // Every build has it.
			total = total.Plus(weight)
		}
	}
	// Without this, a breakdown would scale a dimension's few known clicks up to the total.
	for id := range dimension.Count {
		if !stored[id] && total.Kept > 0 {
			shares.Add(id, clicks.Unknown, total)
		}
	}
	return d.err
}

func appendShare(blob []byte, id dimension.ID, value string, weight clicks.Weight) []byte {
	blob = binary.AppendUvarint(blob, uint64(id))
	blob = appendText(blob, value)
	return appendWeight(blob, weight)
}

func appendText(blob []byte, text string) []byte {
	return append(binary.AppendUvarint(blob, uint64(len(text))), text...)
}

// appendWeight leaves out the sums of unsampled clicks; the low bit says when they follow.
func appendWeight(blob []byte, w clicks.Weight) []byte {
	if w.Sum == float64(w.Kept) && w.Variance == 0 {
		return binary.AppendUvarint(blob, w.Kept<<1)
	}
	blob = binary.AppendUvarint(blob, w.Kept<<1|1)
	blob = binary.AppendUvarint(blob, math.Float64bits(w.Sum))
	return binary.AppendUvarint(blob, math.Float64bits(w.Variance))
}

// decoder gives zeros after its first error.
type decoder struct {
	blob []byte
	copy string // of blob, so that values need no allocation of their own
	at   int
	err  error
}

func newDecoder(blob []byte) *decoder { return &decoder{blob: blob, copy: string(blob)} }

func (d *decoder) more() bool { return d.err == nil && d.at < len(d.blob) }

func (d *decoder) number(most uint64) uint64 {
	number, size := binary.Uvarint(d.blob[d.at:])
	if d.err != nil || size <= 0 || number > most {
		d.err = errDamaged
		return 0
	}
	d.at += size
	return number
}

func (d *decoder) text() string { return d.take(int(d.number(math.MaxInt32))) }

func (d *decoder) take(size int) string {
	if size > len(d.blob)-d.at {
		d.err = errDamaged
		return ""
	}
	d.at += size
	return d.copy[d.at-size : d.at]
}

func (d *decoder) weight() clicks.Weight {
	head := d.number(math.MaxUint64)
	w := clicks.Weight{Kept: head >> 1, Sum: float64(head >> 1)}
	if head&1 == 1 {
		w.Sum = math.Float64frombits(d.number(math.MaxUint64))
		w.Variance = math.Float64frombits(d.number(math.MaxUint64))
	}
	return w
}
