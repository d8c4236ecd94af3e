package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
)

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
