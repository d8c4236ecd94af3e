package regions

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"waypost/internal/domain/secret"
)

var secretLine = "secret = '" + strings.Repeat("ab", 32) + "'\n"

func entry(name string, id int, more string) string {
	return fmt.Sprintf("[[region]]\nname = '%s'\nid = %d\n%s\n", name, id, more)
}

func TestRetiringHandsOnWhatWasAdopted(t *testing.T) {
	file, path := &File{Secret: secret.Generate().Hex()}, filepath.Join(t.TempDir(), "regions.toml")
	for _, err := range []error{
		file.Add("eu=eu.example"), file.Add("us=a:1,[::1]"), file.Add("ap=ap.example"),
		file.Retire("ap", "eu"), file.Retire("eu", "us"), file.Add("sa=ap.example"), file.Save(path),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	topology, err := file.Topology("sa")
	if want := "{3 [{0 eu 1 [a:1 [::1]:7422]} {1 us 1 [a:1 [::1]:7422]} {2 ap 1 [a:1 [::1]:7422]} {3 sa 3 [ap.example:7422]}] false}"; fmt.Sprint(topology) != want {
		t.Errorf("got %v, %v", topology, err)
	}
	if _, err := file.Topology("ap"); !strings.Contains(fmt.Sprint(err), "retired") {
		t.Errorf("got %v", err)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	eu := entry("eu", 0, "peers = ['a']")
	for text, want := range map[string]string{
		eu:         "64 hexadecimal",
		secretLine: "id 0",
		secretLine + eu + entry("us", 0, "peers = ['b']"):        "eu and us both have the id 0",
		secretLine + eu + entry("eu", 1, "peers = ['b']"):        "both have the name",
		secretLine + eu + entry("us", 1, "peers = ['a:7422']"):   "both have the address",
		secretLine + eu + entry("us", 32, "peers = ['b']"):       "0 to 31",
		secretLine + eu + entry("us", 1, "peers = ['nats://b']"): "HOST:PORT",
		secretLine + eu + entry("us", 1, "retired_to = 'us'"):    "not a live region",
		secretLine + eu + entry("us", 1, "peer = ['b']"):         `unknown key "region.peer"`,
	} {
		if _, err := Parse([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(secretLine + entry("eu", 0, "peers = ['a']") + entry("us", 1, "retired_to = 'eu'"))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		for _, region := range file.Regions {
			if topology, err := file.Topology(region.Name); err == nil && len(topology.Own().Peers) == 0 {
				t.Fatalf("%s is live without an address", region.Name)
			}
		}
	})
}
