package policy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"waypost/internal/testing/testkit"
)

// expect checks destinations, which are given without a scheme and with spaces between them.
func expect(t *testing.T, p *Policy, blocked, open string) {
	t.Helper()
	for address := range strings.FieldsSeq(blocked) {
		if p.Refusal("https://"+address) == "" {
			t.Errorf("%s is not blocked", address)
		}
	}
	for address := range strings.FieldsSeq(open) {
		if p.Refusal("https://"+address) != "" {
			t.Errorf("%s is blocked", address)
		}
	}
}

func TestWhatEachFormatBlocks(t *testing.T) {
	for name, c := range map[string]struct {
		list, blocked, open string
		skipped             int
	}{
		"routes": {list: "https://a.example/#!id\nhttps://a.example/app/#/bad\nhttps://b.example#key\nc.example/#!id\n",
			blocked: "a.example/#!id a.example#%21id a.example/?utm=1#!id a.example/#!id?x=1 a.example/app#/bad b.example/#key c.example/#!id",
			open:    "a.example a.example/x a.example/#!idea a.example/x#!id a.example/%23!id a.example/app/ a.example/app/#/good b.example c.example"},
		"anchors": {list: "https://a.example/login#ana\nhttps://a.example/?id=7#key\n",
			blocked: "a.example/login a.example/login#bo a.example/?id=7", open: "a.example a.example/#key"},
		"home pages": {list: "https://a.example/#\nhttps://b.example/x/..\nhttps://c.example/.\n||d.example/^$all\n",
			blocked: "a.example b.example c.example d.example", open: "a.example/x b.example/x c.example/x d.example/x"},
		"URLs": {list: "####\r\n# URLs only #\r\nhttp://192.0.2.1:8080/bin.sh\r\nhttps://a.example/a,b;c$d^e\r\nb.example/go?to=http://c.example/\r\nhttps://d.example/\r\nhttps://e.example?\r\n",
			blocked: "192.0.2.1/bin.sh [::ffff:192.0.2.1]/bin.sh a.example/a,b;c$d^e b.example/go?to=http://c.example/ www.d.example/x e.example/x",
			open:    "192.0.2.1 a.example/a b.example c.example"},
		"URLs whose host has no dot": {list: "https://example\nhttp://intranet/\nhttp://test/x\n",
			blocked: "example/x intranet intranet/x test/x", open: "a.example a.intranet a.test/x"},
		"match patterns": {list: "*://*.a.example/*\nhttps://b.example/dir/*\n*://c.example/*/x\n",
			blocked: "a.example www.a.example/x b.example/dir/x", open: "b.example b.example/dirt c.example/a/x", skipped: 1},
		"pages that look like ranges": {list: "192.0.2.1/404\n", blocked: "192.0.2.1/404", open: "192.0.2.1"},
		"Adblock hosts": {list: "[Adblock Plus 2.0]\n! Title: x\n||a.example^$all\n||b.example^$document\n||c.example^$important\n||d.example$all\n" +
			"||e.example^$doc,popup,important\n||f.example/\n|https://g.example/\nh.example^\n||*.i.example^\n||j.example^#why\n||192.0.2.1^$all\n-banner-\n",
			blocked: "www.a.example/x b.example c.example d.example e.example f.example/x g.example/x h.example x.i.example j.example 192.0.2.1", skipped: 1},
		"Adblock paths": {list: "||a.example/path^$all\n||a.example/get?id=ab$document\n||a.example/dir/\n||b.example/#!id$all\n||b.example/a$b$all\n",
			blocked: "a.example/path www.a.example/PATH/x a.example/path?x a.example/get?id=AB&x a.example/dir/x b.example/#!id b.example/a$b",
			open:    "a.example a.example/paths a.example/path.html a.example/get?id=abc a.example/x/path b.example b.example/#!other"},
		"ranges": {list: "192.0.2.0/25 ; why\n198.51.100.77/24#why\n2001:db8:1::/48\n::ffff:203.0.113.0/126\n203.0.113.8-203.0.113.9\n192.0.2.0/33\n192.0.2.200/4\n192.0.2.201/2024\n",
			blocked: "192.0.2.0 192.0.2.127:81/x 0xc0.0.2.1 3221225985 [::ffff:192.0.2.1] 198.51.100.1 [2001:db8:1:ffff::1] 203.0.113.3 203.0.113.9 192.0.2.201/2024",
			open:    "192.0.2.128 192.0.2.200 192.0.2.201 [2001:db8:2::] 203.0.113.4 203.0.113.10 192.0.2.1.example", skipped: 2},
		"hosts": {list: "127.0.0.1 localhost localhost.localdomain\nfe80::1%lo0 LOCALHOST\nff02::1 ip6-allnodes\n0.0.0.0 0.0.0.0\nlocalhost\n" +
			"127.0.0.1\ta.example b.example#see ok.example\r0 c.example\r:: laptop ip6-d.example\n0.0.0.0 e.example##why\n*.f.example\n.g.example\nh.example#why not\n0.0.0.0 ||i.example^\n",
			blocked: "a.example b.example c.example ip6-d.example e.example x.f.example x.g.example h.example i.example",
			open:    "localhost localhost.localdomain 127.0.0.1 0.0.0.0 ok.example laptop", skipped: 1},
		"CSV with its header in a comment": {list: "####\r\n# id,dateadded,url,url_status,tags,link\r\n" +
			`"1","2026-01-02 03:04:05","http://a.example/a,b c.exe","online","x,y","https://source.example/1/"` + "\r\n",
			blocked: "a.example/a,b%20c.exe", open: "a.example source.example/1/"},
		"CSV": {list: "URL;brand\nhttps://a.example/x;Some Bank\n", blocked: "a.example/x", open: "a.example"},
		"a comment that looks like a header": {list: "# url, host, or range\na.example\nhttps://b.example/x,y,z\n",
			blocked: "a.example b.example/x,y,z", open: "b.example/x"},
		"CSV with a line break in a cell": {list: "url,note,tags\nhttps://a.example/x,\"two\nlines\",y\n", blocked: "a.example/x", skipped: 1},
		"dnsmasq": {list: "address=/a.example/0.0.0.0\naddress=/b.example/.c.example/#\nlocal=/d.example/\nserver=/e.example/\nserver=/ok.example/192.0.2.1\nserver=/ok.example/#\n",
			blocked: "a.example b.example c.example d.example e.example", open: "ok.example 192.0.2.1", skipped: 2},
		"Unbound": {list: "server:\nlocal-zone: \"a.example.\" always_nxdomain\nlocal-zone: \"ok.example\" transparent\n",
			blocked: "a.example", open: "ok.example", skipped: 1},
		"RPZ": {list: "$TTL 30\n@ SOA rpz.example. admin.example. 1 300 1800 604800 30\n NS localhost.\n;\na.example CNAME . ; why\n*.b.example 30 IN CNAME .\n" +
			"ok.example CNAME rpz-passthru.\n32.1.2.0.192.rpz-ip CNAME .\n",
			blocked: "a.example x.b.example", open: "ok.example rpz.example", skipped: 2},
		"RPZ with an origin": {list: "$ORIGIN rpz.example.\n@ IN SOA ns.example. admin.example. (\n 2026010203 ; serial\n 1h\n 30 )\na.example.rpz.example. CNAME .\n",
			blocked: "a.example", open: "rpz.example"},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := withList(t, Config{}, c.list)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, p, c.blocked, c.open)
			if got := p.files[0].current.skipped; got != c.skipped {
				t.Errorf("skipped %d lines, want %d", got, c.skipped)
			}
		})
	}
}

func TestAdblockRulesThatStopNoVisitAreSkipped(t *testing.T) {
	for _, rule := range []string{
		"a.example##.ad", "a.example#@#.ad", "a.example#?#div:has(> .ad)", "a.example#$#body { color: red }", "a.example#@$?#.ad",
		"a.example#%#//scriptlet('x')", "a.example##+js(x)", `a.example##a[href="https://a.example/"]`, "a.example,b.example##.ad",
		"~b.example,a.example##.ad", `a.example$$script[src="/x"]`, "a.example##^script", "||a.example##.ad",
		"@@||a.example^", "@@||a.example^$document", "@@|https://a.example/", "@@a.example/", `/a\.example/`, "/a.example/$all",
		"||a.example^$third-party", "||a.example^$script", "||a.example^$domain=b.example", "||a.example^$badfilter",
		"||a.example^$all,badfilter", "||a.example^$document,3p", "||a.example^$~document", "||a.example^$popup", "||a.example^$removeparam=x",
		"||a.example/$script", "|https://a.example/$image", "a.example$script", "https://a.example^$script", "||a.example^$csp=script-src 'none'",
		"||a.example^$replace=/a/b/", "||a.example^$important,dnstype=AAAA", "||a.example^*/ads/", "||a.example/*.gif", "||a.example/|", "||a.example.", "||example^",
	} {
		read, err := readVersion(strings.NewReader(rule+"\n"), false)
		if err != nil || read.entries != 0 || read.skipped != 1 {
			t.Errorf("%s: got %+v, %v", rule, read, err)
		}
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte("a.example\n"))
	_ = packer.Close()
	for name, content := range map[string]string{
		"gzip": packed.String(), "status": "429\n", "long line": strings.Repeat("x", maxLineBytes+1),
		"JSON":            "{\n \"1\": [\n  {\n   \"url\": \"http://a.example/x\"\n  }\n ]\n}\n",
		"JSON array":      "[\n\"http://a.example/x\",\n\"http://b.example/x\",\n\"http://c.example/x\"\n]\n",
		"JSON Lines":      `{"url":"http://a.example/x"}`,
		"BIND":            `zone "a.example" { type master; notify no; file "null.zone.file"; };`,
		"Snort":           `alert http $HOME_NET any -> $EXTERNAL_NET any (msg:"x"; content:"a.example";)`,
		"IE":              "msFilterList\n: Expires=1\n-d a.example\n",
		"CSV of hosts":    "\"host\",\"path\"\n\"a.example\",\"/x\"\n",
		"CSV, headerless": `"1","2026-01-02 03:04:05","http://a.example/x"`,
		"CSV, URL first":  `"http://a.example/x","online"`,
	} {
		if _, err := withList(t, Config{}, content); err == nil || !strings.Contains(err.Error(), formats) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSkippedLinesAreLogged(t *testing.T) {
	var log bytes.Buffer
	path := writeList(t, "a.example\r\n\r\na.example##.ad\r\nnonsense\r\n")
	_, err := New(Config{Blocklists: []string{path}}, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil || !strings.Contains(log.String(), "entries=1 skipped=2 first_skipped=3") {
		t.Errorf("got %v and %s", err, &log)
	}
}

func TestRangesInFlags(t *testing.T) {
	p, err := New(Config{Allow: []string{"192.0.2.0/24", " 2001:db8::/32", "example"}, Deny: []string{"192.0.2.128/25", "192.0.2.7"}}, testkit.Logger(t))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, p, "192.0.2.128 [::ffff:192.0.2.7] 198.51.100.1 example.org", "192.0.2.1 [2001:db8::1] a.example")
	for _, name := range []string{"192.0.2.0/33", "192.0.2.9-192.0.2.1", "a.example/24", "192.0.2.1/x"} {
		if _, err := New(Config{Deny: []string{name}}, testkit.Logger(t)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkLookupAmongAMillionRanges(b *testing.B) {
	var list strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&list, "2001:db8:%x:%x::/65\n", i>>16, i&0xffff)
	}
	read, err := readVersion(strings.NewReader(list.String()), false)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if !read.list.coversHost("[2001:db8:7:7::1]") {
			b.Fatal("the address is not covered")
		}
	}
}
