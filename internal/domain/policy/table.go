package policy

import (
	"bufio"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
)

// headerRow matches the names of a CSV's columns, and captures them and the separator. URLhaus has them in a comment.
var headerRow = regexp.MustCompile(`^(?:# ?)?("?\w[\w -]*"?([,;\t])[\w ",;\t-]*)$`)

// table is the layout of a CSV that has a column named url.
type table struct {
	separator    rune
	columns, url int
	// buffer is kept so that each row's csv.Reader need not make one.
	buffer *bufio.Reader
}

// tableOf returns the layout that a header announces, or nil for any other line.
func tableOf(line string) *table {
	if !strings.Contains(line, "url") && !strings.Contains(line, "URL") && !strings.Contains(line, "Url") {
		return nil
	}
	match := headerRow.FindStringSubmatch(line)
	if match == nil || line[0] == '#' && strings.Contains(match[1], " ") { // With spaces, a comment is prose.
		return nil
	}
	t := &table{separator: rune(match[2][0]), buffer: bufio.NewReader(nil)}
	names := t.cells(match[1])
	t.columns = len(names)
	t.url = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "url") })
	if t.url < 0 {
		return nil
	}
	return t
}

// urlIn returns a row's URL, or "" if the line is no row of the table.
func (t *table) urlIn(line string) string {
	cells := t.cells(line)
	continues := strings.Count(line, `"`)%2 == 1 // A quoted cell has a line break in it.
	if len(cells) <= t.url || len(cells) < t.columns && !continues {
		return ""
	}
	return strings.TrimSpace(cells[t.url])
}

// cells returns nil for a line that is not valid CSV.
func (t *table) cells(line string) []string {
	t.buffer.Reset(strings.NewReader(line))
	row := csv.NewReader(t.buffer)
	row.Comma = t.separator
	row.LazyQuotes = true
	row.TrimLeadingSpace = t.separator != '\t'
	cells, err := row.Read()
	if err != nil {
		return nil
	}
	return cells
}
