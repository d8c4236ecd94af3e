package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func unknownCodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unknown-codes", Short: "List the codes without a link that people ask for most"}
	chosen := passOn(cmd, map[string]string{
		"window": "how many days to look back, from 1d to 30d (default 7d)", "domain": "only this short domain's codes",
	})
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.UnknownCodes(ctx, chosen()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			if len(list.MissingRegions) > 0 {
				in.notes.linef("Visits are missing from regions that did not answer: %s.", strings.Join(list.MissingRegions, ", "))
			}
			if len(list.Codes) == 0 {
				in.notes.linef("No unknown codes.")
				return
			}
			rows := [][]string{{"VISITS", "DOMAIN", "CODE"}}
			for _, code := range list.Codes {
				rows = append(rows, []string{strconv.FormatInt(code.Visits, 10), code.Domain, code.Code})
			}
			in.out.table(rows)
			in.notes.linef("To claim one: waypost shorten URL --alias CODE --domain DOMAIN")
		})
	})
}
