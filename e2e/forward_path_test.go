package e2e

import (
	"net/http"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func TestALinkForwardsItsPath(t *testing.T) {
	ana := begin(t)
	docs := unique("docs")
	ana.visitGets(docs+"/a/b", http.StatusNotFound)
	created := ana.create(api.NewLink{LongURL: "https://example.org/manual?v=2", Alias: docs, Options: api.Options{ForwardPath: new(true)}})
	equal(t, "forward_path", created.ForwardPath, true)
	const want = "https://example.org/manual/a/b?v=2"
	ana.leadsTo("/"+docs+"/a/b", want)
	route, err := ana.DryRun(t.Context(), docs, client.Param("path", "/a/b"))
	check(t, err)
	equal(t, "the dry run", route.Location, want)

	beneath := api.NewLink{LongURL: somewhere, Alias: strings.ToUpper(docs) + "/a"}
	bob := newUser(t, shared)
	refused(t, failure(bob.Shorten(t.Context(), beneath)), 409, "alias", "taken")

	for _, format := range []string{"jsonl", "csv"} {
		var file strings.Builder
		check(t, ana.Export(t.Context(), &file, client.Param("format", format)))
		ana.edit(docs, api.Edit{Clear: []string{"forward_path"}})
		ana.visitGets(docs+"/a/b", http.StatusNotFound)
		ana.imports(file.String(), client.Param("update", "true"))
		ana.leadsTo("/"+docs+"/a/b", want)
	}
}
