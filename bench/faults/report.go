package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"waypost/bench/faults/check"
	"waypost/internal/logs/eventlog"
)

const (
	historyFile = "history.json"
	// shown is how many violations of one guarantee are printed.
	shown = 5
)

// judge prints each guarantee's verdict.
func judge(out io.Writer, h *check.History) (err error) {
	for _, guarantee := range h.Guarantees() {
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
	for _, follower := range slices.Sorted(maps.Keys(h.Followers)) {
		ids := map[string]bool{}
		for _, notice := range h.Followers[follower] {
			ids[notice.ID] = true
		}
		fmt.Fprintf(out, "Events: %s got %d, and %d repeats\n", follower, len(ids), len(h.Followers[follower])-len(ids))
	}
	fmt.Fprintf(out, "Receivers failed %d requests\n", h.Refused)
}

// tabulate prints the times to recover. A kind of fault has a row for the steps in which it was alone.
func (r *run) tabulate(p profile) {
	first, second := "Serving", "Counting"
	times := func(o outcome) (time.Duration, time.Duration) { return o.serving, o.counting }
	if p.clusters {
		first, second = "Changes back", "Stats back"
		times = outcome.back
	}
	fmt.Fprintf(r.out, "\n| Fault | Steps | %s, best and worst | %s, best and worst |\n|---|--:|--:|--:|\n", first, second)
	row := func(name string, belongs func(step) bool) {
		var firsts, seconds []time.Duration
		for _, o := range r.outcomes {
			if belongs(o.step) {
				a, b := times(o)
				firsts = append(firsts, a)
				seconds = append(seconds, b)
			}
		}
		if len(firsts) > 0 {
			fmt.Fprintf(r.out, "| %s | %d | %s | %s |\n", name, len(firsts), spread(firsts), spread(seconds))
		}
	}
	var kinds []fault
	for _, f := range p.faults {
		kinds = append(kinds, f.kind())
	}
	for _, kind := range slices.Compact(kinds) {
		row(kind.String(), func(s step) bool { return len(s.faults) == 1 && s.faults[0].kind() == kind })
	}
	row("several at once", func(s step) bool { return len(s.faults) > 1 })
	fmt.Fprintln(r.out)
}

// conclude prints the verdict, with the faults that were injected and those that were not.
func (r *run) conclude(err error, leftOut []fault) {
	verdict := "PASSED"
	if err != nil {
		verdict = "FAILED"
	}
	injected, byAction, leadersHit := 0, map[action]int{}, map[eventlog.Log]int{}
	for _, o := range r.outcomes {
		for _, f := range o.faults {
			injected++
			byAction[f.action]++
		}
		for _, log := range o.led {
			leadersHit[log]++
		}
	}
	fmt.Fprintf(r.out, "%s with seed %d: %d faults in %d steps, in %v\n", verdict, r.history.Seed, injected, len(r.outcomes), r.now().Round(time.Second))
	for _, a := range slices.Sorted(maps.Keys(byAction)) {
		fmt.Fprintf(r.out, "%6d %s\n", byAction[a], strings.TrimSuffix(string(a), " of"))
	}
	if len(r.history.Losses) > 0 {
		for _, log := range logs {
			fmt.Fprintf(r.out, "The leader of %s was lost %d times\n", log, leadersHit[log])
		}
	}
	if len(leftOut) > 0 {
		fmt.Fprintf(r.out, "NOT TRIED: %q\n", leftOut)
	}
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
