package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/base/progress"
	"waypost/internal/domain/api"
)

// namedUnchanged is how many of the rows that were there already get a line each.
const namedUnchanged = 20

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Import links from another shortener, a spreadsheet or an export; - is standard input",
		Long: "Import links from Bitly, Shlink, Dub, YOURLS, Kutt, Rebrandly, any spreadsheet with a URL column (CSV, TSV, xlsx),\n" +
			"or `waypost export`. Running it again duplicates nothing. It exits with 1 if a row was left out.",
		Example: "  waypost import bitly.csv --dry-run",
	}
	texts := passOn(cmd, map[string]string{
		"domain": "where codes land whose own host is not registered (default: the default domain)", "owner": "import for this owner (admins only)",
		"columns": "fields and their columns, such as long_url=Target,code=2", "date-order": "dmy or mdy, for dates such as 03/04/2026",
		"tz": "the time zone of times without one (default: UTC)", "encoding": "such as windows-1251", "sheet": "the workbook's sheet",
	})
	dryRun := cmd.Flags().Bool("dry-run", false, "check every row, and change nothing")
	update := cmd.Flags().Bool("update", false, "change the links whose codes exist, instead of skipping them")
	merge := cmd.Flags().Bool("merge", false, "let the codes of several hosts land on one domain")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		file, err := in.open(in.args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		steps := progress.New(in.notes.w)
		unchanged := 0
		summary, err := in.api.Import(ctx, file, func(line api.ImportLine) {
			if line.Progress != nil {
				steps.Update("rows", line.Progress.Done, line.Progress.Total)
			} else if in.wantJSON {
				in.out.jsonLine(line)
			} else if line.Row.Outcome != api.RowUnchanged || unchanged < namedUnchanged {
				steps.Clear()
				printRow(in.out, line.Row)
				if line.Row.Outcome == api.RowUnchanged {
					unchanged++
				}
			}
		}, append(texts(), client.Param("dry_run", strconv.FormatBool(*dryRun)),
			client.Param("update", strconv.FormatBool(*update)), client.Param("merge", strconv.FormatBool(*merge)))...)
		steps.End()
		if err != nil {
			return err
		}
		if in.wantJSON {
			in.out.jsonLine(api.ImportLine{Summary: summary})
		} else {
			printSummary(in.out, summary)
		}
		switch {
		case summary.Stopped != "":
			return fmt.Errorf("the import stopped early (%s): run it again, which duplicates nothing", summary.Stopped)
		case summary.LeftOut > 0:
			return fmt.Errorf("%s of %s rows left out", count(summary.LeftOut), count(summary.Rows))
		}
		return in.out.err
	})
}

func printRow(out *printer, row *api.ImportRow) {
	switch name := cmp.Or(row.Code, clip(row.LongURL, 60)); row.Outcome {
	case api.RowLeftOut:
		out.linef("line %d: %s: %s", row.Line, strings.TrimSpace("left out "+name), row.Cause)
	case api.RowUnchanged:
		out.linef("line %d: skipped %s: %s", row.Line, name, row.Cause)
	default:
		out.linef("line %d: %s would lead to %s", row.Line, row.ShortURL, clip(row.LongURL, 80))
	}
}

func printSummary(out *printer, s *api.ImportSummary) {
	var columns []string
	for _, field := range slices.Sorted(maps.Keys(s.Columns)) {
		columns = append(columns, fmt.Sprintf("%s from %q", field, s.Columns[field]))
	}
	out.linef("%s", strings.TrimSuffix("Read as "+s.Layout+": "+strings.Join(columns, ", "), ": "))
	for _, host := range slices.Sorted(maps.Keys(s.Domains)) {
		which := "of " + host
		if host == "" {
			which = "without a host"
		}
		out.linef("Codes %s land on %s.", which, s.Domains[host])
	}
	for _, note := range s.Notes {
		out.linef("%s", note)
	}
	prefix := ""
	if s.DryRun {
		prefix = "Dry run, nothing was changed: "
	}
	out.linef("%s%s created, %s updated, %s there already, %s left out.", prefix,
		count(s.Created), count(s.Updated), count(s.Unchanged), count(s.LeftOut))
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export [FILE]", Short: "Export links as JSON Lines, which loses nothing, or as CSV",
		Example: "  waypost export links.jsonl\n  waypost export links.csv",
	}
	format := cmd.Flags().String("format", "", "jsonl or csv (default: csv if FILE ends in .csv)")
	chosen := passOn(cmd, map[string]string{"owner": "only this owner's links (admins only)", "domain": "only this domain's links"})
	// A WAYPOST_DOMAIN meant for new links must not narrow a backup.
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		path := strings.Join(in.args, "")
		if *format == "" && strings.HasSuffix(strings.ToLower(path), ".csv") {
			*format = "csv"
		}
		return in.save(path, func(out io.Writer) error {
			return in.api.Export(ctx, out, append(chosen(), client.Param("format", *format))...)
		})
	})
}
