// Bench measures a release build of Waypost on this machine and prints the
// figures beside their targets, as Markdown. It exits with 1 if one is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"waypost/internal/testing/rig"
)

type scenario struct {
	name, about string
	measure     func(context.Context, *session) ([]row, error)
}

var scenarios = []scenario{
	{"redirect", "one hot link under wrk, against a bare fasthttp handler", measureRedirects},
	{"alloc", "allocations on a cache hit", measureAllocations},
	{"ids", "the id generator's rate", measureIDs},
	{"startup", "time until ready, and until a click is in the stats", measureStartup},
	{"mixed", "cached and uncached redirects and creates at a fixed rate, on the real servers", measureMixed},
	{"rebuild", "rebuilding a link store, and NATS's heap, at two sizes", measureRebuild},
	{"analytics", "ingest, stats and lists, on ClickHouse and SQLite", measureAnalytics},
	{"regions", "three regions 40 ms apart: how fast changes spread, and a cut heals", measureRegions},
	{"nginx", "the CPU time of one hot link on kept, new and TLS connections, against nginx", measureNginx},
	{"zipf", "the CPU time of 100,000 links at a lone edge, against nginx", measureZipf},
	{"spike", "a cold link goes viral, against nginx", measureSpike},
	{"pause", "NATS is paused for a minute in a spike", measurePause},
	{"flood", "an edge's memory under unknown codes, and distinct agents", measureFloods},
	{"agents", "how right the verdicts on a corpus of user agents are, and whether a flood changes them", measureAgents},
	{"rules", "a link with five rules under wrk, against a plain one", measureRules},
	{"import", "importing a CSV file into the embedded default, at two sizes", measureImport},
	{"pull", "pulling links and visits from a Shlink, killed halfway, at two sizes", measurePull},
	{"dashboard", "each page's size and time, with 100,000 links", measureDashboard},
	{"neighbours", "a second owner's calls while the first overdoes it, and the gates' rates", measureNeighbours},
	{"erasure", "erasing an owner with 100,000 links: the time, the bytes written, and what is left", measureErasure},
	{"undo", "undoing 10,000 edits by one key among a million links", measureUndo},
	{"events", "webhooks: the delay, the rate, and 1,000 of which 100 hang", measureEvents},
	{"capacity", "bytes for each link and click, and each role's CPU time, on the real servers", measureCapacity},
	{"soak", "memory, goroutines and file descriptors through a long mixed load", measureSoak},
}

// session is what the scenarios share.
type session struct {
	runs     int
	duration time.Duration
	program  func() (*rig.Program, error) // builds on first use

	rate, links     int
	edits           int
	load, cut, soak time.Duration
	inputs, corpus  string
	// stopServers is set once the session has started servers of its own.
	stopServers func() error
}

func main() {
	s := &session{}
	flag.IntVar(&s.runs, "runs", 5, "runs of each measurement")
	flag.DurationVar(&s.duration, "duration", 5*time.Second, "length of a run under load, in whole seconds")
	flag.IntVar(&s.rate, "rate", 4000, "redirects a second in the mixed scenario")
	flag.DurationVar(&s.load, "load", 40*time.Second, "length of the mixed scenario's run, and of its warm-up")
	flag.DurationVar(&s.cut, "cut", time.Minute, "length of the regions scenario's cut, up to 4m")
	flag.DurationVar(&s.soak, "soak", 20*time.Minute, "length of the soak, from 1m to 1h")
	flag.IntVar(&s.links, "links", 1_000_000, "links in the rebuild, import and undo scenarios, and ten times those in pull")
	flag.IntVar(&s.edits, "edits", 10_000, "edits in the undo scenario")
	flag.StringVar(&s.inputs, "inputs", "", "parts of the neighbours scenario to run, with commas (all by default): "+strings.Join(neighbourParts(), ", "))
	flag.StringVar(&s.corpus, "corpus", "", "file of labelled user agents for the agents scenario, in JSON Lines")
	baseline := flag.Bool(baselineFlag, false, "serve the bare handler; the redirect scenario does this itself")
	flag.Usage = usage
	flag.Parse()

	var err error
	if *baseline {
		err = serveBaseline()
	} else {
		err = s.run(flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [FLAGS] [SCENARIO...]\n\nScenarios (all by default):")
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func choose(names []string) ([]scenario, error) {
	if len(names) == 0 {
		return scenarios, nil
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q: -help lists them, and flags go first", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func (s *session) run(names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if s.runs < 1 || s.duration < time.Second || s.duration%time.Second != 0 {
		return errors.New("-runs must be 1 or more, and -duration a whole number of seconds")
	}
	if s.rate < 100 || s.load < time.Second || s.links < 100 {
		return errors.New("-rate and -links must be 100 or more, and -load a second or more")
	}
	if s.cut < time.Second || s.cut > 4*time.Minute {
		return errors.New("-cut must be between 1s and 4m")
	}
	if s.soak < time.Minute || s.soak > time.Hour {
		return errors.New("-soak must be between 1m and 1h")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var built *rig.Program
	s.program = sync.OnceValues(func() (_ *rig.Program, err error) {
		built, err = rig.Build(rig.Release)
		return built, err
	})

	var rows []row
	var failures []error
	for _, scenario := range chosen {
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		progress("%s: %s", scenario.name, scenario.about)
		measured, err := scenario.measure(ctx, s)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", scenario.name, err))
		}
		rows = append(rows, measured...)
	}
	fmt.Print(table(rows))
	if slices.ContainsFunc(rows, row.missed) {
		failures = append(failures, errors.New("a target was missed"))
	}
	if s.stopServers != nil {
		failures = append(failures, s.stopServers())
	}
	if built != nil {
		failures = append(failures, built.Remove())
	}
	return errors.Join(failures...)
}

// progress goes to standard error, so that standard output is only the table.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
