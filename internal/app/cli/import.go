package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/progress"
	"waypost/internal/domain/api"
)

// namedUnchanged is how many of the rows that were there already get a line each, unless all rows are wanted.
const namedUnchanged = 20

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Import links from another shortener, a spreadsheet or an export; - is standard input",
		Long: "Import links from another shortener's export (CSV or JSON), any spreadsheet with a URL column (CSV, TSV, xlsx),\n" +
			"or `waypost export`. Running it again duplicates nothing. It exits with 1 if a row or an extra code was left out.\n\n" +
			"With --from, it reads a running Shlink or YOURLS instead: rules, limits and expiry too, and Shlink's past visits.\n" +
			"It then asks both shorteners for every code, and lists those that differ.",
		Example: "  waypost import bitly.csv --dry-run\n  WAYPOST_FROM_KEY=... waypost import --from shlink https://s.example.com",
	}
	texts := passOn(cmd, map[string]string{
		"domain": "where codes land whose own host is not registered (default: the default domain)", "owner": "import for this owner (admins only)",
		"date-order": "dmy or mdy, for dates such as 03/04/2026",
		"tz":         "the time zone of times without one (default: UTC)", "encoding": "such as windows-1251", "sheet": "the workbook's sheet",
	})
	columns := cmd.Flags().StringArray("columns", nil, "fields and their columns, such as long_url=Target,code=2; can be repeated")
	flags := importFlags{
		dryRun:  cmd.Flags().Bool("dry-run", false, "check every row, and change nothing"),
		update:  cmd.Flags().Bool("update", false, "change the links whose codes exist, instead of skipping them"),
		merge:   cmd.Flags().Bool("merge", false, "let the codes of several hosts land on one domain"),
		accept:  cmd.Flags().Bool("accept-warnings", false, "import although a column that seems to matter is not read, or a rule cannot be kept"),
		allRows: cmd.Flags().Bool("all-rows", false, "report every row, as a dry run does"),
	}
	pulling := addPullFlags(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		options := append(texts(), flags.options()...)
		if *pulling.from != "" {
			return runPull(ctx, in, pulling, flags, options)
		}
		return importFile(ctx, in, flags, append(options, client.Param("columns", strings.Join(*columns, ","))))
	})
}

// importFlags hold for a file and for a pull.
type importFlags struct{ dryRun, update, merge, accept, allRows *bool }

func (f importFlags) options() (options []client.Option) {
	for name, on := range map[string]*bool{"dry_run": f.dryRun, "update": f.update, "merge": f.merge, "accept_warnings": f.accept, "all_rows": f.allRows} {
		if *on {
			options = append(options, client.Param(name, "true"))
		}
	}
	return options
}

func importFile(ctx context.Context, in *invocation, flags importFlags, options []client.Option) error {
	file, err := in.open(in.args[0])
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	steps := progress.New(in.notes.w)
	unchanged := 0
	summary, err := in.api.Import(ctx, file, func(line api.ImportLine) {
		switch {
		case line.Progress != nil:
			steps.Update("rows", line.Progress.Done, line.Progress.Total)
		case in.wantJSON:
			in.out.jsonLine(line)
		default:
			if line.Row.Outcome == api.RowUnchanged && !slices.ContainsFunc(line.Row.ExtraCodes, isLeftOut) && !*flags.dryRun && !*flags.allRows {
				unchanged++
				if unchanged > namedUnchanged {
					return
				}
			}
			steps.Clear()
			printRow(in, fmt.Sprintf("line %d: ", line.Row.Line), line.Row, *flags.dryRun)
		}
	}, options...)
	steps.End()
	if err != nil {
		return err
	}
	if in.wantJSON {
		in.out.jsonLine(api.ImportLine{Summary: summary})
	} else {
		printLayout(in, summary)
		printOutcome(in, summary)
	}
	switch {
	case summary.Stopped != "":
		return stoppedEarly(summary)
	case summary.LeftOut > 0:
		return fmt.Errorf("%s of %s rows left out", count(summary.LeftOut), count(summary.Rows))
	case summary.ExtraCodesLeftOut > 0:
		return fmt.Errorf("extra codes left out: %s", count(summary.ExtraCodesLeftOut))
	case len(summary.Warnings) > 0 && !*flags.accept:
		return errors.New("the import would be refused: settle the warnings with --columns, or pass --accept-warnings")
	}
	return in.out.err
}

func stoppedEarly(summary *api.ImportSummary) error {
	return fmt.Errorf("the import stopped early (%s): run it again, which duplicates nothing", summary.Stopped)
}

func isLeftOut(code api.ImportCode) bool { return code.Outcome == api.RowLeftOut }

// printRow begins each line with place.
func printRow(in *invocation, place string, row *api.ImportRow, dryRun bool) {
	name := cmp.Or(row.Code, clip(row.LongURL, 60))
	if row.Outcome == api.RowLeftOut {
		in.out.linef("%s%s: %s", place, strings.TrimSpace("left out "+name), in.reword(row.Cause))
		return
	}
	state := ""
	if row.State != "" && row.State != "live" {
		state = " (" + strings.ReplaceAll(row.State, "_", " ") + ")"
	}
	if row.Outcome == api.RowUnchanged {
		cause := in.reword(row.Cause)
		if slices.ContainsFunc(row.ExtraCodes, isLeftOut) { // They get lines of their own.
			cause = "it is there already"
		}
		in.out.linef("%sskipped %s%s: %s", place, name, state, cause)
	} else {
		destination := ""
		if row.LongURL != "" {
			destination = " for " + clip(row.LongURL, 80)
		}
		in.out.linef("%s%s %s%s%s", place, verbOf(row.Outcome, dryRun), row.ShortURL, state, destination)
	}
	for _, extra := range row.ExtraCodes {
		switch extra.Outcome {
		case api.RowLeftOut:
			in.out.linef("%sleft out its extra code %s: %s", place, extra.Code, in.reword(extra.Cause))
		case api.RowCreated:
			in.out.linef("%s%s its extra code %s", place, verbOf(extra.Outcome, dryRun), extra.ShortURL)
		}
	}
}

// verbOf words the outcomes "created" and "updated".
func verbOf(outcome string, dryRun bool) string {
	if dryRun {
		return "would " + strings.TrimSuffix(outcome, "d")
	}
	return outcome
}

func printLayout(in *invocation, s *api.ImportSummary) {
	var columns []string
	for _, field := range slices.Sorted(maps.Keys(s.Columns)) {
		columns = append(columns, fmt.Sprintf("%s from %q", field, s.Columns[field]))
	}
	in.out.linef("%s", strings.TrimSuffix("Read as "+s.Layout+": "+strings.Join(columns, ", "), ": "))
}

func printOutcome(in *invocation, s *api.ImportSummary) {
	out := in.out
	for _, host := range slices.Sorted(maps.Keys(s.Domains)) {
		which := "of " + host
		if host == "" {
			which = "without a host"
		}
		out.linef("Codes %s land on %s.", which, s.Domains[host])
	}
	for _, note := range s.Notes {
		out.linef("%s", in.reword(note))
	}
	for _, warning := range s.Warnings {
		out.linef("Warning: %s", in.reword(warning))
	}
	prefix := ""
	if s.DryRun {
		prefix = "Dry run, nothing was changed: "
	}
	out.linef("%s%s created, %s updated, %s there already, %s left out.", prefix,
		count(s.Created), count(s.Updated), count(s.Unchanged), count(s.LeftOut))
}
