package policy

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const threeEntries = "# header\na.example\n192.0.2.0/24\nhttps://c.example/page\n"

// watched is a list that is polled by a clock of the test's own.
type watched struct {
	*Policy
	t   *testing.T
	now time.Time
}

func watch(t *testing.T, content string) *watched {
	p, err := withList(t, Config{}, content)
	if err != nil {
		t.Fatal(err)
	}
	return &watched{Policy: p, t: t, now: time.Now()}
}

// write replaces the file's content, and waits until it has been read.
func (w *watched) write(content string) {
	path := w.files[0].path
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
	if err := os.Chtimes(path, w.now, w.now); err != nil {
		w.t.Fatal(err)
	}
	w.wait(2 * pollEvery)
}

// wait reports whether any poll announced a change.
func (w *watched) wait(d time.Duration) (changed bool) {
	for range d / pollEvery {
		w.now = w.now.Add(pollEvery)
		changed = w.files[0].poll(w.now) || changed
	}
	return changed
}

func TestAFileThatIsCutAnywhereLiftsNothing(t *testing.T) {
	w := watch(t, threeEntries)
	for length := range len(threeEntries) + 1 {
		w.write(threeEntries[:length])
		expect(t, w.Policy, "a.example 192.0.2.200 c.example/page", "c.example 192.0.3.1")
	}
}

func TestAFailedDownloadLiftsNothingHoweverLongItStays(t *testing.T) {
	w := watch(t, threeEntries)
	w.write("a.example\n")
	for _, content := range []string{"", "\uFEFF\r\n", "<h1>Too many requests</h1>\n", "Forbidden", "\x00\x00\x00"} {
		w.write(content)
		w.wait(2 * wholeAfter)
		expect(t, w.Policy, "a.example c.example/page", "")
	}
	if err := os.Remove(w.files[0].path); err != nil {
		t.Fatal(err)
	}
	w.wait(2 * wholeAfter)
	expect(t, w.Policy, "a.example c.example/page", "")
	w.write("d.example\n")
	expect(t, w.Policy, "d.example", "")
}

func TestEntriesAreAddedAtOnceAndLiftedWhenTheFileHasRested(t *testing.T) {
	w := watch(t, threeEntries)
	w.write("d.example\n")
	w.wait(wholeAfter / 2)
	w.write("e.example\nf.example")
	expect(t, w.Policy, "e.example", "f.example")
	w.wait(wholeAfter - time.Second)
	expect(t, w.Policy, "a.example 192.0.2.1 d.example e.example f.example", "")
	if !w.wait(time.Second) {
		t.Error("the lifting was not announced")
	}
	expect(t, w.Policy, "e.example f.example", "a.example 192.0.2.1 d.example")
	if w.wait(2 * wholeAfter) {
		t.Error("a change was announced without one")
	}
}

func TestAFileThatIsPlainlyWholeLiftsAtOnce(t *testing.T) {
	w := watch(t, threeEntries)
	w.write("192.0.2.0/24\nhttps://c.example/page\n")
	expect(t, w.Policy, "192.0.2.1 c.example/page", "a.example")
	w.write("192.0.2.0/24\n# end\n")
	expect(t, w.Policy, "192.0.2.1", "c.example/page")
	w.write("# end")
	expect(t, w.Policy, "", "192.0.2.1")
}

func TestAFileThatNeverRestsStillLifts(t *testing.T) {
	w := watch(t, threeEntries)
	for i := range 2*ageEvery/(wholeAfter/2) + 1 {
		w.write(fmt.Sprintf("n%d.example\n", i))
		if i > 0 {
			expect(t, w.Policy, fmt.Sprintf("n%d.example", i-1), "")
		}
		w.wait(wholeAfter / 2)
	}
	expect(t, w.Policy, "", "a.example")
}
