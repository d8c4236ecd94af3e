package policy

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// lastLineAfter is how long a file must rest before a last line without a line break counts.
	// Cut short, https://a.example/page would block a whole site.
	lastLineAfter = 5 * time.Second
	// wholeAfter is how long a file must rest before it counts as whole, if nothing else shows that.
	wholeAfter = time.Minute
	// ageEvery makes removed entries go, after two such periods, from a file that never rests.
	ageEvery = 10 * time.Minute
)

// file follows a blocklist file. A version that may be half written adds its entries, but lifts no block.
type file struct {
	path    string
	logger  *slog.Logger
	inForce atomic.Pointer[[]*blocklist]

	// The rest belongs to the goroutine that polls.

	// tried is the stamp that was last read, and seen the one that polls have found since seenAt.
	tried, seen stamp
	seenAt      time.Time
	// failed is set while the file cannot be used, and current is from before that.
	failed  bool
	current *version
	// wholeEnd is the last entry of the latest version that counted as whole.
	wholeEnd uint64
	// recent and older hold the entries of earlier versions until one is whole. recent began at recentAt.
	recent, older *blocklist
	recentAt      time.Time
}

// stamp tells versions of a file apart.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// openFile takes the file as it is, since there is no earlier version to compare it with.
func openFile(path string, logger *slog.Logger) (*file, error) {
	f := &file{path: path, logger: logger, seen: stampOf(path)}
	read, err := f.read(false)
	if err != nil {
		return nil, fmt.Errorf("--blocklist %s: %w", path, err)
	}
	f.take(read)
	f.settle()
	return f, nil
}

func (f *file) covers(to place) bool {
	return slices.ContainsFunc(*f.inForce.Load(), func(list *blocklist) bool { return list != nil && list.covers(to) })
}

// poll looks at the file, and reports whether the entries in force may have changed.
// It reads a changed file once two polls in a row find it the same.
func (f *file) poll(now time.Time) bool {
	if found := stampOf(f.path); found != f.seen {
		f.seen, f.seenAt = found, now
		return false
	}
	rested := now.Sub(f.seenAt)
	switch {
	case f.seen != f.tried:
		return f.reload(now, true)
	case f.failed:
		return false
	case f.current.cut && rested >= lastLineAfter:
		return f.reload(now, false)
	case f.recent != nil && rested >= wholeAfter:
		f.settle()
		f.logger.Info("a blocklist has rested, so entries that it no longer has are lifted", "file", f.path)
		return true
	}
	return false
}

func (f *file) reload(now time.Time, wholeLines bool) bool {
	read, err := f.read(wholeLines)
	switch {
	case stampOf(f.path) != f.seen:
		f.tried, f.failed = stamp{size: -1}, true // It changed while it was read, so read it again.
		return false
	case err == nil && read.lastLine == "":
		err = fmt.Errorf("it is empty. To lift all of its blocks, give it the one line %q", endMark)
	}
	f.failed = err != nil
	if f.failed {
		f.logger.Error("the blocklist stays as it was", "file", f.path, "error", err)
		return false
	}
	before := f.current.list
	f.take(read)
	endsAsBefore := read.entries > 0 && !read.cut && read.lastEntry == f.wholeEnd
	if endsAsBefore || read.lastLine == endMark {
		f.settle()
	} else {
		f.hold(before, now)
	}
	return true
}

func (f *file) read(wholeLines bool) (*version, error) {
	f.tried = f.seen
	source, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	return readVersion(source, wholeLines)
}

func (f *file) take(read *version) {
	f.current = read
	counts := []any{"file", f.path, "entries", read.entries, "skipped", read.skipped}
	if read.skipped > 0 {
		f.logger.Warn("read a blocklist, and skipped lines", append(counts, "first_skipped", read.firstSkipped)...)
		return
	}
	f.logger.Info("read a blocklist", counts...)
}

// settle puts the current version in force by itself.
func (f *file) settle() {
	f.recent, f.older, f.wholeEnd = nil, nil, f.current.lastEntry
	f.inForce.Store(&[]*blocklist{f.current.list})
}

// hold puts the current version in force beside the one before it.
func (f *file) hold(before *blocklist, now time.Time) {
	if f.recent == nil || now.Sub(f.recentAt) >= ageEvery {
		f.recent, f.older, f.recentAt = nil, f.recent, now
	}
	f.recent = union(f.recent, before)
	f.inForce.Store(&[]*blocklist{f.current.list, f.recent, f.older})
	f.logger.Info("a blocklist may be half written, so its earlier entries stay until it has rested", "file", f.path, "rest", wholeAfter)
}
