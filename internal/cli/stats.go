package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/client"
)

func statsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stats CODE", Short: "Show a link's clicks",
		Example: "  waypost stats menu --window 30d --filter country=DE",
	}
	flags := cmd.Flags()
	window := flags.String("window", "", "how far back from now: 15m, 1h, 1d, 7d, 30d, all, ...")
	from := flags.String("from", "", "the range's start, instead of --window")
	to := flags.String("to", "", "the range's end, exclusive")
	zone := flags.String("tz", "", "an IANA time zone (default: this machine's)")
	interval := flags.String("interval", "", "minute, hour, day, week or month")
	filters := flags.StringArray("filter", nil, "only clicks with DIMENSION=VALUE; can be repeated")
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		options := t.with(client.Param("window", *window), client.Param("from", *from), client.Param("to", *to),
			client.Param("tz", cmp.Or(*zone, localZoneName())), client.Param("interval", *interval))
		filtered := map[string]bool{}
		for _, filter := range *filters {
			dimension, value, _ := strings.Cut(filter, "=")
			if dimension == "" || value == "" || filtered[dimension] {
				return fmt.Errorf("--filter takes one DIMENSION=VALUE for each dimension, such as country=DE, not %q", filter)
			}
			filtered[dimension] = true
			options = append(options, client.Param(dimension, value))
		}
		stats, err := in.api.Stats(ctx, t.code, options...)
		if err != nil {
			return err
		}
		return in.show(stats, func() { printStats(in.out, t.code, stats) })
	})
}

// localZoneName finds this machine's IANA name, which package time keeps to
// itself. Empty leaves the choice to the server.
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
