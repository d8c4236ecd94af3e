package policy

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxEntries   = 10_000_000
	maxLineBytes = 1 << 20
	// endMark, as a file's last line, says that the file is whole.
	endMark = "# end"

	formats = "Lists of hosts, ranges or URLs, hosts files, CSV with a url column, and Adblock, dnsmasq, Unbound and RPZ rules are read; " +
		"archives, JSON and other formats are not"
)

// version is what a file held when it was read.
type version struct {
	list                  *blocklist
	entries               int
	lastEntry             uint64
	skipped, firstSkipped int
	// lastLine is the last that is not blank.
	lastLine string
	// cut is set if a last line without a line break was left out.
	cut bool
}

// readVersion reads a list. With wholeLines, it leaves out a last line that may still be growing.
func readVersion(source io.Reader, wholeLines bool) (*version, error) {
	var (
		read                             version
		parsed                           parser
		unreadableLines, firstUnreadable int
	)
	lines := bufio.NewScanner(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(scanLines)
	for number := 1; lines.Scan(); number++ {
		text := lines.Text()
		line := strings.TrimRight(text, "\r\n")
		if strings.TrimSpace(line) == "" {
			continue
		}
		read.lastLine = strings.TrimSpace(line)
		if wholeLines && line == text && read.lastLine != endMark {
			read.cut = true
			break
		}
		result := parsed.addLine(line)
		if result != understood {
			read.skipped++
			read.firstSkipped = cmp.Or(read.firstSkipped, number)
		}
		if result == unreadable {
			unreadableLines++
			firstUnreadable = cmp.Or(firstUnreadable, number)
		}
		if parsed.entries > maxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d entries", maxEntries)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("it has a line of over %d bytes. %s", maxLineBytes, formats)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	// A file that is mostly unreadable is not a blocklist. It may be the error page of a failed download.
	if unreadableLines > parsed.entries {
		return nil, fmt.Errorf("most of its lines, from line %d on, cannot be read. %s", firstUnreadable, formats)
	}
	read.list, read.entries, read.lastEntry = parsed.build(), parsed.entries, parsed.last
	return &read, nil
}

// scanLines is a bufio.SplitFunc that ends a line at LF, CRLF or CR, and keeps that ending.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end >= 0 && bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end+2], nil
	case end >= 0 && (data[end] == '\n' || end+1 < len(data)):
		return end + 1, data[:end+1], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}
