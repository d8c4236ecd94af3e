package link

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/cases"
)

func TestPlainCodesNeedNoUnicode(t *testing.T) {
	for _, code := range []string{"Menu", "a/B.c", "a b", "a.", "a+", "a ", "a/", "a\x7f", "a\tb", "ß", "~"} {
		key := Key{Code: code}
		if got, want := key.Folded(), NewKey("", cases.Fold().String(code)); got != want {
			t.Errorf("%q folds to %q, want %q", code, got.Code, want.Code)
		}
		if isPlain(code) && (NewKey("", code) != key || len(slices.Compact(unpasted(code))) != 1) {
			t.Errorf("%q has other spellings", code)
		}
	}
}

func tried(requested string) (codes []string) {
	for _, key := range WithEmojiSpellings(Spellings(Key{Code: requested})) {
		codes = append(codes, key.Code)
	}
	return codes
}

func TestTheExactCodeIsTriedFirst(t *testing.T) {
	longest := strings.Repeat("a", MaxCodeBytes)
	for requested, want := range map[string][]string{
		"menu": {"menu"}, "menu,": {"menu,", "menu"}, "a).”!": {"a).”!", "a).”", "a).", "a"}, "menu\u0308": {"menü"},
		"mail+": {"mail+", "mail"}, "c++": {"c++", "c+"}, "a/b/": {"a/b/", "a/b"}, "a-": {"a-"},
		"a\x00": nil, "a\nb": nil, "\xff": nil, longest + "a": nil, longest + ".": {longest},
	} {
		if got := tried(requested); !slices.Equal(got, want) {
			t.Errorf("%.40q: %.40q, want %.40q", requested, got, want)
		}
	}
}

func TestAPastedLinkFindsItsCode(t *testing.T) {
	const scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	for code, requests := range map[string][]string{
		"menu": {
			"menu！", "menu？」。", "menu؟", "menu।", "menu።", "menu»", "menu＞", "menu\u3000", "menu\r\n", "menu\ufe0f",
			"menu\u200b", "\u200emenu\u200f", "me\u00adnu", "me\u200dnu", "menu\u2069.\ufeff", "menu！+", "menu\ufffc",
		},
		"mail+":         {"mail+).", "mail+\u200b"},
		"می\u200cخواهم": {"می\u200cخواهم\u200f،"},
		scotland:        {scotland + ").”!"},
		"❤\ufe0f":       {"❤", "❤\ufe0e", "❤！"},
		"❤":             {"❤\ufe0f", "❤\ufe0f."},
		"❤\ufe0e":       {"❤"},
		"‼\ufe0f":       {"‼", "‼)."},
		"1\ufe0f\u20e3": {"1\u20e3"},
		"❤\ufe0f❤":      {"❤❤", "❤❤\ufe0f"},
		"🎉🎂❤\ufe0f🎁☀\ufe0f☝🏽✈\ufe0f☎\ufe0f": {"🎉🎂❤🎁☀☝🏽✈☎"},
		strings.Repeat("⭐\ufe0f", 5):        {"⭐⭐⭐⭐⭐"},
	} {
		for _, requested := range requests {
			if !slices.Contains(tried(requested), code) {
				t.Errorf("%+q does not find %+q", requested, code)
			}
			if Family(Key{Code: requested}) != Family(Key{Code: code}) {
				t.Errorf("an event for %+q would miss the cached request %+q", code, requested)
			}
		}
	}
}

func TestALookupTriesFewKeys(t *testing.T) {
	if codes := tried("❤\u200b☀\u200d✈.,;:+"); len(codes) > maxSpellings {
		t.Fatalf("%d keys", len(codes))
	}
}

func TestPath(t *testing.T) {
	for code, want := range map[string]string{
		"store/donut": "/store/donut", "mail+": "/mail+", "a b/ü/": "/a%20b/%C3%BC/", "a%2Fb?#": "/a%252Fb%3F%23", "/a/b": "/%2Fa/b",
	} {
		if got := Path(code); got != want {
			t.Errorf("%q: %q, want %q", code, got, want)
		}
	}
}
