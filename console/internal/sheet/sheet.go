// Package sheet keeps users' text from being run as a formula by a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
)

// ContentType is a Writer's.
const ContentType = "text/csv; charset=utf-8"

// Where semicolons separate cells, Excel also begins one after each.
var (
	formulaInside = regexp.MustCompile(`;('*[=+@-])`)
	guardedInside = regexp.MustCompile(`;'('*[=+@-])`)
)

// dangerous also holds for a guarded cell, so that guarding can always be undone.
func dangerous(cell string) bool {
	cell = strings.TrimLeft(cell, "' ")
	return strings.IndexAny(cell, "=+-@\t\r\n＝＋－＠") == 0
}

// Unguard removes the apostrophe that an exporter put before a cell.
func Unguard(cell string) string {
	if strings.Contains(cell, ";'") {
		cell = guardedInside.ReplaceAllString(cell, ";$1")
	}
	if dangerous(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

// Writer writes CSV with guarded cells.
type Writer struct{ csv *csv.Writer }

// NewWriter begins with the byte order mark without which Excel misreads UTF-8.
func NewWriter(out io.Writer) *Writer {
	_, _ = io.WriteString(out, "\uFEFF") // A failure shows again in Close.
	return &Writer{csv.NewWriter(out)}
}

// Row writes one row.
func (w *Writer) Row(cells ...string) {
	guarded := make([]string, len(cells))
	for i, cell := range cells {
		if guarded[i] = formulaInside.ReplaceAllString(cell, ";'$1"); dangerous(cell) {
			guarded[i] = "'" + guarded[i]
		}
	}
	_ = w.csv.Write(guarded) // Close reports it.
}

// Close gives the first error.
func (w *Writer) Close() error {
	w.csv.Flush()
	return w.csv.Error()
}
