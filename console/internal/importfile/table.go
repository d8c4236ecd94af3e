package importfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxTitleRows is how many rows can come before the header.
	maxTitleRows = 100
	// noSeparator is for a file of one column, whose URLs can hold commas.
	noSeparator = '\x1f'
)

// rows passes on each row of a table with the line on which it begins.
type rows func(visit func(line int, cells []string) error) error

// swallowedRow is a line within a cell that looks like a row of its own.
var swallowedRow = regexp.MustCompile(`\n(.*[,;\t|] *"?https?://|"?https?://\S*[,;\t|])`)

func csvRows(text io.Reader, separator rune) rows {
	return func(visit func(int, []string) error) error {
		source := &bounded{Reader: text}
		reader := csv.NewReader(source)
		// Lazily, since people type 5" in a title.
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.ReuseRecord = separator, -1, true, true
		reader.TrimLeadingSpace = separator != '\t'
		for line := 0; ; source.sinceRow = 0 {
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return refuse("after line %d: %v; is a quotation mark not closed?", line, err)
			}
			line, _ = reader.FieldPos(0)
			if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") && swallowedRow.MatchString(cell) }) {
				return refuse("line %d: a quotation mark is not closed, so the rows after it would be read as one cell", line)
			}
			if err := visit(line, cells); err != nil {
				return err
			}
		}
	}
}

func isBlank(cell string) bool { return strings.TrimFunc(cell, isPadding) == "" }

func isPadding(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\x1a'
}

// width leaves out the empty cells at a row's end.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && isBlank(cells[n-1]) {
		n--
	}
	return n
}

var errFound = errors.New("found")

// header finds the row that names the most fields among those before the first link. A list of
// URLs, or a table whose columns are given by number, needs none: then line is 0.
func (f *File) header(table rows) (best *layout, line int) {
	seen := 0
	_ = table(func(at int, cells []string) error { // The caller meets any fault when it reads the rows.
		if slices.ContainsFunc(cells, isWebURL) && (best != nil || width(cells) == 1 && at == 1 || f.numbered()) {
			if best == nil {
				names := make([]string, len(cells))
				for i := range names {
					names[i] = fmt.Sprint("column ", i+1)
				}
				if best = f.layoutOf(names); len(f.mapped) == 0 {
					best.index[longURL] = 0
				}
			}
			return errFound
		}
		if l := f.layoutOf(cells); l.index[longURL] >= 0 && (best == nil || l.found() > best.found() || f.numbered() && l.found() == best.found()) {
			best, line = l, at
		}
		if seen++; seen == maxTitleRows || best != nil && best.found() > 1 && !f.numbered() {
			return errFound
		}
		return nil
	})
	return best, line
}

func (f *File) numbered() bool {
	return f.mapped[longURL] != "" && strings.Trim(f.mapped[longURL], "0123456789") == ""
}

// separatorOf is the one under which the header names the most fields.
func (f *File) separatorOf(sample []byte) rune {
	chosen, best := ',', 0
	for _, separator := range []rune{noSeparator, ',', ';', '\t', '|'} {
		l, line := f.header(csvRows(bytes.NewReader(sample), separator))
		if l == nil || l.index[longURL] < 0 {
			continue
		}
		score := 1000*l.found() + min(len(l.names), 999)
		if line == 0 && !f.numbered() {
			score = 1 // A bare list of URLs is the last resort.
			if separator != noSeparator || bytes.ContainsAny(sample, ";\t") || bytes.Contains(sample, []byte(",http")) || commaOnEveryLine(sample) {
				continue
			}
		}
		if score > best {
			chosen, best = separator, score
		}
	}
	return chosen
}

func commaOnEveryLine(sample []byte) bool {
	return !slices.ContainsFunc(bytes.Split(bytes.TrimSpace(sample), []byte("\n")), func(line []byte) bool { return !bytes.ContainsRune(line, ',') })
}

var errNoHeader = refuse("no column of destinations was found: the first %d rows have no header such as URL, Long URL, Destination or Target. "+
	"Add one, or name the column, as in --columns long_url=2", maxTitleRows)

// tableRecords reads a table twice: up to its header, and then whole.
func (f *File) tableRecords(table func() rows, visit func(record) error) error {
	l, headerLine := f.header(table())
	if l == nil || l.index[longURL] < 0 {
		return errNoHeader
	}
	named := len(l.names)
	return table()(func(line int, cells []string) error {
		if line <= headerLine || width(cells) == 0 || strings.HasPrefix(cells[0], "# ") && width(cells) == 1 ||
			headerLine > 0 && l.index[longURL] < len(cells) && cleaned(cells[l.index[longURL]]) == cleaned(l.names[l.index[longURL]]) {
			return nil // Files that were joined repeat the header.
		}
		if err := f.adopt(l, cells); err != nil {
			return err
		}
		r := l.record(line, cells)
		if width(cells) > named {
			r.err = fmt.Errorf("it has %d cells and the header %d: a cell that holds the separator needs quotation marks", width(cells), named)
		}
		return visit(r)
	})
}
