package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// printer writes all of the CLI's output. It replaces control characters in its arguments, so that
// a link's text cannot steer the terminal. It keeps the first write error.
type printer struct {
	w   io.Writer
	err error
}

func (p *printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, text)
	}
}

func (p *printer) linef(format string, args ...any) {
	p.write(clean(fmt.Sprintf(format, args...)) + "\n")
}

// table aligns rows in columns.
func (p *printer) table(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = clean(cell)
		}
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\n") // a Builder cannot fail
	}
	_ = columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.write(strings.TrimRight(line, " \n") + "\n")
	}
}

func (p *printer) json(value any)     { p.encode(value, "  ") }
func (p *printer) jsonLine(value any) { p.encode(value, "") }

// encode also escapes the controls that encoding/json leaves as they are.
func (p *printer) encode(value any, indent string) {
	if p.err != nil {
		return
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	p.err = encoder.Encode(value)
	if p.err != nil {
		return
	}
	var escaped strings.Builder
	for _, r := range encoded.String() {
		if r != '\n' && steersTerminal(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	p.write(escaped.String())
}

// harmless passes a download on to a terminal without its control characters.
type harmless struct{ *printer }

func (h harmless) Write(data []byte) (int, error) {
	lines := strings.Split(string(data), "\n")
	for i, line := range lines {
		lines[i] = clean(line)
	}
	h.write(strings.Join(lines, "\n"))
	return len(data), h.err
}

// steersTerminal reports whether r can move the cursor, begin an escape
// sequence or reorder the text around it.
func steersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if steersTerminal(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// count groups digits in threes.
func count(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }
