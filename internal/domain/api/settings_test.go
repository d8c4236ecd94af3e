package api

import (
	"encoding/json"
	"reflect"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

// A setting that is missing from one of its places would be dropped without a word.
func TestTheTableAndTheTypesAgree(t *testing.T) {
	covered := map[string]bool{"password_hash": true}
	for _, s := range Settings {
		if s.InputOnly {
			continue
		}
		value := s.Zero()
		for _, holder := range []any{&NewLink{}, &Edit{}, &Portable{}, &Link{}} {
			if !fieldNamed(holder, s.Name).IsValid() {
				t.Fatalf("%T has no field %s", holder, s.Name)
			}
			s.Set(holder, value) // It panics if the types differ.
		}
		if s.convert != nil {
			value = s.convert.toStored(value)
		}
		if stored := s.storedField(nil); !stored.IsValid() || stored.Type() != reflect.TypeOf(value) {
			t.Errorf("pb.LinkSettings has no field of type %T for %s", value, s.Name)
		}
		covered[s.Name] = true
		covered[s.storedAs] = true
	}
	fields := new(pb.LinkSettings).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if name := string(fields.Get(i).Name()); !covered[name] {
			t.Errorf("the stored field %s has no row", name)
		}
	}
	for name := range fieldIndexes[reflect.TypeFor[*Edit]()] {
		if _, found := SettingNamed(name); !found && name != "" && name != "-" {
			t.Errorf("the request field %s has no row", name)
		}
	}
}

func TestSettingsConvertBothWays(t *testing.T) {
	const exported = `{"long_url":"u","title":"t","tags":["a"],"expires_at":"1970-01-01T00:00:02Z","forward_query":false,` +
		`"redirect_status":301,"cache_ttl_seconds":5,"starts_at":"1970-01-01T00:00:00Z","fallback_url":"f","utm":{"term":"x"},` +
		`"max_clicks":3,"confirm":true,"rules":[{"os":["iOS"],"split":[{"long_url":"v","weight":0}]}]}`
	stored := new(pb.LinkSettings)
	err := prototext.Unmarshal([]byte(`long_url:"u" title:"t" tags:"a" expires_at{seconds:2} drop_query:true
		redirect_status:301 cache_ttl_seconds:5 starts_at{} fallback_url:"f" utm{term:"x"}
		max_clicks:3 confirm:true rules{systems:"iOS" split{long_url:"v"}}`), stored)
	if err != nil {
		t.Fatal(err)
	}
	var portable Portable
	portable.SetSettings(stored)
	if got, _ := json.Marshal(portable); string(got) != exported {
		t.Errorf("exported as %s", got)
	}
	portable.Password = new("never stored as it is")
	if got := StoredSettings(&portable); !proto.Equal(got, stored) {
		t.Errorf("stored as %v", got)
	}
}

func TestAnAnswerHasDefaultsAndNoHash(t *testing.T) {
	var got Link
	got.SetSettings(&pb.LinkSettings{PasswordHash: "hash"})
	want := Link{Tags: []string{}, Rules: []Rule{}, ForwardQuery: true, RedirectStatus: 302, HasPassword: true}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
