//go:build slow

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// heavyLink has 16 KB of filler in each of its rules.
func heavyLink(rules int, filler string) api.NewLink {
	heavy := api.NewLink{LongURL: somewhere}
	for n := range rules {
		heavy.Rules = append(heavy.Rules, api.Rule{
			Query: map[string]string{"n": fmt.Sprint(n)}, LongURL: somewhere + "?" + strings.Repeat(filler, 16_000),
		})
	}
	return heavy
}

func expectSmallPage(t *testing.T, page any, items int) {
	t.Helper()
	encoded, err := json.Marshal(page)
	check(t, err)
	if items == 0 || items > 1 && len(encoded) > 2<<20+1000 {
		t.Fatalf("a page has %d items in %d bytes", items, len(encoded))
	}
}

func TestPagesOfLargeLinksAreSmallAndMissNothing(t *testing.T) {
	t.Parallel()
	// Reads are charged by the clock, so on a busy machine the default would refuse some.
	system := ownSystem(t, "--read-time", "1m")
	// JSON can spell an ampersand in six bytes.
	for name, heavy := range map[string]api.NewLink{"large": heavyLink(50, "x"), "larger as JSON": heavyLink(10, "&")} {
		t.Run(name, func(t *testing.T) {
			const count = 4
			t.Parallel()
			ana := newUser(t, system)
			var codes []string
			for range count {
				codes = append(codes, ana.create(heavy).Code)
			}
			for n := range count - 1 {
				ana.edit(codes[0], api.Edit{Title: new(fmt.Sprint(n))})
			}

			atOnce(6, func(int) {
				var versions []uint64
				for cursor := new(string); cursor != nil; {
					page, err := ana.History(t.Context(), codes[0], client.Param("cursor", *cursor))
					check(t, err)
					expectSmallPage(t, page, len(page.Events))
					for _, event := range page.Events {
						versions = append(versions, event.Version)
					}
					cursor = page.NextCursor
				}
				equal(t, "versions", versions, []uint64{1, 2, 3, 4})
			})

			var exported bytes.Buffer
			check(t, ana.Export(t.Context(), &exported)) // It waits for the catalogue, too.
			equal(t, "exported links", bytes.Count(exported.Bytes(), []byte("\n")), count)

			var listed []string
			for cursor := new(string); cursor != nil; {
				page, err := ana.List(t.Context(), client.Param("sort", "oldest"), client.Param("cursor", *cursor))
				check(t, err)
				expectSmallPage(t, page, len(page.Links))
				for _, link := range page.Links {
					listed = append(listed, link.Code)
				}
				cursor = page.NextCursor
			}
			equal(t, "listed links", listed, codes)
		})
	}
}

// revoker revokes a key at the first write, and counts lines.
type revoker struct {
	revoke func()
	lines  int
}

func (r *revoker) Write(data []byte) (int, error) {
	r.revoke()
	r.lines += bytes.Count(data, []byte("\n"))
	return len(data), nil
}

func TestRevokingAKeyEndsItsExport(t *testing.T) {
	t.Parallel()
	const links = 8
	// So little time that the export is still waiting for its budget when the key is revoked.
	ana := newUser(t, ownSystem(t, "--read-time", "5ms"))
	for range links {
		ana.create(heavyLink(50, "x"))
	}
	key, err := ana.CreateKey(t.Context(), api.NewKey{Name: "leaked", Scope: "write"})
	check(t, err)
	file := &revoker{revoke: sync.OnceFunc(func() { check(t, ana.RevokeKey(t.Context(), key.ID)) })}
	err = ana.system.Client(key.Token).Export(t.Context(), file)
	if err == nil || file.lines == 0 || file.lines == links {
		t.Errorf("the export ended with %v after %d of %d links", err, file.lines, links)
	}
}
