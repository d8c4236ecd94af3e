package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"waypost/internal/domain/api"
)

const wideRows = 3000

func numberedCode(prefix string, i int) string { return fmt.Sprintf("%s-%d", prefix, i) }

// numberedRows is a CSV file of links with numbered codes.
func numberedRows(prefix string, count int) io.Reader {
	file := []byte("alias,url\n")
	for i := range count {
		file = fmt.Appendf(file, "%[1]s,%[2]s&item=%[1]s\n", numberedCode(prefix, i), destination)
	}
	return bytes.NewReader(file)
}

// heavyRules is 800 KB: the most rules that a link can have, each with nearly the longest destination.
func heavyRules() (rules []api.Rule) {
	for i := range 50 {
		rules = append(rules, api.Rule{Query: map[string]string{"rule": fmt.Sprint(i)}, LongURL: "https://example.org/" + strings.Repeat("a", 16_000)})
	}
	return rules
}

func titleEdit(number int) []byte { return fmt.Appendf(nil, `{"title":"Title %d"}`, number) }

// emptyItemsBody is just under 20 MiB.
func emptyItemsBody() []byte {
	return slices.Concat([]byte(`{"links":[{}`), bytes.Repeat([]byte(",{}"), 6_900_000-1), []byte("]}"))
}

// wideWorkbook has an empty cell in each row's last possible column.
func wideWorkbook() ([]byte, error) {
	return workbookOf(func(sheet *bufio.Writer) {
		for i := range wideRows {
			_, _ = fmt.Fprintf(sheet, `<row r="%[1]d"><c r="A%[1]d" t="inlineStr"><is><t>example.org/%[2]d</t></is></c><c r="XFD%[1]d"/></row>`, i+2, i+1)
		}
	})
}

// hugeCellWorkbook is kept, because it takes seconds to compress.
var hugeCellWorkbook = sync.OnceValues(func() ([]byte, error) {
	return workbookOf(func(sheet *bufio.Writer) {
		_, _ = sheet.WriteString(`<row r="2"><c r="A2" t="inlineStr"><is><t>https://example.org/`)
		mebibyte := bytes.Repeat([]byte("a"), 1<<20)
		for range 600 {
			_, _ = sheet.Write(mebibyte)
		}
		_, _ = sheet.WriteString(`</t></is></c></row>`)
	})
})

const (
	officeSchemas = "http://schemas.openxmlformats.org/"
	sheetSchema   = officeSchemas + "spreadsheetml/2006/main"
	relations     = officeSchemas + "officeDocument/2006/relationships"
	sheetTypes    = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// workbookParts is all of a workbook but its one sheet. It is written out here, since no library would write such sheets.
var workbookParts = []struct{ name, content string }{
	{"[Content_Types].xml", `<Types xmlns="` + officeSchemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + sheetTypes + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + sheetTypes + `worksheet+xml"/></Types>`},
	{"_rels/.rels", relationTo("officeDocument", "xl/workbook.xml")},
	{"xl/_rels/workbook.xml.rels", relationTo("worksheet", "worksheets/sheet1.xml")},
	{"xl/workbook.xml", `<workbook xmlns="` + sheetSchema + `" xmlns:r="` + relations + `"><sheets><sheet name="Links" sheetId="1" r:id="rId1"/></sheets></workbook>`},
}

func relationTo(kind, target string) string {
	return fmt.Sprintf(`<Relationships xmlns="%spackage/2006/relationships"><Relationship Id="rId1" Type="%s/%s" Target="%s"/></Relationships>`,
		officeSchemas, relations, kind, target)
}

// workbookOf makes an .xlsx file with the header "url" above the rows. The sheet's writer keeps any error until it is flushed.
func workbookOf(writeRows func(sheet *bufio.Writer)) ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, part := range workbookParts {
		out, err := archive.Create(part.name)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(out, part.content); err != nil {
			return nil, err
		}
	}
	out, err := archive.Create("xl/worksheets/sheet1.xml")
	if err != nil {
		return nil, err
	}
	sheet := bufio.NewWriter(out)
	_, _ = sheet.WriteString(`<worksheet xmlns="` + sheetSchema + `"><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>url</t></is></c></row>`)
	writeRows(sheet)
	_, _ = sheet.WriteString(`</sheetData></worksheet>`)
	err = errors.Join(sheet.Flush(), archive.Close())
	return file.Bytes(), err
}
