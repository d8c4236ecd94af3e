package clicks

import (
	"cmp"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/axiomhq/hyperloglog"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/eventlog"
	pb "waypost/proto"
)

var (
	batchFields  = new(pb.ClickBatch).ProtoReflect().Descriptor().Fields()
	talliesField = batchFields.ByName("tallies").Number()
	detailsField = batchFields.ByName("details").Number()
)

// batch is an encoded pb.ClickBatch.
type batch struct {
	bootID, counter uint64
	made            time.Time
	// What is lost with it: people's and bots' clicks, and those with detail.
	clicks, kept uint64

	mu     sync.Mutex
	data   []byte // Nil once it is on disk.
	onDisk int64
}

// encoder writes row after row through one message of each kind. Building a whole pb.ClickBatch
// would allocate several times for every row.
type encoder struct {
	region          uint32
	bootID, counter uint64
	sparse          *hyperloglog.Sketch
	row             []byte
}

func newEncoder(region uint32) *encoder {
	return &encoder{region: region, bootID: rand.Uint64(), sparse: hyperloglog.New14()}
}

// batches encodes the tallies and then the wanted rows of a table, in messages that the log accepts.
func (e *encoder) batches(t *table, of tallies, wanted func(*detail) bool, now time.Time) (all []*batch) {
	add := func(field protowire.Number, row proto.Message) *batch {
		e.row = marshal(e.row[:0], row)
		size := protowire.SizeTag(field) + protowire.SizeBytes(len(e.row))
		if len(all) == 0 || len(all[len(all)-1].data)+size > eventlog.MaxMessageBytes {
			all = append(all, e.begin(now))
		}
		b := all[len(all)-1]
		b.data = protowire.AppendBytes(protowire.AppendTag(b.data, field, protowire.BytesType), e.row)
		return b
	}
	key := new(pb.LinkKey)
	tally := &pb.Tally{Key: key}
	for _, from := range of {
		key.Domain, key.Code = from.key.link.Domain, from.key.link.Code
		tally.Owner, tally.Minute = from.owner, from.key.minute
		tally.Clicks, tally.BotClicks, tally.Visitors = from.people, from.bots, from.visitors(e.sparse)
		add(talliesField, tally).clicks += from.people + from.bots
	}
	d := new(pb.Dimensions)
	detail := &pb.Detail{Key: key, Dimensions: d}
	for i := range t.rows {
		from := &t.rows[i]
		if !wanted(from) {
			continue
		}
		key.Domain, key.Code = from.tally.key.link.Domain, from.tally.key.link.Code
		detail.Owner, detail.Minute = from.tally.owner, from.tally.key.minute
		detail.Kept, detail.Weight, detail.Variance = from.kept, from.weight, from.variance
		d.Country, d.Referrer = from.country.String(), t.values[from.referrer]
		d.Device, d.Browser, d.Os = from.class.Device(), from.class.Browser(), from.class.OS()
		d.UtmSource, d.UtmMedium, d.UtmCampaign = t.values[from.source], t.values[from.medium], t.values[from.campaign]
		if d.Trigger, d.Variant = "link", cmp.Or(from.variant, "none"); from.scanned {
			d.Trigger = "qr"
		}
		if from.lite {
			d.Browser, d.Os, d.Trigger, d.Variant = "", "", "", ""
		}
		add(detailsField, detail).kept += from.kept
	}
	return all
}

func (e *encoder) begin(now time.Time) *batch {
	e.counter++
	return &batch{bootID: e.bootID, counter: e.counter, made: now, data: marshal(nil, &pb.ClickBatch{
		MinReader: 1, BootId: e.bootID, Counter: e.counter, Region: e.region, FlushedAt: timestamppb.New(now),
	})}
}

// marshal could fail only on invalid UTF-8. Each text here was cleaned, or came out of protobuf.
func marshal(out []byte, message proto.Message) []byte {
	out, _ = proto.MarshalOptions{}.MarshalAppend(out, message)
	return out
}
