package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit [CODE]", Short: "Show who changed what, the latest first",
		Example: "  waypost audit --since 2h\n  waypost audit --actor 3f9a0c51d27e84b6 --since 14:00\n  waypost audit --export audit.csv",
	}
	chosen := passOn(cmd, map[string]string{"actor": "only what the key or person with this id did", "owner": "only this owner's events (admins only)"})
	since := cmd.Flags().String("since", "", "only from this time on, such as 14:00, 2h or 2030-01-31")
	until := cmd.Flags().String("until", "", "only before this time")
	limit := cmd.Flags().Int("limit", 50, "show this many")
	export := cmd.Flags().String("export", "", "write all of them to this file, or - for standard output")
	format := cmd.Flags().String("format", "", "of the export: jsonl or csv (default: csv if the file ends in .csv)")
	flagsource.CommandLineOnly(cmd.Flags())
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		options := chosen()
		if t.code != "" {
			options = t.with(append(options, client.Param("link", t.code))...)
		}
		for name, text := range map[string]string{"since": *since, "until": *until} {
			if text == "" {
				continue
			}
			at, err := parsePastTime("--"+name, text, time.Now())
			if err != nil {
				return err
			}
			options = append(options, client.Param(name, at.Format(time.RFC3339Nano)))
		}
		if *export != "" {
			return exportAudit(ctx, in, *export, *format, options)
		}
		return listAudit(ctx, in, *limit, options)
	})
}

// parsePastTime also reads a time of day, as its latest occurrence, and a duration, as that long ago.
func parsePastTime(flag, text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if at.After(now) {
			at = at.AddDate(0, 0, -1)
		}
		return at, nil
	}
	at, err := parseTime(flag, text, now.Location())
	if err != nil {
		return at, errors.New(flag + " must look like 14:00, 90m, 7d, '2030-01-31 18:00' or 2030-01-31T18:00:00Z")
	}
	return at, nil
}

func exportAudit(ctx context.Context, in *invocation, path, format string, options []client.Option) error {
	if format == "" && strings.HasSuffix(strings.ToLower(path), ".csv") {
		format = "csv"
	}
	var header http.Header
	options = append(options, client.Param("format", format), client.ResponseHeader(&header))
	err := in.save(path, func(out io.Writer) error { return in.api.ExportAudit(ctx, out, options...) })
	noteMissingRegions(in, header.Values(api.MissingRegionsHeader))
	return err
}

func noteMissingRegions(in *invocation, regions []string) {
	if len(regions) > 0 {
		in.notes.linef("Out of reach: %s. The latest changes there may be missing.", strings.Join(regions, ", "))
	}
}

func listAudit(ctx context.Context, in *invocation, limit int, options []client.Option) error {
	if limit < 1 {
		return errors.New("--limit must be 1 or more")
	}
	all := api.AuditPage{Events: []api.AuditEvent{}, NextCursor: new(string)}
	for all.NextCursor != nil && len(all.Events) < limit {
		size := strconv.Itoa(min(limit-len(all.Events), 1000))
		page, err := in.api.Audit(ctx, append(options, client.Param("cursor", *all.NextCursor), client.Param("limit", size))...)
		if err != nil {
			return err
		}
		page.Events = append(all.Events, page.Events...)
		all = *page
	}
	noteMissingRegions(in, all.MissingRegions)
	return in.show(all, func() {
		if len(all.Events) == 0 {
			in.notes.linef("No changes match.")
			return
		}
		rows := [][]string{{"WHEN", "BY", "ID", "EVENT", "ABOUT", "WHAT"}}
		for _, event := range all.Events {
			about := event.Owner
			if event.Link != nil {
				about = event.Link.ShortURL
			}
			rows = append(rows, []string{localTime(event.At), describeActor(event.By), event.By.ID, event.Type, about, clip(describeAudited(event), 200)})
		}
		in.out.table(rows)
		if all.NextCursor != nil {
			in.notes.linef("There may be earlier changes: raise --limit, or use --export.")
		}
	})
}

func describeActor(by api.Actor) string {
	if by.Owner == "" && by.ID == "" { // As when its scanner blocks a link.
		return "Waypost itself"
	}
	text := cmp.Or(by.Owner, "Waypost") + " (" + cmp.Or(by.Name, by.Key) + ")"
	if by.Undoing != "" {
		text += ", undoing " + by.Undoing
	}
	return text
}

func describeAudited(event api.AuditEvent) string {
	parts := []string{describeChanges(api.Event{Change: strings.TrimPrefix(event.Type, "link."), Changes: event.Changes})}
	for _, name := range slices.Sorted(maps.Keys(event.Details)) {
		parts = append(parts, strings.ReplaceAll(name, "_", " ")+" "+event.Details[name])
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "; ")
}
