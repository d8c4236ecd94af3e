// Package xlsx reads the cells of a workbook in bounded memory. Spreadsheet libraries hold whole parts,
// cells and string tables, and a few kilobytes of a zip file can make those gigabytes large.
package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

const (
	maxUnpacked = 2 << 30
	// maxDirectory bounds the archive's list of parts, which archive/zip holds in memory.
	maxDirectory = 1 << 20
	// maxListed bounds the memory of a list of sheets, relationships or hyperlinks.
	maxListed = 8 << 20
	maxSheets = 1000
)

// ErrNoWorkbook means that the archive holds something else.
var ErrNoWorkbook = errors.New("this archive is no .xlsx workbook")

// Sheet is one of a workbook's tables.
type Sheet struct{ Name, part string }

// Book is an open workbook. It is not safe for concurrent use.
type Book struct {
	Sheets []Sheet
	// From1904 says from which year its dates count.
	From1904 bool
	// Unpacked is the size of all its parts.
	Unpacked uint64

	parts   map[string]*zip.File // By name in lower case.
	pace    func() error
	strings stringTable
}

// Open reads what all sheets share. pace is called often while reading, and its error ends that.
// The caller must Close the book.
func Open(file io.ReaderAt, size int64, pace func() error) (*Book, error) {
	source := &directoryReader{ReaderAt: file}
	archive, err := zip.NewReader(source, size)
	if err != nil {
		return nil, err
	}
	source.listed = true
	b := &Book{parts: map[string]*zip.File{}, pace: pace}
	for _, part := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		b.Unpacked += min(part.UncompressedSize64, maxUnpacked+1) // archive/zip holds a part to its stated size.
	}
	if b.Unpacked > maxUnpacked {
		return nil, errors.New("unpacked, it is larger than the limit of 2 GiB")
	}
	if err := b.readWorkbook(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close frees the book's temporary files.
func (b *Book) Close() { b.strings.discard() }

// directoryReader limits what is read until the archive's parts are listed.
type directoryReader struct {
	io.ReaderAt
	read   int
	listed bool
}

func (d *directoryReader) ReadAt(into []byte, offset int64) (int, error) {
	d.read += len(into)
	if !d.listed && d.read > maxDirectory {
		return 0, errors.New("its list of parts is longer than the limit of 1 MiB")
	}
	return d.ReaderAt.ReadAt(into, offset)
}

func (b *Book) readWorkbook() error {
	roots, err := b.relationships("")
	if err != nil {
		return err
	}
	workbook := roots.partOfType("officeDocument", "xl/workbook.xml")
	related, err := b.relationships(workbook)
	if err != nil {
		return err
	}
	err = b.elements(workbook, func(element xml.StartElement) error {
		switch element.Name.Local {
		case "workbookPr":
			flag := attribute(element, "date1904")
			b.From1904 = flag == "1" || flag == "true"
		case "sheet":
			name := attribute(element, "name")
			if len(b.Sheets) == maxSheets || len(name) > 1024 {
				return fmt.Errorf("it is over the limit of %d sheets, with names of up to 1 KiB", maxSheets)
			}
			b.Sheets = append(b.Sheets, Sheet{Name: name, part: related.part(attribute(element, "id"))})
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(b.Sheets) == 0 {
		return ErrNoWorkbook
	}
	return b.readStrings(related.partOfType("sharedStrings", "xl/sharedStrings.xml"))
}

// relationships are the parts and URLs that one part refers to.
type relationships struct {
	folder  string
	targets map[string]string // By id.
	ids     map[string]string // By the last word of their type.
}

func (b *Book) relationships(part string) (relationships, error) {
	folder, name := path.Split(part)
	found := relationships{folder: folder, targets: map[string]string{}, ids: map[string]string{}}
	size := 0
	err := b.elements(folder+"_rels/"+name+".rels", func(element xml.StartElement) error {
		id, kind, target := attribute(element, "Id"), attribute(element, "Type"), attribute(element, "Target")
		size += 64 + len(id) + len(kind) + len(target)
		if size > 2*maxListed {
			return errors.New("its relationships are larger than the limit of 16 MiB")
		}
		found.targets[id] = target
		found.ids[path.Base(kind)] = id
		return nil
	})
	return found, err
}

// part is the name of the part with an id, or "" if the name is too long to be one.
func (r relationships) part(id string) string {
	target := strings.ReplaceAll(r.targets[id], `\`, "/")
	if len(r.folder)+len(target) > 1024 {
		return ""
	}
	if absolute, isAbsolute := strings.CutPrefix(target, "/"); isAbsolute {
		return absolute
	}
	return path.Join(r.folder, target)
}

func (r relationships) partOfType(kind, usual string) string {
	if id, listed := r.ids[kind]; listed {
		return r.part(id)
	}
	return usual
}
