package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"waypost/internal/testing/testkit"
)

func writeList(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func withList(t *testing.T, config Config, content string) (*Policy, error) {
	config.Blocklists = []string{writeList(t, content)}
	return New(config, testkit.Logger(t))
}

func TestEverySpellingOfAListedPlaceIsRefused(t *testing.T) {
	p, err := withList(t, Config{Allow: []string{"*.example", "192.0.2.1"}, Deny: []string{"Bücher.example"}},
		"\uFEFF# hosts\r\n127.0.0.1 localhost\r\n::1 ip6-loopback\r\n0.0.0.0\tone.example two.example # both\r\n||three.example^\n"+
			"https://files.example/a/b.exe\nhttp://forms.example/?id=7\nhttp://192.0.2.1/\n")
	if err != nil {
		t.Fatal(err)
	}
	for url, cause := range map[string]string{
		"https://example.org/": "not among", "https://www.xn--bcher-kva.example/": "denied",
		"https://ONE.example./": "blocklist", "http://good.example@a.two.example:8080/": "blocklist", "https://three.example": "blocklist",
		"http://files.example/a/x/../%62.exe?v=2#top": "blocklist", "https://forms.example?id=7&x=1": "blocklist", "http://3221225985/x": "blocklist",
		"https://none.example/one.example": "", "https://files.example/a/": "", "https://forms.example/?id=8": "", "tel:123": "",
	} {
		if got := p.Refusal(url); !strings.Contains(got, cause) || cause == "" && got != "" {
			t.Errorf("%s: got %q, want %q", url, got, cause)
		}
	}
}

func TestAFileThatIsNoListIsRefused(t *testing.T) {
	if _, err := withList(t, Config{}, "<html>\n<h1>Too many requests</h1>\ncom\n"); err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("got %v", err)
	}
}
