package importfile

import (
	"archive/zip"
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"waypost/console/internal/parse"
	"waypost/internal/domain/problem"
)

// Bounds on a workbook's unpacked size.
const (
	maxUnpacked = 2 << 30
	maxHeld     = 128 << 20
	maxSmall    = 8 << 20
)

func (f *File) workbookRecords(visit func(record) error) error {
	scratch, err := os.MkdirTemp("", "waypost-workbook-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	small, err := f.checkParts()
	if err != nil {
		return err
	}
	book, err := excelize.OpenFile(f.file.Name(), excelize.Options{TmpDir: scratch, UnzipSizeLimit: maxUnpacked, RawCellValue: true})
	if err != nil {
		return refuse("this archive cannot be read as an .xlsx workbook of up to 2 GiB (%v): unpack it, or save it as .xlsx or CSV", err)
	}
	defer func() { _ = book.Close() }()
	if properties, err := book.GetWorkbookProps(); err == nil {
		f.dates.from1904 = parse.Value(properties.Date1904)
	}
	sheet, err := f.chooseSheet(book)
	if err != nil {
		return err
	}
	return f.tableRecords(func() rows { return sheetRows(book, sheet) }, func(r record) error {
		// A cell can show example.org and lead to a page of it. Looking that up holds the sheet in memory.
		if cell, _ := excelize.CoordinatesToCellName(f.destinations+1, r.line); small && !isWebURL(r.cells[longURL]) {
			if _, target, _ := book.GetCellHyperLink(sheet, cell); isWebURL(target) {
				r.cells[longURL] = target
			}
		}
		return visit(r)
	})
}

// checkParts refuses a workbook of which excelize would hold too much in memory. It holds everything
// except large sheets and shared strings. small means that the whole workbook may be held.
func (f *File) checkParts() (small bool, err error) {
	archive, err := zip.OpenReader(f.file.Name())
	if err != nil {
		return false, refuse("this archive cannot be read (%v): is the file complete?", err)
	}
	defer func() { _ = archive.Close() }()
	var all, held uint64
	for _, part := range archive.File {
		size := min(part.UncompressedSize64, maxUnpacked)
		streamed := strings.HasPrefix(part.Name, "xl/worksheets/sheet") || part.Name == "xl/sharedStrings.xml"
		all += size
		if !streamed || size <= excelize.StreamChunkSize {
			held += size
		}
	}
	if held > maxHeld {
		return false, refuse("the workbook has over %d MiB of pictures, styles and other sheets: save the links as CSV", maxHeld>>20)
	}
	return all <= maxSmall, nil
}

// chooseSheet returns the sheet that was asked for, or else the only one with links. It refuses to
// pick among several.
func (f *File) chooseSheet(book *excelize.File) (string, error) {
	sheets := book.GetSheetList()
	if len(sheets) == 0 {
		return "", refuse("this archive is no .xlsx workbook: unpack it, or save it as .xlsx or CSV")
	}
	if wanted := f.options.Sheet; wanted != "" {
		if i := slices.IndexFunc(sheets, func(name string) bool { return strings.EqualFold(name, wanted) }); i >= 0 {
			return sheets[i], nil
		}
		return "", problem.Invalid("sheet", "the workbook has no sheet %.64q, only %.500s", wanted, strings.Join(sheets, ", "))
	}
	sheets = slices.DeleteFunc(sheets, func(name string) bool {
		l, _ := f.header(sheetRows(book, name))
		return l == nil
	})
	switch len(sheets) {
	case 0:
		return "", errNoHeader
	case 1:
		return sheets[0], nil
	}
	return "", problem.Invalid("sheet", "several sheets hold links (%.500s): choose one with --sheet", strings.Join(sheets, ", "))
}

func sheetRows(book *excelize.File, sheet string) rows {
	return func(visit func(int, []string) error) error {
		reader, err := book.Rows(sheet)
		if err != nil {
			return refuse("the sheet %.64q cannot be read: %v", sheet, err)
		}
		defer func() { _ = reader.Close() }()
		for line := 1; reader.Next(); line++ {
			cells, err := reader.Columns(excelize.Options{RawCellValue: true})
			err = cmp.Or(err, reader.Error())
			if err != nil {
				return refuse("row %d cannot be read: %v", line, err)
			}
			if err := visit(line, cells); err != nil {
				return err
			}
		}
		if err := reader.Error(); err != nil {
			return refuse("the sheet %.64q is damaged: %v", sheet, err)
		}
		return nil
	}
}
