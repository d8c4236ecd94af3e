package cassandrastore

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"a, b:1,[::1]": "{[a:9042 b:1 [::1]:9042] 9042 waypost_r3    0 false {  }}",
		"cassandra://u:p%25@/x@h:7/ks?dc=eu&replication=2&ca=f": "{[h:7] 7 ks u p%@/x eu 2 true {f  }}",
		"u:hunter2%@h":         "%25",
		"u:hunter2@h/Bad-Name": "keyspace",
		"u:hunter2@h?dk=1":     `"dk"`,
		"u:hunter2":            "HOST",
		"h?replication=0":      "1 or more",
	} {
		parsed, err := parseAddress(text, 3)
		got := fmt.Sprint(parsed)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	f.Add("cassandra://u:p@a,b:1/ks?dc=eu&tls=true")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAddress(text, 0); err == nil && (len(a.hosts) == 0 || strings.ContainsAny(a.keyspace, `"'; `)) {
			t.Fatalf("accepted %+v", a)
		}
	})
}
