// Package progress shows the steps of a long command: a bar on a terminal, and otherwise a line
// now and then, which suits a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const lineEvery = 10 * time.Second

// Steps follows one step at a time. It is safe for concurrent use.
type Steps struct {
	out      io.Writer
	terminal bool

	mu             sync.Mutex
	what           string
	done, total    uint64
	began, printed time.Time
	bar            *progressbar.ProgressBar
}

// New returns Steps that write to out.
func New(out io.Writer) *Steps {
	file, isFile := out.(*os.File)
	return &Steps{out: out, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Update reports the progress of the step named what. A new name ends the previous step.
func (s *Steps) Update(what string, done, total uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if what != s.what {
		s.end()
		s.what = what
		s.began = time.Now()
		s.printed = s.began
	}
	s.done = done
	s.total = max(done, total)
	switch {
	case s.terminal && s.total > 0:
		if s.bar == nil {
			s.bar = progressbar.NewOptions64(int64(s.total), progressbar.OptionSetWriter(s.out), progressbar.OptionSetDescription(what),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		s.bar.ChangeMax64(int64(s.total))
		_ = s.bar.Set64(int64(done)) // A broken terminal is no reason to stop.
	case time.Since(s.printed) >= lineEvery:
		s.printLine()
	}
}

// Clear takes the bar off the screen until the next Update, to make room for a line.
func (s *Steps) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear()
	}
}

// End finishes the current step, and prints its summary.
func (s *Steps) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
}

func (s *Steps) end() {
	if s.bar != nil {
		_ = s.bar.Clear()
	}
	if s.what != "" {
		s.printLine()
	}
	s.what = ""
	s.bar = nil
}

func (s *Steps) printLine() {
	s.printed = time.Now()
	_, _ = fmt.Fprintf(s.out, "%s: %s of %s in %.1f s\n",
		s.what, humanize.Comma(int64(s.done)), humanize.Comma(int64(s.total)), time.Since(s.began).Seconds())
}
