package parse

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

var refusedBodies = []struct{ body, field, cause string }{
	{`{"long_url":`, "body", "not valid JSON"},
	{`{"long_url":"a"} {}`, "body", "not valid JSON"},
	{`long_url=a`, "body", "not valid JSON"},
	{`[a]`, "body", "not valid JSON"},
	{`null`, "body", "JSON object"},
	{`["a"]`, "body", "JSON object"},
	{`{}`, "long_url", "required"},
	{`{"long_url":null}`, "long_url", "required"},
	{`{"long_url":"a","Title":"b"}`, "Title", "not a known field"},
	{`{"long_url":"a","long_url":"b"}`, "long_url", "twice"},
	{`{"long_url":7}`, "long_url", "a string"},
	{`{"long_url":"a","tags":"b"}`, "tags", "an array"},
	{`{"long_url":"a","ttl_days":1.5}`, "ttl_days", "whole number"},
	{`{"long_url":"a","expires_at":"soon"}`, "expires_at", "RFC 3339"},
	{`{"long_url":"a","forward_query":"no"}`, "forward_query", "true or false"},
	{"{\"long_url\":\"a\xff\"}", "long_url", "UTF-8"},
	{`{"long_url":"a","title":null,"title":null}`, "title", "twice"},
	{`{"long_url":"a","rules":[{"contry":"DE"}]}`, "rules", `"contry", which is not known`},
	{`{"long_url":"a","rules":[{"split":[{"weight":-1}]}]}`, "rules", "weight in rules must be a whole number"},
	{`{"long_url":"a","rules":[{"from":"soon"}]}`, "rules", "RFC 3339"},
	{`{"long_url":"a","rules":[{"os":"\ud83d"}]}`, "rules", "UTF-8"},
	{`{"long_url":"a\ud83d"}`, "long_url", "UTF-8"},
	{`{"long_url":"a\uDE00\ud83d"}`, "long_url", "UTF-8"},
}

func TestJSONNamesTheFieldAndTheCause(t *testing.T) {
	for _, c := range refusedBodies {
		_, err := JSON[api.NewLink]([]byte(c.body))
		if got := problem.As(err); got == nil || got.Field != c.field || !strings.Contains(got.Message, c.cause) {
			t.Errorf("%q: got %+v, want %s and %q", c.body, got, c.field, c.cause)
		}
	}
}

func TestNewLinkPatchHoldsOnlySettingsWithAValue(t *testing.T) {
	request, err := JSON[api.NewLink]([]byte("\uFEFF" + `{"title":"\ud83d\ude00 \\ud83d","alias":"a","tags": null ,"long_url":"u"}`))
	if err != nil {
		t.Fatal(err)
	}
	patch := NewLinkPatch(request)
	if !slices.Equal(patch.GetFields(), []string{"long_url", "title"}) || patch.GetValues().GetTitle() != `😀 \ud83d` {
		t.Errorf("got %v", patch)
	}
}

func TestNestedNamesMatchInAnyCase(t *testing.T) {
	request, err := JSON[api.Edit]([]byte(`{"utm":{"Source":"a"}}`))
	if err != nil || request.Value.UTM.Source != "a" {
		t.Errorf("got %+v, %v", request, err)
	}
}

func TestEditPatchNamesClearedFields(t *testing.T) {
	request, err := JSON[api.Edit]([]byte(`{"title":null,"forward_query":false,"ttl_days":0}`))
	if err != nil {
		t.Fatal(err)
	}
	patch := EditPatch(request)
	if !slices.Equal(patch.GetFields(), []string{"forward_query", "title", "ttl_days"}) ||
		!patch.GetValues().GetDropQuery() || patch.TtlDays == nil {
		t.Errorf("got %v", patch)
	}
}

func FuzzPatch(f *testing.F) {
	for _, c := range refusedBodies {
		f.Add([]byte(c.body))
	}
	f.Add([]byte(`{"title":null,"tags":["a"],"expires_at":"2030-01-31T18:00:00+05:30","ttl_days":3,"forward_query":false}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, err := JSON[api.Edit](data)
		if err != nil {
			if refusal := problem.As(err); refusal == nil || refusal.Status/100 != 4 {
				t.Fatalf("not a 4xx: %v", err)
			}
			return
		}
		plain := []byte(strings.TrimPrefix(string(data), "\uFEFF"))
		var edit api.Edit
		var members map[string]any
		if json.Unmarshal(plain, &edit) != nil || json.Unmarshal(plain, &members) != nil || !reflect.DeepEqual(edit, request.Value) {
			t.Fatalf("read %+v, but encoding/json reads %+v", request.Value, edit)
		}
		patch := EditPatch(request)
		if _, err := proto.Marshal(patch); err != nil || len(patch.GetFields()) != len(members) {
			t.Fatalf("patch %v of %d members: %v", patch, len(members), err)
		}
	})
}

var ifMatchHeaders = map[string][]uint64{
	``: nil, `*`: nil, `"3"`: {3}, `W/"3"`: {3}, `3`: {3}, ` "3" , "12",`: {3, 12},
	`"a,b"`: {0}, `""`: {0}, `"99999999999999999999"`: {0},
}

func TestIfMatch(t *testing.T) {
	for header, want := range ifMatchHeaders {
		if got, err := IfMatch(header); err != nil || !slices.Equal(got.GetVersions(), want) {
			t.Errorf("%q: got %v, %v; want %v", header, got, err, want)
		}
	}
	for _, header := range []string{`"3`, `abc`, `"3" "4"`, `*, "3"`, `,`, `-1`} {
		if _, err := IfMatch(header); problem.As(err) == nil {
			t.Errorf("%q was accepted", header)
		}
	}
}

func FuzzIfMatch(f *testing.F) {
	for header := range ifMatchHeaders {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		precondition, err := IfMatch(header)
		if err != nil {
			return
		}
		if bare := strings.Trim(header, " \t"); len(precondition.GetVersions()) == 0 && bare != "" && bare != "*" {
			t.Fatalf("%q lets any version pass", header)
		}
		var tags []string
		for _, version := range precondition.GetVersions() {
			tags = append(tags, ETag(version))
		}
		if again, err := IfMatch(strings.Join(tags, ", ")); err != nil || !proto.Equal(again, precondition) {
			t.Fatalf("%q reads as %v, and that as %v, %v", header, precondition, again, err)
		}
	})
}
