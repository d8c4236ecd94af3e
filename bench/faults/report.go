package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"waypost/bench/faults/check"
)

const (
	historyFile = "history.json"
	// shown is how many violations of one guarantee are printed.
	shown = 5
)

// judge prints each guarantee's verdict.
func judge(out io.Writer, h *check.History) (err error) {
	for _, guarantee := range check.Guarantees {
		violations := guarantee.Check(h)
		if len(violations) == 0 {
			fmt.Fprintln(out, "ok    ", guarantee.Name)
			continue
		}
		fmt.Fprintf(out, "FAILED %s, %d times:\n%v\n", guarantee.Name, len(violations), errors.Join(violations[:min(shown, len(violations))]...))
		err = errors.New("a guarantee was broken")
	}
	return err
}

func summarize(out io.Writer, h *check.History) {
	var acknowledged, refused, unknown int
	visits := map[int]int{}
	for _, op := range h.Ops {
		switch {
		case op.Kind == check.Visit:
			visits[op.Status]++
		case op.Acknowledged():
			acknowledged++
		case op.Status == check.Unknown:
			unknown++
		default:
			refused++
		}
	}
	var atRisk, counted, missing uint64
	for code, tally := range h.Tallies() {
		clicks := h.Final[h.AliasHome][code].Clicks
		atRisk += tally.AtRisk
		counted += clicks
		missing += tally.Answered - min(clicks, tally.Answered)
	}
	fmt.Fprintf(out, "Commands: %d acknowledged, %d refused, %d unknown, on %d links\n", acknowledged, refused, unknown, len(h.Final[h.AliasHome]))
	fmt.Fprintf(out, "Visits: %d redirected, %d gone, %d not found, %d unavailable, %d unknown\n", visits[http.StatusFound],
		visits[http.StatusGone], visits[http.StatusNotFound], visits[http.StatusServiceUnavailable], visits[check.Unknown])
	fmt.Fprintf(out, "Clicks: %d counted, %d lost, of %d at risk in %d kills of an edge\n", counted, missing, atRisk, len(h.Unflushed))
}

// tabulate prints the times to recover. A fault has a row for the steps in which it was alone.
func tabulate(out io.Writer, outcomes []outcome) {
	fmt.Fprintln(out, "\n| Fault | Steps | Serving, best and worst | Counting, best and worst |\n|---|--:|--:|--:|")
	row := func(name string, belongs func(step) bool) {
		var serving, counting []time.Duration
		for _, o := range outcomes {
			if belongs(o.step) {
				serving = append(serving, o.serving)
				counting = append(counting, o.counting)
			}
		}
		if len(serving) > 0 {
			fmt.Fprintf(out, "| %s | %d | %s | %s |\n", name, len(serving), spread(serving), spread(counting))
		}
	}
	for _, f := range faults {
		row(f.String(), func(s step) bool { return slices.Equal(s.faults, []fault{f}) })
	}
	row("several at once", func(s step) bool { return len(s.faults) > 1 })
	fmt.Fprintln(out)
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	if times[0] == 0 {
		return "not timed"
	}
	return fmt.Sprintf("%.1f s, %.1f s", times[0].Seconds(), times[len(times)-1].Seconds())
}

// keep saves the history with its seed, what the run printed, and every process's log.
func (r *run) keep(parent string, printed []byte) (dir string, err error) {
	dir, err = os.MkdirTemp(parent, fmt.Sprintf("waypost-faults-%d-", r.history.Seed))
	if err != nil {
		return "", err
	}
	history, err := json.Marshal(r.history)
	return dir, errors.Join(err, r.saveLogs(dir),
		os.WriteFile(filepath.Join(dir, historyFile), history, 0o600), os.WriteFile(filepath.Join(dir, "run.txt"), printed, 0o600))
}

// rejudge checks a history that was kept.
func rejudge(out io.Writer, dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, historyFile))
	if err != nil {
		return err
	}
	var h check.History
	if err := json.Unmarshal(data, &h); err != nil {
		return fmt.Errorf("read %s: %w", historyFile, err)
	}
	summarize(out, &h)
	return judge(out, &h)
}
