package dimension

import (
	"slices"
	"testing"

	pb "waypost/proto"
)

func TestStoredIDsKeepTheirMeaning(t *testing.T) {
	released := []string{
		"country", "referrer", "device", "browser", "os", "region",
		"utm_source", "utm_medium", "utm_campaign", "trigger", "variant",
	}
	if got := Names()[:len(released)]; !slices.Equal(got, released) {
		t.Errorf("the table begins with %v, and stored data means %v", got, released)
	}
}

func TestTheTableAndTheProtobufMessageAgree(t *testing.T) {
	if fields := new(pb.Dimensions).ProtoReflect().Descriptor().Fields().Len(); fields != len(InBatch) {
		t.Errorf("pb.Dimensions has %d fields, and the table expects %d", fields, len(InBatch))
	}
	for i, id := range InBatch {
		if field := id.Field(); field == nil || int(field.Number()) != i+1 {
			t.Errorf("pb.Dimensions needs the field: string %s = %d;", Table[id].Name, i+1)
		}
	}
}
