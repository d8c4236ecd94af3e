package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"waypost/internal/app/client"
	"waypost/internal/app/pull"
	"waypost/internal/base/flagsource"
	"waypost/internal/base/progress"
	"waypost/internal/domain/api"
)

// pullFlags are those of `import --from`.
type pullFlags struct {
	from, key, edge   *string
	noVisits, noCheck *bool
}

func addPullFlags(flags *pflag.FlagSet) pullFlags {
	// A file of settings that names a range's start for another command must not turn an import into a pull.
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	from := own.String("from", "", "shlink or yourls: read a running server, whose address takes the place of FILE")
	flagsource.CommandLineOnly(own)
	flags.AddFlagSet(own)
	return pullFlags{
		key:      flags.String("from-key", "", "that shortener's API key or signature; WAYPOST_FROM_KEY keeps it out of the process list"),
		edge:     flags.String("edge", "", "with --from: where the check reaches Waypost's redirects (default: each link's domain)"),
		noVisits: flags.Bool("no-visits", false, "with --from shlink: bring only each link's total"),
		noCheck:  flags.Bool("no-check", false, "with --from: do not ask both shorteners for every code afterwards"),
		from:     from,
	}
}

// pullRun is one run of `import --from`.
type pullRun struct {
	*invocation
	pullFlags
	importFlags
	steps    *progress.Steps
	printing sync.Mutex
	// faults are what makes the command exit with 1.
	faults []string
}

func runPull(ctx context.Context, in *invocation, own pullFlags, shared importFlags, options []client.Option) error {
	r := &pullRun{invocation: in, pullFlags: own, importFlags: shared, steps: progress.New(in.notes.w)}
	defer r.steps.End()
	zoneName := in.flags.Lookup("tz").Value.String()
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return fmt.Errorf("--tz %q is no IANA time zone, such as Europe/Berlin", zoneName)
	}
	key := strings.TrimSpace(*r.key)
	if key == "" {
		return errors.New("--from needs that shortener's API key or signature: set WAYPOST_FROM_KEY or pass --from-key")
	}
	p, err := pull.New(ctx, pull.Config{
		Product: *r.from, Address: in.args[0], Key: key, Zone: zone, NoVisits: *r.noVisits, Waypost: in.api,
		Progress: r.steps.Update, Report: r.printFinding,
	})
	if err != nil {
		return err
	}
	defer p.Close()
	if err := r.run(ctx, p, options); err != nil {
		return err
	}
	if len(r.faults) > 0 {
		return errors.New(strings.Join(r.faults, "; "))
	}
	return in.out.err
}

func (r *pullRun) run(ctx context.Context, p *pull.Pull, options []client.Option) error {
	listing, err := p.List(ctx)
	if err != nil {
		return err
	}
	if listing.Links == 0 {
		return errors.New("that shortener shows no links to this key")
	}
	if !listing.Whole {
		r.faults = append(r.faults, "that shortener's list kept changing, so links may be missing: run the pull again")
	}
	if listing.LostRules > 0 && !*r.accept {
		refusal := fmt.Sprintf("links with rules that cannot be kept: %s. --accept-warnings imports them without those rules", count(listing.LostRules))
		if !*r.dryRun {
			return errors.New("nothing was imported; " + refusal)
		}
		r.faults = append(r.faults, refusal)
	}
	if err := r.importLinks(ctx, p, options); err != nil || *r.dryRun {
		return err
	}
	if err := r.importVisits(ctx, p); err != nil || *r.noCheck {
		return err
	}
	return r.check(ctx, p)
}

func (r *pullRun) printFinding(finding pull.Finding) {
	r.printing.Lock()
	defer r.printing.Unlock()
	r.steps.Clear()
	r.print("finding", finding, "%s: %s", finding.Link, finding.Detail)
}

// print writes a line of text, or with --json a value under a name.
func (r *pullRun) print(name string, value any, format string, args ...any) {
	if r.wantJSON {
		r.out.jsonLine(map[string]any{name: value})
	} else {
		r.out.linef(format, args...)
	}
}

func (r *pullRun) importLinks(ctx context.Context, p *pull.Pull, options []client.Option) error {
	summary, err := p.Import(ctx, func(line api.ImportLine) {
		switch {
		case line.Progress != nil:
			r.steps.Update("importing links", line.Progress.Done, line.Progress.Total)
		case line.Row.Outcome != api.RowLeftOut && !*r.dryRun && !*r.allRows:
		case r.wantJSON:
			r.out.jsonLine(line)
		default:
			r.steps.Clear()
			printRow(r.invocation, "", line.Row, *r.dryRun)
		}
	}, options...)
	r.steps.End()
	if err != nil {
		return err
	}
	if r.wantJSON {
		r.out.jsonLine(api.ImportLine{Summary: summary})
	} else {
		printOutcome(r.invocation, summary)
	}
	if summary.Stopped != "" {
		return stoppedEarly(summary)
	}
	if summary.LeftOut > 0 {
		r.faults = append(r.faults, fmt.Sprintf("%s of %s links left out", count(summary.LeftOut), count(summary.Rows)))
	}
	return nil
}

func (r *pullRun) importVisits(ctx context.Context, p *pull.Pull) error {
	visits, err := p.Visits(ctx)
	r.steps.End()
	if visits == nil {
		return err
	}
	r.print("visits", visits, "Visits: %s added, %s there already.", count(visits.Added), count(visits.Earlier))
	if visits.WithoutDetail > 0 && !r.wantJSON {
		r.out.linef("Those before %s are in the totals and charts, but in no breakdown: the server keeps none for longer.",
			visits.DetailFrom.Format(time.DateOnly))
	}
	if visits.FailedLinks > 0 {
		r.faults = append(r.faults, "links whose visits are incomplete: "+count(visits.FailedLinks))
	}
	return nil
}

func (r *pullRun) check(ctx context.Context, p *pull.Pull) error {
	checked, err := p.Check(ctx, *r.edge)
	r.steps.End()
	if err != nil {
		return fmt.Errorf("the links are imported, but not checked: %w", err)
	}
	r.print("check", checked, "Check: %s the same, %s different, %s with a click limit and live at both.",
		count(checked.Same), count(checked.Different), count(checked.Limited))
	if checked.Different > 0 {
		r.faults = append(r.faults, "codes that answer differently: "+count(checked.Different))
	}
	return nil
}
