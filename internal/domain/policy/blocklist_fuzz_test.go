package policy

import (
	"net/url"
	"testing"

	"waypost/internal/domain/link"
)

func FuzzBlocklistLine(f *testing.F) {
	for _, line := range []string{
		"||bad.example/a^$all", "bad.example#@#.ad", "2001:db8::/32", "address=/bad.example/", "bad.example CNAME .", "# id,url",
		"0.0.0.0 bad.example localhost # ads", "||bad.example^", "*.bad.example", `"https://bad.example/a/../%62?x=1#top"`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var list, commented parser
		if commented.addLine("# "+line) != understood || commented.entries > 0 {
			t.Fatal("a comment is not passed over")
		}
		list.addLine(line)
		list.table, list.zone = nil, zone{} // The line may have begun a CSV or a zone.
		address := "https://bad.example/" + url.PathEscape(line) + "x"
		if list.addLine(address) != understood {
			t.Fatalf("%s is not understood", address)
		}
		if !list.build().covers(placeOf(link.HostOf(address), address+"#top")) {
			t.Fatalf("%s is listed and not covered", address)
		}
	})
}
