package target

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"waypost/internal/domain/link"
)

func TestSpellings(t *testing.T) {
	for code, want := range map[string][]string{
		"menu": {"menu"}, "menu,": {"menu,", "menu"}, "a).”": {"a).”", "a).", "a"}, "menu\u0308": {"menü"},
		"a\n": nil, "\xff": nil, strings.Repeat("a", 129): nil, strings.Repeat("a", 128) + ".": {strings.Repeat("a", 128)},
	} {
		var got []string
		for _, key := range Spellings(link.Key{Code: code}) {
			got = append(got, key.Code)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: %q, want %q", code, got, want)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"/menu).?a=1#b", "/v1/r/MENU%CC%88", "http://s.example/a", "/%", "/%zz%4", "*", "/Straße\u037e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		path, _ := Split([]byte(uri))
		var buffer [MaxCodeBytes]byte
		requested := link.Key{Code: string(Code(&buffer, path))}
		if want, err := url.PathUnescape(string(path)); err == nil && requested.Code != "" &&
			want != "/"+requested.Code && want != "/v1/r/"+requested.Code {
			t.Fatalf("%q decodes to %q, want the end of %q", path, requested.Code, want)
		}
		for _, key := range Spellings(requested) {
			if key.Code == "" || len(key.Code) > link.MaxCodeBytes || !utf8.ValidString(key.Code) {
				t.Fatalf("%q is no code", key.Code)
			}
			// Otherwise an event for this key would miss the cached request.
			if Family(key) != Family(requested) {
				t.Fatalf("%q and %q are in different families", key.Code, requested.Code)
			}
		}
	})
}
