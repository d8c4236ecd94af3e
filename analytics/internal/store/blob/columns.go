package blob

import (
	"encoding/binary"
	"math"
	"sync"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// Packed detail is what SQLite keeps in its own file. It is stored by column, so that a filter
// compares small codes rather than text:
//
//	packedDetail, the number of rows, the size of the lists
//	the lists: the number of dimensions, each dimension's distinct values, the distinct weights
//	the codes: for each list, every row's place in it
//
// A dimension with one value has no codes. With one row, no list needs its length.

// packedDetail begins packed detail. Plain detail begins with its number of dimensions, which is not 0.
const packedDetail = 0

// Pack encodes detail by column, and keeps its order.
func Pack(details []clicks.Detail) []byte {
	if len(details) == 0 {
		return nil
	}
	lists := binary.AppendUvarint(make([]byte, 0, 256), uint64(dimension.Count))
	codes := make([]byte, 0, 8*len(details))
	appendLength := func(length int) {
		if len(details) > 1 {
			lists = binary.AppendUvarint(lists, uint64(length))
		}
	}
	found := distinctPool.Get().(*distinct)
	defer distinctPool.Put(found)
	for id := range dimension.Count {
		found.find(details, id)
		appendLength(len(found.values))
		for _, value := range found.values {
			lists = appendValue(lists, value)
		}
		codes = appendCodes(codes, found.places, codeBytes(len(found.values)))
	}
	weights := distinctWeights(details, found.places)
	appendLength(len(weights))
	for _, weight := range weights {
		lists = appendWeight(lists, weight)
	}
	codes = appendCodes(codes, found.places, weightCodeBytes(len(weights)))

	packed := make([]byte, 0, 2*binary.MaxVarintLen32+1+len(lists)+len(codes))
	packed = append(packed, packedDetail)
	packed = binary.AppendUvarint(packed, uint64(len(details)))
	packed = binary.AppendUvarint(packed, uint64(len(lists)))
	packed = append(packed, lists...)
	return append(packed, codes...)
}

// distinctWeights also sets each row's place among them.
func distinctWeights(details []clicks.Detail, places []int) (weights []clicks.Weight) {
	known := map[clicks.Weight]int{}
	for i := range details {
		weight := details[i].Weight
		if i > 0 && weight == details[i-1].Weight {
			places[i] = places[i-1]
			continue
		}
		place, seen := known[weight]
		if !seen {
			place = len(weights)
			known[weight] = place
			weights = append(weights, weight)
		}
		places[i] = place
	}
	return weights
}

// codeBytes is the size of a code for a list of the given length.
func codeBytes(length int) int {
	switch {
	case length <= 1:
		return 0
	case length <= 1<<8:
		return 1
	case length <= 1<<16:
		return 2
	}
	return 4
}

// weightCodeBytes is never 0, so a blob's size bounds the rows that it can claim to have.
func weightCodeBytes(length int) int { return max(codeBytes(length), 1) }

func appendCodes(codes []byte, places []int, size int) []byte {
	for _, place := range places {
		for i := range size {
			codes = append(codes, byte(place>>(8*i)))
		}
	}
	return codes
}

// column holds each row's place in a list.
type column struct {
	codes []byte
	size  int
}

func (c *column) at(row int) int {
	switch c.size {
	case 1:
		return int(c.codes[row])
	case 2:
		return int(binary.LittleEndian.Uint16(c.codes[2*row:]))
	case 4:
		return int(binary.LittleEndian.Uint32(c.codes[4*row:]))
	}
	return 0
}

// table is packed detail with its lists decoded. Its columns point into the blob, and are not checked against the lists.
type table struct {
	rows     int
	values   [dimension.Count][]string
	columns  [dimension.Count]column
	weights  []clicks.Weight
	weightOf column
}

// IsPacked is false for detail that an earlier release stored.
func IsPacked(stored []byte) bool { return len(stored) == 0 || stored[0] == packedDetail }

// load reuses the table's memory. The blob must be packed, and not empty.
func (t *table) load(packed []byte) error {
	head := decoder{blob: packed, at: 1}
	t.rows = int(head.number(uint64(len(packed))))
	listBytes := int(head.number(math.MaxInt32))
	if head.err != nil || listBytes > len(packed)-head.at {
		return errDamaged
	}
	lists := newDecoder(packed[head.at:][:listBytes])
	codes := packed[head.at+listBytes:]
	length := func() int {
		if t.rows == 1 {
			return 1
		}
		return int(lists.number(uint64(min(t.rows, listBytes))))
	}
	nextColumn := func(length, size int) (c column) {
		if length == 0 || size*t.rows > len(codes) {
			lists.err = errDamaged
			return c
		}
		c = column{codes[:size*t.rows], size}
		codes = codes[size*t.rows:]
		return c
	}
	stored := dimension.ID(lists.number(maxDimensions))
	for id := range stored {
		var values []string
		if id < dimension.Count {
			values = t.values[id][:0]
		}
		for range length() {
			values = append(values, lists.value())
		}
		c := nextColumn(len(values), codeBytes(len(values)))
		if id < dimension.Count {
			t.values[id], t.columns[id] = values, c
		}
	}
	for id := stored; id < dimension.Count; id++ {
		t.values[id], t.columns[id] = append(t.values[id][:0], clicks.Unknown), column{}
	}
	t.weights = t.weights[:0]
	for range length() {
		t.weights = append(t.weights, lists.weight())
	}
	t.weightOf = nextColumn(len(t.weights), weightCodeBytes(len(t.weights)))
	return lists.err
}

// Unpack decodes detail that is packed or plain.
func Unpack(stored []byte) ([]clicks.Detail, error) {
	if len(stored) == 0 || !IsPacked(stored) {
		return DecodeDetails(nil, stored)
	}
	t := tablePool.Get().(*table)
	defer tablePool.Put(t)
	if err := t.load(stored); err != nil {
		return nil, err
	}
	details := make([]clicks.Detail, t.rows)
	for row := range details {
		for id := range dimension.Count {
			place := t.columns[id].at(row)
			if place >= len(t.values[id]) {
				return nil, errDamaged
			}
			details[row].Values[id] = t.values[id][place]
		}
		place := t.weightOf.at(row)
		if place >= len(t.weights) {
			return nil, errDamaged
		}
		details[row].Weight = t.weights[place]
	}
	return details, nil
}

var tablePool = sync.Pool{New: func() any { return new(table) }}
