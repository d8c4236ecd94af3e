package link

import (
	"net/url"
	"strings"
	"testing"
)

func TestAliasKey(t *testing.T) {
	for _, alias := range []string{"blackfriday", "menu\u0308", "v1.2", "日本", "❤\ufe0f", "👩‍💻", "हिन्दी", strings.Repeat("a", 128),
		"store/donut", "a/v1/r/b", "v10/a", "1️⃣", "#️⃣", "*⃣", "‼️", "⁉", "©️", "↔️", "◼️", "〰️", "ℹ️", "🇩🇪", "👍🏽", "🏳️‍⚧️", "☺\ufe0e",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", "\U0001fae9", "🙂‍↔️"} {
		if _, err := AliasKey("", alias); err != nil {
			t.Errorf("%q: %v", alias, err)
		}
	}
	for _, alias := range []string{"", "menu?v=2", "a b", "..", "V1", "robots.txt", "a+", "a.", "a\u202eb",
		"\ufe0f", "\u3164", "menu\ufe0f", "me\u200dnu", "\u0308", "\xff", strings.Repeat("ä", 65),
		"/a", "a/", "a//b", "a/../b", "a/./b", "V1/r/a", "v1/links", ".well-known/a", "1\ufe0f", "#", "a*", "a\U000e0067", "a！", "❤\ufe0f\ufe0f"} {
		if _, err := AliasKey("", alias); err == nil {
			t.Errorf("%q was accepted", alias)
		}
	}
}

func TestImportedKey(t *testing.T) {
	for _, code := range []string{"mail+", "a.", ".a", "...", "~a", "100%", "a b", "@ana", "a/", "a//b", "a?b#c", `a\b`, "wow!", "v1", "v1/docs",
		"rest", "rest/day", "rest/v3", "a/yourls-api.php",
		strings.Repeat("a", MaxCodeBytes)} {
		if key, err := ImportedKey("", code); err != nil || key.Code != code {
			t.Errorf("%.40q: got %.40q, %v", code, key.Code, err)
		}
	}
	for _, code := range []string{"", "/", ".", "a/..", "a\nb", "\xff", "Robots.txt", "v1/r/a", ".well-known/acme-challenge/a",
		"YOURLS-api.php", "/yourls-api.php", "rest/health", "Rest/V3/short-urls/shorten",
		strings.Repeat("a", MaxCodeBytes+1)} {
		if _, err := ImportedKey("", code); err == nil {
			t.Errorf("%.40q was accepted", code)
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
		if parsed, err := url.Parse("https://s.example" + Path(key.Code)); err != nil || NewKey("", parsed.Path[1:]) != key {
			t.Fatalf("%q does not survive in a URL: %v", key.Code, err)
		}
	})
}
