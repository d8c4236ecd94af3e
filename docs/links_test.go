// Package docs_test checks that the links in the repository's Markdown files lead somewhere.
package docs_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// GitHub drops these characters when it makes an anchor from a heading.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

type page struct{ links, anchors []string }

func parse(source []byte) page {
	var p page
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func readPages(t *testing.T, root fs.FS) map[string]page {
	pages := map[string]page{}
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || file != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(file) != ".md":
			return nil
		}
		source, err := fs.ReadFile(root, file)
		pages[file] = parse(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func brokenLinks(root fs.FS, pages map[string]page) []string {
	var broken []string
	for file, p := range pages {
		for _, link := range p.links {
			if !resolves(root, pages, file, link) {
				broken = append(broken, fmt.Sprintf("%s: %s", file, link))
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func resolves(root fs.FS, pages map[string]page, from, link string) bool {
	address, err := url.Parse(link)
	if err != nil {
		return false
	}
	if address.IsAbs() {
		return true
	}
	target := from
	if address.Path != "" {
		target = path.Join(path.Dir(from), address.Path)
	}
	if _, err := fs.Stat(root, target); err != nil {
		return false
	}
	return address.Fragment == "" || slices.Contains(pages[target].anchors, address.Fragment)
}

func TestEveryLinkResolves(t *testing.T) {
	root := os.DirFS("..")
	for _, link := range brokenLinks(root, readPages(t, root)) {
		t.Error("broken link in", link)
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	pages := readPages(t, os.DirFS(".."))
	for file := range pages {
		if strings.HasPrefix(file, "docs/") && !slices.Contains(pages["README.md"].links, file) {
			t.Errorf("README.md has no link to %s", file)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	root := fstest.MapFS{
		"a.md":     {Data: []byte("# A\n[ok](sub/b.md#roll-ups-and-as_of) [ok](#a) [ok](https://example.org/) [no](b.md) ![no](a.png)")},
		"sub/b.md": {Data: []byte("## Roll-ups, and `as_of`\n[ok](../a.md) [no](../a.md#b) [no](#comment)\n```\n# comment\n```")},
	}
	got := brokenLinks(root, readPages(t, root))
	want := []string{"a.md: a.png", "a.md: b.md", "sub/b.md: #comment", "sub/b.md: ../a.md#b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
