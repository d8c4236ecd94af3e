package e2e

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

// fails runs a command that must end with a plain message holding the parts.
func fails(t *testing.T, command rig.Command, parts ...string) {
	t.Helper()
	process, err := command.Run()
	check(t, err)
	if process.ExitCode() != 1 || strings.Contains(process.Output(), "goroutine ") {
		t.Errorf("%v ended with %d:\n%s", command.Args, process.ExitCode(), process.Output())
	}
	contains(t, process.Stderr(), parts...)
}

func succeeds(t *testing.T, command rig.Command) (stdout string) {
	t.Helper()
	process, err := command.Run()
	check(t, err)
	if process.ExitCode() != 0 {
		t.Fatalf("%v ended with %d:\n%s", command.Args, process.ExitCode(), process.Output())
	}
	return process.Stdout()
}

func TestAStartThatCannotWorkSaysWhy(t *testing.T) {
	rig.StoresDoNotMatter(t)
	ana := begin(t)
	fails(t, program.ServeCommand(shared.DataDir), shared.DataDir, "in use", "--data")
	taken := strings.TrimPrefix(shared.APIURL, "http://")
	for _, flag := range []string{"--listen", "--api-listen", "--ops-listen"} {
		fails(t, program.ServeCommand(t.TempDir(), flag, taken), taken, "already in use", flag)
	}
	config := filepath.Join(t.TempDir(), "waypost.toml")
	check(t, os.WriteFile(config, []byte(`base-ulr = "https://s.example"`), 0o600))
	fails(t, program.ServeCommand(t.TempDir(), "--config", config), "base-ulr")
	shortKey := program.ServeCommand(t.TempDir())
	shortKey.Env = []string{"WAYPOST_ADMIN_KEY=short"}
	fails(t, shortKey, "24 characters")

	ana.leadsTo("/"+ana.shorten(somewhere), somewhere)
}

func TestSettingsComeFromTheEnvironmentAndAFile(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	config := filepath.Join(t.TempDir(), "waypost.toml")
	check(t, os.WriteFile(config, []byte(`base-url = "https://file.example"`), 0o600))
	system, err := program.Serve(rig.Options{
		Args: []string{"--config", config}, Env: []string{"WAYPOST_ALLOW_SCHEMES=mailto"}, AdminKey: "a-key-of-the-operators-choice",
	})
	check(t, err)
	defer func() { check(t, system.Close()) }()
	ana := newUser(t, system)
	code := ana.shorten("mailto:ana@example.org")
	equal(t, "short URL", ana.get(code).ShortURL, "https://file.example/"+code)
	if strings.Contains(system.Process.Output(), system.AdminKey) {
		t.Error("the operator's key was printed")
	}
}

func TestALostAdminKeyIsRecovered(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system := ownSystem(t)
	recoverKey := func() string {
		printed := regexp.MustCompile(`WAYPOST_KEY=(\S+)`).FindStringSubmatch(succeeds(t, program.Command("keys", "recover", "--data", system.DataDir)))
		if printed == nil {
			t.Fatal("no key was printed")
		}
		return printed[1]
	}
	whileRunning := recoverKey()
	check(t, failure(system.Client(whileRunning).Owners(t.Context())))
	check(t, system.Stop())
	whileStopped := recoverKey()
	check(t, system.Start())
	for _, key := range []string{system.AdminKey, whileRunning, whileStopped} {
		check(t, failure(system.Client(key).Owners(t.Context())))
	}
	empty := t.TempDir()
	fails(t, program.Command("keys", "recover", "--data", empty), empty)
}

func TestHealthAndMetrics(t *testing.T) {
	ana := begin(t)
	for _, path := range []string{"/healthz", "/readyz", "/debug/pprof/"} {
		response, err := rig.Send(t.Context(), shared.OpsURL, rig.Request{Target: path})
		check(t, err)
		equal(t, path, response.Status, http.StatusOK)
	}
	equal(t, "/metrics of the API", ana.send(rig.Request{Target: "/metrics"}).Status, http.StatusNotFound)
	ana.visitGets("metrics", http.StatusNotFound)

	code := ana.shorten(somewhere)
	ana.get(code)
	ana.click(code, nil)
	ana.awaitClicks(code, 1, 0)
	metrics, err := shared.Metrics(t.Context())
	check(t, err)
	for _, series := range [][]string{
		{"waypost_edge_responses_total", "status=302"},
		{"waypost_console_requests_total", "route=POST /v1/shorten", "status=201"},
		{"waypost_console_requests_total", "route=GET /v1/links/{code}", "status=200"},
		{"waypost_console_requests_total", "route=unmatched", "status=404"},
		{"waypost_writer_commands_total"}, {"waypost_projector_sequence"}, {"waypost_analytics_link_events_total"},
	} {
		if sum, err := metrics.Sum(series[0], series[1:]...); sum < 1 {
			t.Errorf("%v is %v: %v", series, sum, err)
		}
	}
	for name, family := range metrics {
		if strings.Contains(family.String(), code) {
			t.Errorf("%s has a label for a link", name)
		}
	}
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	t.Parallel()
	response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Target: "/openapi.json"})
	check(t, err)
	description := decode[struct {
		OpenAPI    string
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct {
				Required   []string
				Properties map[string]struct{ Type any }
			}
		}
	}](t, response.Body)
	equal(t, "version", description.OpenAPI, "3.1.0")
	for path, methods := range map[string]string{
		"/v1/shorten": "post", "/v1/links": "get", "/v1/links/{code}": "get put patch delete",
		"/v1/links/{code}/stats": "get", "/v1/links/{code}/history": "get", "/v1/links/{code}/restore": "post",
		"/v1/links/{code}/block": "post delete", "/v1/owners": "get post", "/v1/keys": "get post", "/v1/keys/{id}": "delete", "/v1/me": "get",
	} {
		for method := range strings.FieldsSeq(methods) {
			if description.Paths[path][method] == nil {
				t.Errorf("%s %s is missing", method, path)
			}
		}
	}
	equal(t, "required of a new link", description.Components.Schemas["NewLink"].Required, []string{"long_url"})
	equal(t, "an optional member's types", description.Components.Schemas["NewDomain"].Properties["home_region"].Type, any([]any{"string", "null"}))
	shorten := description.Paths["/v1/shorten"]["post"].(map[string]any)
	equal(t, "statuses of a create", slices.Sorted(maps.Keys(shorten["responses"].(map[string]any))), []string{"200", "201", "default"})
	for _, reference := range regexp.MustCompile(`"#/components/schemas/([^"]+)"`).FindAllStringSubmatch(response.Body, -1) {
		if _, defined := description.Components.Schemas[reference[1]]; !defined {
			t.Errorf("the schema %s is missing", reference[1])
		}
	}
}
