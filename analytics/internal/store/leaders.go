package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// keptLeaders is how many links an owner's bucket names.
const keptLeaders = 1000

var errDamagedLeaders = errors.New("a stored list of most clicked links is damaged")

// leaders holds people's clicks by code. Once it has been trimmed they are lower bounds, which only
// say whose exact clicks are worth reading.
type leaders map[string]uint64

// appendLeader encodes one entry. A bucket's leaders are a run of them, in no order.
func appendLeader(encoded []byte, code string, clicks uint64) []byte {
	encoded = binary.AppendUvarint(encoded, clicks)
	encoded = binary.AppendUvarint(encoded, uint64(len(code)))
	return append(encoded, code...)
}

func eachLeader(encoded []byte, visit func(code string, clicks uint64)) error {
	for len(encoded) > 0 {
		clicks, size := binary.Uvarint(encoded)
		if size <= 0 {
			return errDamagedLeaders
		}
		encoded = encoded[size:]
		length, size := binary.Uvarint(encoded)
		if size <= 0 || length > uint64(len(encoded)-size) {
			return errDamagedLeaders
		}
		encoded = encoded[size:]
		visit(string(encoded[:length]), clicks)
		encoded = encoded[length:]
	}
	return nil
}

func (l leaders) add(encoded []byte) error {
	return eachLeader(encoded, func(code string, clicks uint64) { l[code] += clicks })
}

// trim keeps the most clicked links, and takes the clicks of the best one dropped from each of them,
// as the Misra-Gries summary does. Without that, a link that starts late and gains a few clicks at
// a time could never displace the early ones. A link with over 1/keep of the clicks always stays.
func (l leaders) trim(keep int) {
	if len(l) <= keep {
		return
	}
	type entry struct {
		code   string
		clicks uint64
	}
	ranked := make([]entry, 0, len(l))
	for code, clicks := range l {
		ranked = append(ranked, entry{code, clicks})
	}
	slices.SortFunc(ranked, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.clicks, a.clicks), strings.Compare(a.code, b.code))
	})
	clear(l)
	bestDropped := ranked[keep].clicks
	for _, kept := range ranked[:keep] {
		l[kept.code] = kept.clicks - bestDropped
	}
}

func (l leaders) encode() (encoded []byte) {
	for code, clicks := range l {
		encoded = appendLeader(encoded, code, clicks)
	}
	return encoded
}
