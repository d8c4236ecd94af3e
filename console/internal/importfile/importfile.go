// Package importfile reads links from other shorteners' exports, from spreadsheets and from Waypost's
// own export. It recognises the layout by itself, streams, and refuses what it would have to guess.
package importfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"waypost/console/internal/parse"
	"waypost/console/internal/xlsx"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const (
	maxHosts    = 1000
	maxRowBytes = 4 << 20
	maxChoices  = 200
	// maxListed bounds the warnings, and the columns that are named for one field.
	maxListed = 30
	// sniffBytes is how far into a file its header must begin.
	sniffBytes = 256 << 10
)

// Options supply what cannot be told from the file itself.
type Options struct {
	// Columns is a list such as "long_url=Target,code=2", of a field and a column's name or number.
	Columns string
	// DateOrder is "dmy" or "mdy", for dates such as 03/04/2026.
	DateOrder string
	// Zone applies to times that name none.
	Zone            *time.Location
	Encoding, Sheet string
	// Pace, if set, is called often while the file is read. Its error ends the reading.
	Pace func() error
}

// Row is a link, or the reason why there is none.
type Row struct {
	Line int
	// Link has hosts as the file gives them for its domains, and "" where the file gives none.
	Link api.Portable
	// Extra is further codes of the link.
	Extra []api.PortableCode
	Err   error
	// Weight estimates the memory that importing the row takes.
	Weight int
}

// record is a table's row or a JSON object, before its cells are parsed.
type record struct {
	line   int
	layout *layout
	// cells holds the values of the fields that have one column, and all holds every value with its column.
	cells     [singleFields]string
	all       []cell
	own       *api.Portable // Set instead of cells for a line of Waypost's JSON Lines.
	ownWeight int
	err       error
}

// File is a file that has been read through once.
type File struct {
	Layout string
	// Columns names the column, or the columns, that each field is read from.
	Columns map[string]string
	Rows    uint64
	// Hosts is the set of the short links' hosts, with "" for rows that have none.
	Hosts map[string]bool
	// Own is set for Waypost's JSON Lines, where no host means a default domain.
	Own bool
	// Pulled is set if those lines were read from another shortener.
	Pulled bool
	Notes  []string
	// Warnings say how the import may differ from what the file means. The user must see them before anything changes.
	Warnings []string

	file    *os.File
	book    *xlsx.Book // Nil for text.
	options Options
	choices []choice
	dates   dates
	// now is when the file was opened, so that all its rows agree on what has expired.
	now    time.Time
	survey *survey
	// misfits names the columns whose values showed that they are not what their names suggest.
	misfits map[string]bool
	// twins holds the hashes of the codes that the file has both with and without a slash at the end.
	twins   map[uint64]bool
	records func(visit func(record) error) error
}

func refuse(format string, args ...any) error { return problem.Invalid("body", format, args...) }

// Open finds the layout, and fails if the file cannot be read to its end without a guess.
// The caller must Close the result.
func Open(file *os.File, options Options) (*File, error) {
	if options.Pace == nil {
		options.Pace = func() error { return nil }
	}
	f := &File{file: file, options: options, now: time.Now(), dates: dates{zone: cmp.Or(options.Zone, time.UTC), order: options.DateOrder}}
	err := f.open()
	if err == nil {
		err = f.study()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close frees the temporary files that reading needs. It leaves the file itself open.
func (f *File) Close() {
	if f.book != nil {
		f.book.Close()
	}
}

func (f *File) open() (err error) {
	f.choices, err = parseColumns(f.options.Columns)
	if err != nil {
		return err
	}
	start := make([]byte, 8)
	n, _ := f.file.ReadAt(start, 0)
	start = start[:n]
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return f.openWorkbook()
	case bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return refuse("this is an old .xls file, or one with a password: save it as .xlsx or CSV")
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return refuse("this file is compressed with gzip: unpack it first")
	}
	return f.openText()
}

func (f *File) openText() error {
	text, err := f.decoding()
	if err != nil {
		return err
	}
	sample, err := io.ReadAll(io.LimitReader(text(), sniffBytes))
	beforeNUL, _, hasNUL := bytes.Cut(sample, []byte{0})
	preamble := jsonPreamble.Find(sample)
	switch trimmed := bytes.TrimSpace(sample); {
	case err != nil:
		return err
	case len(trimmed) == 0:
		return refuse("the file is empty")
	case hasNUL:
		return refuse("line %d has a NUL byte, so this is not text: import takes CSV, TSV, xlsx, JSON and JSON Lines", 1+bytes.Count(beforeNUL, []byte("\n")))
	case trimmed[0] == '<':
		return refuse("this is HTML or XML: import takes CSV, TSV, xlsx, JSON and JSON Lines")
	case startsJSON.Match(bytes.TrimSpace(sample[len(preamble):])):
		f.records = func(visit func(record) error) error { return f.jsonRecords(text(), len(preamble), visit) }
	default:
		separator := f.separatorOf(sample)
		f.records = func(visit func(record) error) error {
			return f.tableRecords(func() rows { return csvRows(text(), separator) }, visit)
		}
	}
	return nil
}

func (f *File) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// Each passes on the rows in their order, until visit fails.
func (f *File) Each(visit func(Row) error) error {
	return f.records(func(r record) error {
		row := Row{Line: r.line, Err: r.err, Weight: r.ownWeight}
		for _, c := range r.all {
			if c.field < ignored {
				row.Weight += parse.Weight([]byte(c.text))
			}
		}
		if r.own != nil {
			row.Link = *r.own
		} else if r.err == nil {
			row.Err = f.parseRow(&r, &row)
		}
		if err := f.options.Pace(); err != nil {
			return err
		}
		return visit(row)
	})
}

var errTooLong = errors.New("a row is longer than the limit of 4 MiB")

// bounded keeps one endless row from filling the memory.
type bounded struct {
	io.Reader
	sinceRow int
}

func (b *bounded) Read(into []byte) (int, error) {
	if b.sinceRow > maxRowBytes {
		return 0, errTooLong
	}
	n, err := b.Reader.Read(into)
	b.sinceRow += n
	return n, err
}
