package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/domain/dimension"
)

func statsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stats [CODE]", Short: "Show the clicks of a link, or of all your links",
		Example: "  waypost stats menu --window 30d --filter country=DE",
	}
	flags := cmd.Flags()
	window := flags.String("window", "", "how far back from now: 15m, 1h, 1d, 7d, 30d, all, ...")
	from := flags.String("from", "", "the range's start, instead of --window")
	to := flags.String("to", "", "the range's end, exclusive")
	zone := flags.String("tz", "", "an IANA time zone (default: this machine's)")
	interval := flags.String("interval", "", "minute, hour, day, week or month")
	filters := flags.StringArray("filter", nil,
		"only clicks with DIMENSION=VALUE; can be repeated. Dimensions: "+strings.Join(dimension.Names(), ", "))
	tag := flags.String("tag", "", "without CODE: only the links with this tag")
	owner := flags.String("owner", "", "without CODE: only this owner's links (admins only)")
	goal := flags.String("goal", "", "with CODE: the conversion event by which splits are judged (default: the most frequent)")
	asCSV := flags.Bool("csv", false, "print the figures as CSV")
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		options := t.with(client.Param("window", *window), client.Param("from", *from), client.Param("to", *to),
			client.Param("tz", cmp.Or(*zone, localZoneName())), client.Param("interval", *interval))
		if t.code == "" {
			options = append(options, client.Param("tag", *tag), client.Param("owner", *owner))
		} else {
			options = append(options, client.Param("goal", *goal))
		}
		filtered := map[string]bool{}
		for _, filter := range *filters {
			name, value, _ := strings.Cut(filter, "=")
			if name == "" || value == "" || filtered[name] {
				return fmt.Errorf("--filter takes one DIMENSION=VALUE for each dimension, such as country=DE, not %q", filter)
			}
			filtered[name] = true
			options = append(options, client.Param(name, value))
		}
		if *asCSV {
			return in.save("", func(out io.Writer) error { return in.api.StatsCSV(ctx, t.code, out, options...) })
		}
		stats, err := in.api.Stats(ctx, t.code, options...)
		if err != nil {
			return err
		}
		return in.show(stats, func() { printStats(in.out, cmp.Or(t.code, *tag, *owner, t.domain, "All links"), stats) })
	})
}

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "watch [CODE]", Short: "Show clicks as they happen, until Ctrl-C"}
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		in.notes.linef("Waiting for clicks.")
		err := in.api.Watch(ctx, t.code, func(tick api.Tick) error {
			if tick.Clicks+tick.BotClicks == 0 {
				return nil
			}
			return in.show(tick, func() {
				in.out.linef("%s  People %s  Bots %s  %s", tick.At.Local().Format(time.TimeOnly), count(tick.Clicks), count(tick.BotClicks), clickedLinks(tick))
			})
		}, t.with()...)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how it ends.
		}
		return err
	})
}

// clickedLinks names a tick's most clicked links, and sums up the rest.
func clickedLinks(tick api.Tick) string {
	severalDomains := slices.ContainsFunc(tick.Links, func(l api.TopLink) bool { return l.Domain != tick.Links[0].Domain })
	var parts []string
	rest := tick.Clicks
	for _, link := range tick.Links[:min(len(tick.Links), topValueCount)] {
		name := link.Code.Code
		if severalDomains {
			name = link.Domain + "/" + name
		}
		parts = append(parts, name+" "+count(link.Clicks))
		rest -= link.Clicks
	}
	if rest > 0 {
		parts = append(parts, "and "+count(rest)+" on other links")
	}
	return strings.Join(parts, ", ")
}

// localZoneName finds the IANA name of this machine's time zone, which package time does not expose.
// It is empty if there is none, and the server then uses its default.
func localZoneName() string {
	if setting, isSet := os.LookupEnv("TZ"); isSet {
		return zoneName(setting)
	}
	if path, err := os.Readlink("/etc/localtime"); err == nil {
		return zoneName(path)
	}
	setting, _ := os.ReadFile("/etc/timezone")
	return zoneName(string(setting))
}

// zoneName reads "Asia/Kolkata", ":Asia/Kolkata" or a path into a zoneinfo folder.
func zoneName(setting string) string {
	name := strings.TrimPrefix(strings.TrimSpace(setting), ":")
	if _, below, found := strings.Cut(name, "zoneinfo/"); found {
		name = strings.TrimPrefix(below, "posix/")
	}
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		return ""
	}
	return name
}
