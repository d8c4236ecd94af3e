//go:build !race

package edge

import (
	"testing"

	pb "waypost/proto"
)

func TestHitAllocatesNothing(t *testing.T) {
	f := start(t, behindProxies, func(c *Config) { c.CountryHeader = "CF-IPCountry" })
	forwarded := start(t, behindProxies, func(c *Config) { c.AddressHeader = "Forwarded" })
	forwarded.stored("menü", anywhere)
	f.stored("menü", "https://example.org/?utm_source=site&id=7#top")
	const to = "https://example.org/ruled"
	f.stored("ruled", to, &pb.Rule{Countries: []string{"FR"}, LongUrl: to}, &pb.Rule{Systems: []string{"iOS"}, LongUrl: to},
		&pb.Rule{Languages: []string{"de"}, LongUrl: to}, &pb.Rule{Query: map[string]string{"a": "b"}, Hours: "00:00-24:00", LongUrl: to},
		&pb.Rule{Split: []*pb.Variant{{LongUrl: to, Weight: 1}, {LongUrl: to, Weight: 1}}})
	f.change(tracked("tracked", to))
	f.awaitLink("/tracked")
	f.stored("store/donut", to)
	f.change(forwarding("docs", to+"?v=2"))
	hits := map[string]func(){
		"tracked":  f.hit("/tracked?wp_click=x&a=b", chrome),
		"rules":    f.hit("/ruled?qr=1&a=c", chrome, "Accept-Language: en-US,en;q=0.9"),
		"plain":    f.hit("/menü", chrome),
		"spelling": f.hit("/v1/r/MENU%CC%88).", chrome),
		"query":    f.hit("/menü?utm_source=mail&id=8&Sales%20Area=3", iPhone, "Referer: https://news.example/a"),
		"proxy":    f.hit("/menü", chrome, "X-Forwarded-For: [2001:db8::1]:443, 192.0.2.2:80", "CF-IPCountry: DE"),
		"rfc 7239": forwarded.hit("/menü", chrome, `Forwarded: for="[2001:db8::1]:443";proto=https, For=192.0.2.2`),
		"segments": f.hit("/store/donut", chrome),
		"path":     f.hit("/docs/a/b?x=1", chrome),
		"bot":      f.hit("/menü", "User-Agent: curl/8.5.0"),
	}
	for name, hit := range hits {
		if allocations := testing.AllocsPerRun(1000, hit); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}
