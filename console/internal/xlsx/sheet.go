package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

const maxRowBytes = 4 << 20

// Rows passes on each row that the sheet stores, with its number. Cells have their raw values, end with
// the last one that is not empty, and are valid until visit returns. An error of visit is returned as it is.
func (b *Book) Rows(sheet Sheet, visit func(number int, cells []string) error) error {
	var cells []string
	number := 0
	return b.scan(sheet.part, func(s *scanner, element xml.StartElement) (err error) {
		if element.Name.Local != "row" {
			return nil
		}
		stated, _ := strconv.Atoi(attribute(element, "r"))
		number = max(number+1, stated)
		if stated > excelize.TotalRows {
			return fmt.Errorf("row %d is past the limit of %d rows", stated, excelize.TotalRows)
		}
		clear(cells)
		cells, err = b.readRow(s, cells[:0])
		if err != nil {
			return fmt.Errorf("row %d: %w", number, err)
		}
		return visit(number, cells)
	})
}

// readRow fills cells, whose spare capacity must be empty strings.
func (b *Book) readRow(s *scanner, cells []string) ([]string, error) {
	column, size := 0, 0
	err := s.inside(func(element xml.StartElement) (err error) {
		if element.Name.Local != "c" {
			return nil
		}
		column++
		if name := attribute(element, "r"); name != "" {
			column, _, err = excelize.CellNameToCoordinates(name)
		}
		if err != nil || column < 1 || column > excelize.MaxColumns {
			return fmt.Errorf("a cell is outside the limit of %d columns and %d rows", excelize.MaxColumns, excelize.TotalRows)
		}
		value, err := b.readCell(s, attribute(element, "t"))
		if err != nil || value == "" {
			return err
		}
		size += len(value)
		if size > maxRowBytes {
			return errors.New("it is longer than the limit of 4 MiB")
		}
		if column > len(cells) {
			cells = slices.Grow(cells, column-len(cells))[:column]
		}
		cells[column-1] = value
		return nil
	})
	return cells, err
}

func (b *Book) readCell(s *scanner, kind string) (value string, err error) {
	err = s.inside(func(element xml.StartElement) (err error) {
		switch {
		case element.Name.Local == "v" && value == "":
			var text []byte
			text, err = s.appendText(nil)
			value = string(text)
		case element.Name.Local == "is" && kind == "inlineStr":
			value, err = s.richText()
		}
		return err
	})
	if err != nil || kind != "s" {
		return value, err
	}
	if err := b.pace(); err != nil { // A few bytes can refer to a long string.
		return "", err
	}
	return b.strings.at(value)
}

// Hyperlinks are the targets of one column's cells.
type Hyperlinks []hyperlink

type hyperlink struct {
	firstRow, lastRow int
	target            string
}

// Hyperlinks reads those of a column, which counts from 1.
func (b *Book) Hyperlinks(sheet Sheet, column int) (Hyperlinks, error) {
	related, err := b.relationships(sheet.part)
	if err != nil {
		return nil, err
	}
	var links Hyperlinks
	size := 0
	err = b.elements(sheet.part, func(element xml.StartElement) error {
		if element.Name.Local != "hyperlink" {
			return nil
		}
		first, last, isRange := strings.Cut(attribute(element, "ref"), ":")
		if !isRange {
			last = first
		}
		left, top, _ := excelize.CellNameToCoordinates(first) // A bad name is in no column.
		right, bottom, _ := excelize.CellNameToCoordinates(last)
		if column < left || column > right {
			return nil
		}
		link := hyperlink{firstRow: top, lastRow: bottom, target: attribute(element, "location")}
		size += 64 + len(link.target)
		if size > maxListed {
			return errors.New("its hyperlinks are larger than the limit of 8 MiB")
		}
		if id := attribute(element, "id"); id != "" {
			link.target = related.targets[id]
		}
		links = append(links, link)
		return nil
	})
	return links, err
}

// At is the target of a row's cell, or "".
func (h Hyperlinks) At(row int) string {
	for _, link := range h {
		if link.firstRow <= row && row <= link.lastRow {
			return link.target
		}
	}
	return ""
}
