package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// imports gives the counts, and each reported row as "line outcome: cause".
func (u *user) imports(file string, options ...client.Option) (counts [4]uint64, report string) {
	u.t.Helper()
	var rows []string
	s, err := u.Import(u.t.Context(), strings.NewReader(file), func(line api.ImportLine) {
		if row := line.Row; row != nil {
			rows = append(rows, fmt.Sprintf("%d %s: %s", row.Line, row.Outcome, row.Cause))
		}
	}, options...)
	check(u.t, err)
	equal(u.t, "why the import stopped", s.Stopped, "")
	slices.Sort(rows)
	return [4]uint64{s.Created, s.Updated, s.Unchanged, s.LeftOut}, strings.Join(rows, "\n")
}

func TestAnImportKeepsCodesAndCanRunAgain(t *testing.T) {
	u := begin(t)
	host := u.addDomain(api.DomainSettings{})
	on := client.Param("domain", host)
	newUser(t, shared).create(api.NewLink{LongURL: somewhere, Domain: host, Alias: "theirs"})
	file := strings.ReplaceAll(`Link,Custom Link,Date created,Title,Destination URL,Engagements,Status
HOST/aB1,HOST/offer,2025-11-20T09:30:00+0100,Offer,https://example.org/offer,"2,310",active
HOST/Ab1,,2025-11-21,,https://example.org/other,0,active
HOST/old,,2025-11-22,,https://example.org/old,1,deleted
,,2025-11-23,No code,example.org/new,,
HOST/bad,,2025-11-24,,javascript:alert(1),,
HOST/theirs,,2025-11-25,,https://example.org/mine,,
`, "HOST", host)
	counts, _ := u.imports(file, on, client.Param("dry_run", "true"))
	equal(t, "a dry run", counts, [4]uint64{4, 0, 0, 2})
	refused(t, failure(u.Get(t.Context(), "aB1", on)), 404, "", "no link")

	counts, report := u.imports(file, on)
	equal(t, "the import", counts, [4]uint64{4, 0, 0, 2})
	contains(t, report, "6 left_out: long_url has the scheme javascript", `7 left_out: the alias "theirs" is taken`)
	for code, want := range map[string]string{"aB1": somewhere + "offer", "offer": somewhere + "offer", "Ab1": somewhere + "other", "old": ""} {
		equal(t, code, u.visit(rig.Request{Target: "/" + code, Header: rig.Header{"Host": host}}).Location(), want)
	}
	link, err := u.Get(t.Context(), "offer", on)
	check(t, err)
	equal(t, "the link", []any{link.Code, link.Title, link.CreatedAt}, []any{"aB1", "Offer", time.Date(2025, 11, 20, 8, 30, 0, 0, time.UTC)})
	equal(t, "imported clicks", u.stats("offer", on).ImportedClicks, 2310)

	counts, _ = u.imports(file, on)
	equal(t, "the second run", counts, [4]uint64{0, 0, 4, 2})
	moved := strings.Replace(file, "/other", "/moved", 1)
	counts, report = u.imports(moved, on)
	equal(t, "a changed row", counts, [4]uint64{0, 0, 3, 3})
	contains(t, report, "3 left_out: the code exists and leads to https://example.org/other")
	counts, _ = u.imports(moved, on, client.Param("update", "true"))
	equal(t, "with update", counts, [4]uint64{0, 1, 3, 2})

	_, report = u.imports("URL,Alias,Password\nexample.org/moved,Ab1,secret\n", on)
	contains(t, report, "2 left_out: the code exists with other settings")
	counts, report = u.imports("URL,Alias,Password\nexample.org/1,twice,\nexample.org/2,twice,\nexample.org/3,,\nexample.org/3,,secret\n", on, client.Param("update", "true"))
	equal(t, "a repeated code, and a repeated destination", []any{counts, report}, []any{[4]uint64{3, 0, 0, 1}, "3 left_out: line 2 has the same code"})
}

func TestSeveralHostsAreNotMergedUnasked(t *testing.T) {
	u := begin(t)
	path := filepath.Join(t.TempDir(), "links.csv")
	a, b := unique("a"), unique("b")
	check(t, os.WriteFile(path, fmt.Appendf(nil, "Short link;URL\none.example/%s;example.org\ntwo.example/%s;example.org\ntwo.example/x\x1b[2J;\n", a, b), 0o600))
	process, err := shared.CLI(u.Key, "import", path).Run()
	check(t, err)
	contains(t, process.Stderr(), "one.example, two.example", "--merge")
	u.visitGets(a, http.StatusNotFound)
	process, err = shared.CLI(u.Key, "import", path, "--merge").Run()
	check(t, err)
	contains(t, process.Output(), "Codes of two.example land on s.example", "line 4: left out", "2 created")
	equal(t, "exit code, and an escape in the output", []any{process.ExitCode(), strings.Contains(process.Output(), "\x1b")}, []any{1, false})
	u.visitGets(b, http.StatusFound)
}

func TestAnExportResolvesAsBeforeInAnotherSystem(t *testing.T) {
	u := begin(t)
	plain := u.create(api.NewLink{LongURL: somewhere + "?a=%2B", Title: "=1+1", Tags: []string{"a, b", "+c"}, ForwardQuery: new(false)}).Code
	ruled := u.create(api.NewLink{LongURL: somewhere, Alias: unique("Ruled"), Options: api.Options{
		UTM: &api.UTM{Source: "x"}, Rules: []api.Rule{{Language: api.AnyOf{"de"}, Days: api.AnyOf{}, LongURL: somewhere + "de"}},
	}}).Code
	locked, limited := u.with(api.Options{Password: new("open")}), u.with(api.Options{MaxClicks: new(uint64(2))})
	deleted, blocked, extra := u.shorten(somewhere), u.shorten(somewhere), unique("extra")
	check(t, u.Delete(t.Context(), deleted))
	check(t, failure(shared.Admin().Block(t.Context(), blocked, "spam")))
	check(t, failure(u.AddCode(t.Context(), ruled, api.NewCode{Alias: extra})))
	u.click(limited, nil)
	u.awaitClicks(limited, 1, 0)
	var lines, table strings.Builder
	check(t, u.Export(t.Context(), &lines))
	check(t, u.Export(t.Context(), &table, client.Param("format", "csv")))
	contains(t, table.String(), `,'=1+1,`)
	if strings.Contains(table.String(), "argon") {
		t.Error("the CSV holds a password's hash")
	}

	system := ownSystem(t, "--base-url", baseURL)
	moved := &user{system.Admin(), t, system, "admin"}
	counts, report := moved.imports(lines.String())
	equal(t, "the import", []any{counts, report}, []any{[4]uint64{7, 0, 0, 0}, ""})
	for _, target := range []string{plain + "?b=1", strings.ToLower(plain), strings.ToLower(ruled), extra, locked, deleted, blocked, limited, limited} {
		request := rig.Request{Target: "/" + target, Header: rig.Header{"Accept-Language": "de"}}
		before, after := u.visit(request), moved.visit(request)
		equal(t, target, []any{after.Status, after.Location()}, []any{before.Status, before.Location()})
	}
	equal(t, "with the password", moved.post(locked, "open", "").Location(), somewhere)
	equal(t, "imported clicks", moved.stats(limited).ImportedClicks, 1)
	for _, code := range []string{plain, ruled} {
		before, after := u.get(code), moved.get(code)
		before.UpdatedAt = after.UpdatedAt
		equal(t, code, after, before)
	}

	// The CSV holds the same, but for the password.
	counts, report = moved.imports(table.String(), client.Param("owner", u.name), client.Param("update", "true"))
	equal(t, "the CSV on top", counts, [4]uint64{0, 0, 6, 1})
	contains(t, report, "left_out: it has a password")
}
