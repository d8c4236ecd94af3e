package xlsx

import (
	"bufio"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"strconv"
	"strings"

	"waypost/console/internal/scratch"
)

const (
	maxStringBytes = 1 << 30
	offsetBytes    = 4
)

// stringTable keeps the strings that cells share on disk. String i lies between offsets i and i+1.
type stringTable struct {
	texts, offsets *scratch.File
	count          int
}

func (b *Book) readStrings(part string) (err error) {
	table := &b.strings
	table.texts, err = scratch.New()
	if err != nil {
		return err
	}
	table.offsets, err = scratch.New()
	if err != nil {
		return err
	}
	// Flush repeats the errors of their writes.
	texts, offsets := bufio.NewWriter(table.texts), bufio.NewWriter(table.offsets)
	_, _ = offsets.Write(make([]byte, offsetBytes))
	end := 0
	err = b.scan(part, func(s *scanner, element xml.StartElement) error {
		if element.Name.Local != "si" {
			return nil
		}
		text, err := s.richText()
		end += len(text)
		table.count++
		if end+table.count*offsetBytes > maxStringBytes {
			return errors.New("its text is larger than the limit of 1 GiB")
		}
		_, _ = texts.WriteString(text)
		_, _ = offsets.Write(binary.LittleEndian.AppendUint32(offsets.AvailableBuffer(), uint32(end)))
		return err
	})
	return errors.Join(err, texts.Flush(), offsets.Flush())
}

// at is the string that a cell's value refers to, or "" if there is none.
func (t *stringTable) at(value string) (string, error) {
	index, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || index < 0 || index >= t.count {
		return "", nil //nolint:nilerr // Spreadsheets show such a cell as empty.
	}
	var bounds [2 * offsetBytes]byte
	if _, err := t.offsets.ReadAt(bounds[:], int64(index)*offsetBytes); err != nil {
		return "", err
	}
	start, end := binary.LittleEndian.Uint32(bounds[:]), binary.LittleEndian.Uint32(bounds[offsetBytes:])
	text := make([]byte, end-start)
	_, err = t.texts.ReadAt(text, int64(start))
	return string(text), err
}

func (t *stringTable) discard() {
	t.texts.Discard()
	t.offsets.Discard()
}
