package qrcode

import (
	"strings"
	"testing"
)

func TestWarningsBeginAtTheirThresholds(t *testing.T) {
	grey := func(value byte) Color { return Color{value, value, value} }
	for name, c := range map[string]struct {
		style Style
		size  int
		want  string
	}{
		"plain":           {Style{black, white, 4, "M"}, 512, ""},
		"contrast 3.03":   {Style{grey(0x94), white, 4, "M"}, 512, ""},
		"contrast 2.99":   {Style{grey(0x95), white, 4, "M"}, 512, "contrast"},
		"one colour":      {Style{black, black, 4, "M"}, 512, "contrast"},
		"yellow on white": {Style{Color{0xff, 0xff, 0}, white, 4, "M"}, 512, "contrast"},
		"blue on white":   {Style{Color{0, 0, 0xff}, white, 4, "M"}, 512, ""},
		"inverted":        {Style{white, black, 4, "M"}, 512, "light on dark"},
		"margin 2":        {Style{black, white, 2, "M"}, 512, ""},
		"margin 1":        {Style{black, white, 1, "M"}, 512, "margin"},
		"3 pixels":        {Style{black, white, 4, "M"}, 87, ""},
		"2 pixels":        {Style{black, white, 4, "M"}, 86, "at least 87"},
	} {
		code, err := New("21 modules", c.style)
		if err != nil {
			t.Fatal(err)
		}
		got := code.PNGWarnings(c.size)
		if c.want == "" && len(got) > 0 {
			t.Errorf("%s: got %q, want no warning", name, got)
		}
		if c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
			t.Errorf("%s: got %q, want one warning with %q", name, got, c.want)
		}
	}
}
