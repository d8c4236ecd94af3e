package importfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const urlHeader = `<row><c t="inlineStr"><is><t>URL</t></is></c></row>`

// workbook zips a sheet's rows. parts holds further names and their contents, which can replace the usual ones.
func workbook(t *testing.T, rows string, parts ...string) string {
	contents := map[string]string{
		"xl/workbook.xml":            `<workbook><sheets><sheet name="Links" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Target="worksheets/sheet1.xml"/></Relationships>`,
		"xl/worksheets/sheet1.xml":   "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
	}
	for i := 0; i < len(parts); i += 2 {
		contents[parts[i]] = parts[i+1]
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range contents {
		part, err := archive.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(part, content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestCostlyFilesAreReadOrRefusedCheaply(t *testing.T) {
	const link, shared = `<row><c><v>b.example</v></c></row>`, "xl/sharedStrings.xml"
	many := strings.Repeat
	var members strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&members, `"%d":0,`, i)
	}
	for name, c := range map[string]struct{ content, want string }{
		"empty far cells": {workbook(t, urlHeader+many(`<row><c><v>b.example</v></c><c r="XFD1"><f/></c></row>`, 3000)), many("/ b.example\n", 2999)},
		"a far row":       {workbook(t, urlHeader+`<row r="1048576"><c r="B1"><v>x</v></c></row>`), "line 1048576"},
		"large styles":    {workbook(t, urlHeader+link, "xl/styles.xml", many("<xf/>", 2<<20)), "/ b.example"},
		"styled text": {workbook(t, urlHeader+`<row><c t="s"><v>1</v></c></row>`, shared,
			`<sst><si/><si><r><t>b.example/</t></r><r><t>a_x005F_x0041_</t></r><rPh><t>no</t></rPh></si></sst>`), "/ b.example/a_x0041_"},
		"too far a row":   {workbook(t, urlHeader+`<row r="999999999999"/>`), "limit of 1048576 rows"},
		"a long cell":     {workbook(t, `<row><c><v>`+many("a", 40<<20)+`</v></c></row>`), "limit of 1 MiB"},
		"a cell of runs":  {workbook(t, urlHeader+link, shared, `<sst><si>`+many("<r><t>"+many("a", 1000)+"</t></r>", 2000)), "limit of 1 MiB"},
		"a string reused": {workbook(t, urlHeader+`<row>`+many(`<c t="s"><v>0</v></c>`, 16000)+`</row>`, shared, `<sst><si><t>`+many("a", 500_000)+`</t></si></sst>`), "limit of 4 MiB"},
		"deep XML":        {workbook(t, urlHeader+many("<a>", 1<<20)), "nested deeper"},
		"many sheets":     {workbook(t, "", "xl/workbook.xml", many(`<sheet name="a"/>`, 100_000)), "limit of 1000 sheets"},
		"a wide row":      {"url,title\n" + many(",", 3<<20), "100000 separators"},
		"many tags":       {"url,tags\nb.example," + many("a|", 1<<19), "too many tags"},
		"many JSON tags":  {`{"url":"b.example","tags":[` + many(`"",`, 1<<18) + `""]}`, "too many tags"},
		"many rules":      {`{"waypost":1,"rules":[` + many("{},", 1<<18) + `{}]}`, "rules has too many items"},
		"many members":    {`{` + members.String() + `"url":"b.example"}`, "10000 members"},
		"a long host":     {`{"waypost":1,"domain":"` + many("a", 2000) + `"}`, "limit of 1024 bytes"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := read(t, c.content, Options{})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !strings.Contains(got, c.want) || allocated > 80<<20 {
			t.Errorf("%s: allocated %d MiB, and got %.300s", name, allocated>>20, got)
		}
	}
}

func TestPaceEndsTheReading(t *testing.T) {
	stop := Options{Pace: func() error { return errors.New("enough") }}
	for _, content := range []string{"url\nb.example", `{"url":"b.example"}`, workbook(t, urlHeader)} {
		if got := read(t, content, stop); !strings.Contains(got, "enough") {
			t.Errorf("%.20q: got %s", content, got)
		}
	}
}

func TestAnOpenWorkbookLeavesNoFileForACrashToKeep(t *testing.T) {
	path, temporary := filepath.Join(t.TempDir(), "upload"), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	if err := os.WriteFile(path, []byte(workbook(t, urlHeader+`<row><c><v>b.example</v></c></row>`)), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	f, err := Open(file, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}
