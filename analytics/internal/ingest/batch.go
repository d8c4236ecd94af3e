package ingest

import (
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

var detailsField = new(pb.ClickBatch).ProtoReflect().Descriptor().Fields().ByName("details").Number()

// clickBatch is a pb.ClickBatch whose detail is still encoded. proto.Unmarshal would allocate a dozen
// times for each row, which was a third of what counting it cost.
type clickBatch struct {
	*pb.ClickBatch
	details batchDetails
}

// detail is a pb.Detail.
type detail struct {
	rowKey
	owner string
	clicks.Detail
}

// wire is part of a message, with a copy as text that strings can share.
type wire struct {
	data []byte
	text string
}

// field is one field of a message. Of number and content, only what its type has is set.
type field struct {
	name    protowire.Number
	number  uint64
	content wire
}

// next takes off the first field, and gives false if it is malformed.
func (w *wire) next(f *field) bool {
	// Most are short texts.
	if d := w.data; len(d) > 1 && d[0]&0x87 == byte(protowire.BytesType) && d[0] > 7 && int(d[1]) < min(len(d)-1, 0x80) {
		end := 2 + int(d[1])
		f.name, f.number, f.content = protowire.Number(d[0]>>3), 0, wire{d[2:end], w.text[2:end]}
		w.data, w.text = d[end:], w.text[end:]
		return true
	}
	name, kind, tag := protowire.ConsumeTag(w.data)
	if tag < 0 {
		return false
	}
	var size int
	rest := w.data[tag:]
	*f = field{name: name}
	switch kind {
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(rest)
	case protowire.BytesType:
		f.content.data, size = protowire.ConsumeBytes(rest)
		if size >= 0 {
			f.content.text = w.text[tag+size-len(f.content.data) : tag+size]
		}
	default:
		size = protowire.ConsumeFieldValue(name, kind, rest)
	}
	if size < 0 {
		return false
	}
	w.data, w.text = rest[size:], w.text[tag+size:]
	return true
}

// decodeBatch gives the zero batch for a message that is none.
func decodeBatch(data []byte) *clickBatch {
	b, w := &clickBatch{ClickBatch: new(pb.ClickBatch)}, wire{data, string(data)}
	var others []byte
	for f := new(field); len(w.data) > 0; {
		from := w.data
		if !w.next(f) {
			return new(clickBatch)
		}
		if f.name == detailsField {
			b.details.encoded = append(b.details.encoded, f.content)
		} else {
			others = append(others, from[:len(from)-len(w.data)]...)
		}
	}
	if proto.Unmarshal(others, b.ClickBatch) != nil {
		return new(clickBatch)
	}
	b.details.region = clicks.RegionValue(b.GetRegion())
	return b
}

// decode follows the field numbers of click.proto, and gives false if the row is malformed.
func (d *detail) decode(w wire) bool {
	*d = detail{}
	var f field
	for ok := true; len(w.data) > 0; {
		if !w.next(&f) {
			return false
		}
		switch f.name {
		case 1:
			var key [2]string
			ok = decodeTexts(f.content, key[:])
			d.link = link.Key{Domain: key[0], Code: key[1]}
		case 2:
			d.owner, ok = f.content.text, utf8.ValidString(f.content.text)
		case 3:
			d.minute = int64(f.number)
		case 4:
			var values [dimension.Count]string
			ok = decodeTexts(f.content, values[:len(dimension.InBatch)])
			for i, id := range dimension.InBatch {
				d.Values[id] = values[i]
			}
		case 5:
			d.Weight.Kept = f.number
		case 6:
			d.Weight.Sum = math.Float64frombits(f.number)
		case 7:
			d.Weight.Variance = math.Float64frombits(f.number)
		}
		if !ok {
			return false
		}
	}
	return true
}

// decodeTexts reads a message whose fields, from 1, are all strings.
func decodeTexts(w wire, texts []string) bool {
	for f := new(field); len(w.data) > 0; {
		if !w.next(f) {
			return false
		}
		if int(f.name) <= len(texts) {
			texts[f.name-1] = f.content.text
			if !utf8.ValidString(f.content.text) {
				return false
			}
		}
	}
	return true
}
