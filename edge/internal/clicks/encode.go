package clicks

import (
	"bytes"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/dimension"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

var (
	batchFields  = new(pb.ClickBatch).ProtoReflect().Descriptor().Fields()
	talliesField = batchFields.ByName("tallies").Number()
	detailsField = batchFields.ByName("details").Number()
)

// maxTallyBytes is the size at which a tally's variants go on in another row, which counts no clicks
// of the link. The sketches of a thousand variants would not fit in one message.
const maxTallyBytes = eventlog.MaxMessageBytes / 4

// batch is an encoded pb.ClickBatch.
type batch struct {
	bootID, counter uint64
	made            time.Time
	// For the loss metrics: all the clicks in the batch, and those among them that have detail.
	clicks, kept uint64

	mu     sync.Mutex
	data   []byte // Nil once it is on disk.
	onDisk int64
}

// encoder writes the rows of click.proto by their field numbers. With many links nearly every click
// is a row or two, and proto.Marshal was a third of what counting cost.
type encoder struct {
	region          uint32
	bootID, counter uint64
	sketches        scratchSketches
	// Reused buffers for the current batch, a row of it, and a message within the row.
	whole, row, inner []byte
	variantSketch     []byte
}

func newEncoder(region uint32) *encoder {
	return &encoder{region: region, bootID: rand.Uint64()}
}

// batches encodes the tallies and then the wanted rows of a table, in messages that the log accepts.
func (e *encoder) batches(t *table, of []*tally, wanted func(*detail) bool, now time.Time) (all []*batch) {
	finish := func() {
		if len(all) > 0 {
			all[len(all)-1].data = bytes.Clone(e.whole)
		}
	}
	add := func(field protowire.Number) *batch {
		size := protowire.SizeTag(field) + protowire.SizeBytes(len(e.row))
		if len(all) == 0 || len(e.whole)+size > eventlog.MaxMessageBytes {
			finish()
			all = append(all, e.begin(now))
		}
		e.whole = protowire.AppendTag(e.whole, field, protowire.BytesType)
		e.whole = protowire.AppendBytes(e.whole, e.row)
		return all[len(all)-1]
	}
	for _, from := range of {
		e.beginRow(from)
		e.inner = from.appendVisitors(e.inner[:0], &e.sketches)
		e.row = appendCount(e.row, 4, from.people)
		e.row = appendCount(e.row, 5, from.bots)
		e.row = appendBytes(e.row, 6, e.inner)
		clicks := from.people + from.bots
		if from.hasVariants {
			for name, part := range t.tallies.variants[from] {
				if len(e.row) > maxTallyBytes {
					add(talliesField).clicks += clicks
					clicks = 0
					e.beginRow(from)
				}
				e.addVariant(name, part)
			}
		}
		add(talliesField).clicks += clicks
	}
	for i := range t.rows {
		if from := &t.rows[i]; wanted(from) {
			e.detailRow(t, from)
			add(detailsField).kept += from.kept
		}
	}
	finish()
	return all
}

// beginRow writes the key, owner and minute, with which both kinds of row begin.
func (e *encoder) beginRow(of *tally) {
	e.inner = appendBytes(e.inner[:0], 1, of.key.link.Domain)
	e.inner = appendBytes(e.inner, 2, of.key.link.Code)
	e.row = appendBytes(e.row[:0], 1, e.inner)
	e.row = appendBytes(e.row, 2, of.owner)
	e.row = appendCount(e.row, 3, uint64(of.key.minute))
}

// addVariant appends a pb.VariantTally to the row.
func (e *encoder) addVariant(name string, part *tally) {
	e.variantSketch = part.appendVisitors(e.variantSketch[:0], &e.sketches)
	e.inner = appendBytes(e.inner[:0], 1, name)
	e.inner = appendCount(e.inner, 2, part.people)
	e.inner = appendBytes(e.inner, 3, e.variantSketch)
	e.row = appendBytes(e.row, 7, e.inner)
}

func (e *encoder) detailRow(t *table, from *detail) {
	e.beginRow(from.tally)
	values := t.valuesOf(from)
	e.inner = e.inner[:0]
	for i, id := range dimension.InBatch {
		e.inner = appendBytes(e.inner, protowire.Number(i+1), values[id])
	}
	e.row = appendBytes(e.row, 4, e.inner)
	e.row = appendCount(e.row, 5, from.kept)
	e.row = appendReal(e.row, 6, from.weight)
	e.row = appendReal(e.row, 7, from.variance)
}

// As in proto.Marshal, these three leave a zero value out.

func appendBytes[T string | []byte](out []byte, field protowire.Number, value T) []byte {
	if len(value) == 0 {
		return out
	}
	if field < 16 && len(value) < 128 { // The tag and the length take a byte each.
		out = append(out, byte(protowire.EncodeTag(field, protowire.BytesType)), byte(len(value)))
	} else {
		out = protowire.AppendTag(out, field, protowire.BytesType)
		out = protowire.AppendVarint(out, uint64(len(value)))
	}
	return append(out, value...)
}

func appendCount(out []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return out
	}
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), value)
}

func appendReal(out []byte, field protowire.Number, value float64) []byte {
	if value == 0 {
		return out
	}
	return protowire.AppendFixed64(protowire.AppendTag(out, field, protowire.Fixed64Type), math.Float64bits(value))
}

func (e *encoder) begin(now time.Time) *batch {
	e.counter++
	header := &pb.ClickBatch{MinReader: 1, BootId: e.bootID, Counter: e.counter, Region: e.region, FlushedAt: timestamppb.New(now)}
	e.whole, _ = proto.MarshalOptions{}.MarshalAppend(e.whole[:0], header) // Only invalid text could fail, and it has none.
	return &batch{bootID: e.bootID, counter: e.counter, made: now}
}
