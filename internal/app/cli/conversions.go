package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/domain/api"
)

func convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "convert TOKEN EVENT ID", Short: "Report a sign-up or a sale, with the wp_click of its click",
		Example: `  waypost convert "$WP_CLICK" sale order-17 --amount 1990 --currency EUR`,
	}
	amount := cmd.Flags().Int64("amount", 0, "what it was worth, in the currency's minor unit: 1990 is 19.90")
	currency := cmd.Flags().String("currency", "", "the amount's ISO 4217 code, such as EUR")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		report := api.NewConversion{Click: in.args[0], Event: in.args[1], ID: in.args[2], Currency: *currency}
		if in.flags.Changed("amount") {
			report.Amount = amount
		}
		accepted, err := in.api.ReportConversion(ctx, report)
		if err != nil {
			return err
		}
		return in.show(accepted, func() {
			in.out.linef("Accepted for the click on %s at %s.", accepted.ShortURL, localTime(accepted.ClickedAt))
		})
	})
}

// printConversions prints nothing for links that have none.
func printConversions(out *printer, stats *api.Stats) {
	if stats.ConversionsNote != "" {
		out.linef("  %s", stats.ConversionsNote)
		out.linef("")
	}
	if len(stats.Conversions) == 0 {
		return
	}
	rows := [][]string{{"  EVENT", "CONVERSIONS", "RATE", "AMOUNT"}}
	for _, sum := range stats.Conversions {
		rows = append(rows, []string{"  " + sum.Event, count(sum.Count), rateOf(sum), amountsOf(sum)})
	}
	out.table(rows)
	out.linef("")
}

// conversionsCell puts a listed link's conversions on one line.
func conversionsCell(sums []api.ConversionSum) string {
	var events []string
	for _, sum := range sums {
		figures := slices.DeleteFunc([]string{rateOf(sum), amountsOf(sum)}, func(figure string) bool { return figure == "" })
		events = append(events, fmt.Sprintf("%s %s (%s)", sum.Event, count(sum.Count), strings.Join(figures, ", ")))
	}
	return strings.Join(events, "; ")
}

// convertedCell is a breakdown row's conversions.
func convertedCell(conversions uint64) string {
	if conversions == 0 {
		return ""
	}
	return count(conversions) + " converted"
}

func rateOf(sum api.ConversionSum) string {
	if sum.Rate == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100**sum.Rate)
}

func amountsOf(sum api.ConversionSum) string {
	var amounts []string
	for _, currency := range slices.Sorted(maps.Keys(sum.Amounts)) {
		amounts = append(amounts, api.Money(sum.Amounts[currency], currency))
	}
	if sum.OmittedCurrencies > 0 {
		amounts = append(amounts, fmt.Sprintf("and %d more currencies", sum.OmittedCurrencies))
	}
	return strings.Join(amounts, ", ")
}
