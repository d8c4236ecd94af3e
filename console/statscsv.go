package console

import (
	"bufio"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"waypost/console/internal/rest"
	"waypost/console/internal/sheet"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

var (
	clickColumns      = []string{"section", "value", "clicks", "bot_clicks", "unique_visitors", "low", "high"}
	conversionColumns = []string{"conversions", "rate", "amount", "currency"}
)

// asCSV serves stats as one table.
func asCSV[In any](c *Console, read func(context.Context, access.Principal, In) (api.Stats, error)) rest.Handler[In, rest.Stream] {
	return func(ctx context.Context, who access.Principal, in *In) (*rest.Stream, error) {
		stats, err := read(ctx, who, *in)
		if err != nil {
			return nil, err
		}
		return c.api.Send(sheet.ContentType, "stats.csv", func(_ context.Context, out *bufio.Writer) error {
			return writeStats(sheet.NewWriter(out), stats)
		})
	}
}

// cell formats a number, and gives an empty cell for nil.
func cell(number *uint64) string {
	if number == nil {
		return ""
	}
	return strconv.FormatUint(*number, 10)
}

func writeStats(out *sheet.Writer, stats api.Stats) error {
	// A blank cell is an unknown figure, which a spreadsheet must not take for 0.
	unlessFiltered := func(number uint64) string {
		if stats.Filtered() {
			return ""
		}
		return cell(&number)
	}
	// Without conversions, the table is as it was released.
	width := len(clickColumns)
	if len(stats.Conversions) > 0 {
		width += len(conversionColumns)
	}
	row := func(cells ...string) { out.Row(append(cells, make([]string, width)...)[:width]...) }
	row(slices.Concat(clickColumns, conversionColumns)...)
	row("total", stats.From.Format(time.RFC3339)+"/"+stats.To.Format(time.RFC3339),
		cell(&stats.Clicks), unlessFiltered(stats.BotClicks), cell(stats.UniqueVisitors))
	row("imported", "", unlessFiltered(stats.ImportedClicks))
	for _, cells := range conversionRows(stats.Conversions) {
		row(cells...)
	}
	if len(stats.Conversions) > 0 {
		for _, v := range stats.Variants {
			row("split", v.Value, cell(&v.Clicks), "", cell(&v.UniqueVisitors), "", "", cell(&v.Conversions))
		}
		for _, verdict := range stats.Verdicts() {
			row("verdict", verdict.Rule+": "+verdict.Detail)
		}
	}
	for _, point := range stats.Series {
		row(stats.Interval, point.Start.Format(time.RFC3339), cell(&point.Clicks), unlessFiltered(point.BotClicks), cell(point.UniqueVisitors))
	}
	for _, top := range stats.TopLinks {
		row("link", top.ShortURL, cell(&top.Clicks))
	}
	for _, dimension := range slices.Sorted(maps.Keys(stats.Breakdowns)) {
		rows := stats.Breakdowns[dimension]
		hasConversions := slices.ContainsFunc(rows, func(r api.BreakdownRow) bool { return r.Conversions > 0 })
		for _, r := range rows {
			var conversions *uint64
			if hasConversions {
				conversions = &r.Conversions
			}
			row(dimension, r.Value, cell(&r.Clicks), "", "", cell(&r.Low), cell(&r.High), cell(conversions))
		}
	}
	return out.Close()
}

// conversionRows gives a row for each event, and after it one for each of its currencies.
func conversionRows(sums []api.ConversionSum) (rows [][]string) {
	noClicks := make([]string, len(clickColumns)-2)
	for _, sum := range sums {
		rate := ""
		if sum.Rate != nil {
			rate = strconv.FormatFloat(*sum.Rate, 'f', -1, 64)
		}
		rows = append(rows, slices.Concat([]string{"conversion", sum.Event}, noClicks, []string{cell(&sum.Count), rate}))
		for _, currency := range slices.Sorted(maps.Keys(sum.Amounts)) {
			amount := strconv.FormatInt(sum.Amounts[currency], 10)
			rows = append(rows, slices.Concat([]string{"amount", sum.Event}, noClicks, []string{"", "", amount, currency}))
		}
	}
	return rows
}
