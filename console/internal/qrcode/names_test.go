package qrcode

import (
	"strings"
	"testing"
)

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("é", 300)
	cut := "go-example_" + strings.Repeat("é", 94)
	names := FileNames{}
	for _, c := range []struct{ host, code, want string }{
		{"go.example", "menu", "go-example_menu"},
		{"go.example", "Menu", "go-example_Menu~2"},
		{"go-example", "menu", "go-example_menu~3"},
		{"go.example", "menu~2", "go-example_menu-2"},
		{"localhost:8080", "menu", "localhost-8080_menu"},
		{"go.example", "a/b", "go-example_a_b"},
		{"go.example", "a_b", "go-example_a_b~2"},
		{"go.example", `../..\x:*?`, "go-example_--_---x---"},
		{"go.example", "café/🍩", "go-example_café_🍩"},
		{"go.example", "cafe\u0301/🍩", "go-example_cafe\u0301_🍩~2"},
		{"go.example", long + "1", cut},
		{"go.example", long + "2", cut + "~2"},
	} {
		if got := names.Next(c.host, c.code); got != c.want {
			t.Errorf("%s/%s is named %q, want %q", c.host, c.code, got, c.want)
		}
	}
}
