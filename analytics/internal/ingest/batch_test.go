package ingest

import (
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// sampleBatch gives each dimension its own name as a value, so a new or moved field shows.
func sampleBatch(t testing.TB) []byte {
	dimensions := new(pb.Dimensions).ProtoReflect()
	for i, fields := 0, dimensions.Descriptor().Fields(); i < fields.Len(); i++ {
		dimensions.Set(fields.Get(i), protoreflect.ValueOfString(string(fields.Get(i).Name())))
	}
	row := &pb.Detail{
		Key: &pb.LinkKey{Domain: "go.example", Code: "menü"}, Owner: "ana", Minute: 77, Kept: 2, Weight: 5, Variance: 7.5,
		Dimensions: dimensions.Interface().(*pb.Dimensions),
	}
	row.ProtoReflect().SetUnknown(protowire.AppendFixed32(protowire.AppendTag(nil, 99, protowire.Fixed32Type), 1))
	data, err := proto.Marshal(&pb.ClickBatch{Counter: 3, Tallies: []*pb.Tally{{Clicks: 9}}, Details: []*pb.Detail{row}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestABatchReadsAsProtobufWroteIt(t *testing.T) {
	want := detail{rowKey{link.Key{Domain: "go.example", Code: "menü"}, 77}, "ana", clicks.Detail{
		Values: clicks.Values(dimension.Names()), Weight: clicks.Weight{Kept: 2, Sum: 5, Variance: 7.5},
	}}
	want.Values[dimension.Region] = ""
	var got detail
	b := decodeBatch(sampleBatch(t))
	if b.GetCounter() != 3 || b.GetTallies()[0].GetClicks() != 9 || !got.decode(b.details.encoded[0]) || got != want {
		t.Errorf("read %v and %+v, want %+v", b.ClickBatch, got, want)
	}
}

func FuzzWhatProtobufReadsIsRead(f *testing.F) {
	whole := sampleBatch(f)
	for cut := range len(whole) + 1 {
		f.Add(whole[:cut])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, known := decodeBatch(data), new(pb.ClickBatch)
		read := 0
		for _, encoded := range b.details.encoded {
			if new(detail).decode(encoded) {
				read++
			}
		}
		if proto.Unmarshal(data, known) == nil && (read < len(known.GetDetails()) || b.GetCounter() != known.GetCounter()) {
			t.Errorf("read %d rows of %v", read, known)
		}
	})
}
