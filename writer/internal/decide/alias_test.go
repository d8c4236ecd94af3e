package decide

import (
	"net/url"
	"strings"
	"testing"

	"waypost/internal/domain/link"
)

func TestAliasKey(t *testing.T) {
	for _, alias := range []string{"blackfriday", "menu\u0308", "v1.2", "日本", "❤\ufe0f", "👩‍💻", "हिन्दी", strings.Repeat("a", 128)} {
		if _, err := AliasKey("", alias); err != nil {
			t.Errorf("%q: %v", alias, err)
		}
	}
	for _, alias := range []string{"", "menu?v=2", "a b", "a/b", "..", "V1", "robots.txt", "a+", "a.", "a\u202eb",
		"\ufe0f", "\u3164", "menu\ufe0f", "me\u200dnu", "\u0308", "\xff", strings.Repeat("ä", 65)} {
		if _, err := AliasKey("", alias); err == nil {
			t.Errorf("%q was accepted", alias)
		}
	}
}

func FuzzAliasKey(f *testing.F) {
	f.Add("menü")
	f.Fuzz(func(t *testing.T, alias string) {
		key, err := AliasKey("", alias)
		if err != nil {
			return
		}
		if parsed, err := url.Parse("https://s.example/" + key.Code); err != nil || link.NewKey("", parsed.Path[1:]) != key {
			t.Fatalf("%q does not survive in a URL: %v", key.Code, err)
		}
	})
}
