package clicks

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzCampaignValue(f *testing.F) {
	f.Add("a+b%FF%0a%")
	f.Add("a" + strings.Repeat("ü", 100))
	f.Fuzz(func(t *testing.T, raw string) {
		value := cleanValue([]byte(raw))
		if len(value) > maxValueBytes || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			t.Fatalf("%q: %q", raw, value)
		}
	})
}
