package importfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"waypost/console/internal/parse"
	"waypost/internal/problem"
)

// maxUnpacked bounds what a small archive can grow to.
const maxUnpacked = 2 << 30

func (f *File) workbookRecords(visit func(record) error) error {
	book, err := excelize.OpenFile(f.file.Name(), excelize.Options{UnzipSizeLimit: maxUnpacked, RawCellValue: true})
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
	return f.tableRecords(func() rows { return sheetRows(book, sheet) }, visit)
}

// chooseSheet takes the only one with links, so that none is passed over unasked.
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
			if err = cmp.Or(err, reader.Error()); err != nil {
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
