package blob

import (
	"encoding/binary"
	"math"
)

// common lists the values that a packed blob writes as one byte. Their places are stored, so a new one goes last.
var common = []string{
	"unknown", "other", "none", "direct", "link", "qr", "0", "1", "2", "3",
	"desktop", "mobile", "tablet", "tv",
	"Android", "ChromeOS", "iOS", "Linux", "MacOS", "Windows",
	"Chrome", "Edge", "Firefox", "Opera", "Safari", "Samsung Browser",
	"google.com", "facebook.com", "instagram.com", "linkedin.com", "reddit.com", "t.co", "tiktok.com", "youtube.com",
	"email", "newsletter", "social", "cpc",
}

var commonPlaces = func() map[string]uint64 {
	places := map[string]uint64{}
	for place, value := range common {
		places[value] = uint64(place)
	}
	return places
}()

// appendValue writes a common value's place, or else the text. The low bit says which.
func appendValue(blob []byte, value string) []byte {
	if place, known := commonPlaces[value]; known {
		return binary.AppendUvarint(blob, place<<1|1)
	}
	return append(binary.AppendUvarint(blob, uint64(len(value))<<1), value...)
}

func (d *decoder) value() string {
	head := int(d.number(math.MaxInt32))
	if head&1 == 0 {
		return d.take(head >> 1)
	}
	if head>>1 >= len(common) {
		d.err = errDamaged
		return ""
	}
	return common[head>>1]
}

const (
	// packedShares begins packed shares. Plain ones begin with their lowest dimension, which is 0.
	packedShares = 0xff
	// In larger shares few of the values are common, so packing them is not worth its time.
	maxSharesToPack = 1024
)

// PackShares shortens small shares for SQLite's own file.
func PackShares(plain []byte) []byte {
	if len(plain) == 0 || len(plain) > maxSharesToPack {
		return plain
	}
	packed, err := recodeShares([]byte{packedShares}, plain, (*decoder).text, appendValue)
	if err != nil {
		return plain // Whoever decodes them reports the damage.
	}
	return packed
}

// UnpackShares undoes PackShares.
func UnpackShares(stored []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] != packedShares {
		return stored, nil
	}
	return recodeShares(nil, stored[1:], (*decoder).value, appendText)
}

func recodeShares(to, from []byte, read func(*decoder) string, write func([]byte, string) []byte) ([]byte, error) {
	d := newDecoder(from)
	for d.more() {
		to = binary.AppendUvarint(to, d.number(maxDimensions-1))
		to = write(to, read(d))
		to = appendWeight(to, d.weight())
	}
	return to, d.err
}
