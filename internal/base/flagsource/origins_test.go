package flagsource

import (
	"slices"
	"testing"
)

func TestOriginsAreSpelledAsBrowsersSendThem(t *testing.T) {
	got, err := Origins([]string{"HTTPS://App.Example:443/", "http://localhost:8080", "chrome-extension://abc", "*"})
	want := []string{"https://app.example", "http://localhost:8080", "chrome-extension://abc", "*"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
	for _, bad := range []string{"", "null", "app.example", "https://app.example/page", "https://*.example", "https://ann@app.example", "https://bücher.example"} {
		if _, err := Origins([]string{bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
