package flagsource

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func run(t *testing.T, file string, args ...string) string {
	path := filepath.Join(t.TempDir(), "waypost.toml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true, Run: func(*cobra.Command, []string) {}}
	a, b, c := root.Flags().String("a", "", ""), root.Flags().String("b-b", "", ""), root.Flags().StringSlice("c-c", []string{"default"}, "")
	Bind(root)
	root.SetArgs(append(args, "--config", path))
	if err := root.Execute(); err != nil {
		return err.Error()
	}
	return fmt.Sprintln(*a, *b, *c)
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("WAYPOST_A", "env")
	t.Setenv("WAYPOST_B_B", "env")
	if got := run(t, "a = 'file'\nb-b = 'file'\nc_c = ['x', 1]", "--a", "flag"); got != "flag env [x 1]\n" {
		t.Fatal(got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffa = 'x'\r\n":                    "x  [default]",
		"\xff\xfea\x00=\x00'\x00x\x00'\x00":    "x  [default]",
		"lisen = 'x'":                          `unknown key "lisen"`,
		"a = 'x'\nb-b = nats://user:pw@host\n": "line 2",
		"a = ['x', 'y']":                       "not a list",
		"[a]\nx = 1":                           "must be text",
		strings.Repeat("#", 2<<20):             "1 MiB",
	} {
		if got := run(t, file); !strings.Contains(got, want) || strings.Contains(got, "pw@") {
			t.Errorf("%.40q: got %s", file, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a = [1, 'x', 2.5]")
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := parse(text, func(key string) bool { return key == "a" })
		if delete(settings, "a"); len(settings) > 0 {
			t.Fatalf("unknown keys passed: %v", settings)
		}
	})
}

func FuzzNetworks(f *testing.F) {
	f.Add("private, 192.0.2.7/24,::ffff:10.0.0.1")
	f.Fuzz(func(t *testing.T, text string) {
		networks, _ := Networks(strings.Split(text, ","))
		for _, network := range networks {
			if !network.Contains(network.Addr()) {
				t.Fatalf("%q gave the empty network %v", text, network)
			}
		}
	})
}
