package e2e

import (
	"cmp"
	"strings"
	"testing"

	"waypost/internal/domain/api"
)

func TestADestinationGoesOutAsItCameIn(t *testing.T) {
	ana := begin(t)
	for given, changed := range map[string]string{
		"https://example.org/?t=a%2Bb":                         "",
		"https://example.org/?red+blue":                        "",
		"https://example.org/?draft#top":                       "",
		"https://example.org/a%2Fb":                            "",
		"https://example.org/Go_(lang)":                        "",
		"https://example.org/web/2020/https://x.example/a":     "",
		"https://example.org/#/join?m=ana%2Bx%40example.net":   "",
		"tel:+15555550100":                                     "",
		somewhere + strings.Repeat("a", 16<<10-len(somewhere)): "",
		"https://bücher.example/größe?q=ä ö":                   "https://xn--bcher-kva.example/gr%C3%B6%C3%9Fe?q=%C3%A4%20%C3%B6",
		"example.org/a":                                        "https://example.org/a",
		"  https://example.org/a\r\n":                          "https://example.org/a",
	} {
		ana.leadsTo("/"+ana.shorten(given), cmp.Or(changed, given))
	}
}

func TestBadDestinationsAreRefusedOnCreateAndOnEdit(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	for given, cause := range map[string]string{
		"javascript:alert(1)":        "javascript",
		"data:text/html,hi":          "data",
		"file:///notes.txt":          "file",
		"https://example.org/a\nb":   "control",
		"https://example.org/a\x00b": "control",
		"https:///a":                 "host",
		"":                           "empty",
		"mailto:ana@example.org":     "--allow-schemes",
		"myapp://open":               "--allow-schemes",
		baseURL + "/b":               "loop",
		"http://S.EXAMPLE./b":        "loop",
		somewhere + strings.Repeat("a", 16<<10+1-len(somewhere)): "16 KiB",
	} {
		refused(t, failure(ana.Shorten(t.Context(), api.NewLink{LongURL: given})), 422, "long_url", cause)
		refused(t, failure(ana.Edit(t.Context(), code, api.Edit{LongURL: &given})), 422, "long_url", cause)
	}
	ana.lists("links", []string{code})
	equal(t, "version", ana.get(code).Version, 1)
}
