package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

const (
	barWidth      = 30
	maxChartRows  = 32
	topValueCount = 5
	botsColumn    = 2
	editsColumn   = 4
	minuteLayout  = "2006-01-02 15:04"
)

// firstDimensions lead the breakdowns; the others follow by name.
var firstDimensions = []string{"country", "referrer", "device", "browser", "os"}

func printStats(out *printer, code string, stats *api.Stats) {
	out.linef("%s, %s to %s (%s)", code, stats.From.Format(minuteLayout), stats.To.Format(minuteLayout), stats.TZ)
	out.linef("")
	out.linef("  %s", totalsLine(stats))
	out.linef("")
	printConversions(out, stats)
	printExperiments(out, stats)
	if stats.Clicks == 0 && stats.Filtered() {
		out.linef("No clicks in this range match the filter.")
		return
	}
	if stats.Clicks == 0 && stats.BotClicks == 0 {
		out.linef("No clicks in this range. A click takes a moment to arrive, and --window all looks further back.")
		return
	}
	chart := chartRows(stats)
	if stats.Filtered() {
		chart = withoutColumn(chart, botsColumn)
	}
	out.table(chart)
	if stats.Clicks == 0 {
		out.linef("")
		out.linef("Only bots so far. curl counts as one, as do link previews: open the link in a browser to count as a person.")
		return
	}
	if rows := breakdownRows(stats); len(rows) > 0 {
		out.linef("")
		out.table(rows)
	}
	if stats.Sampled {
		out.linef("")
		out.linef("Some detail was sampled under load: ~ marks an estimate.")
	}
}

func totalsLine(stats *api.Stats) string {
	line := "People " + count(stats.Clicks)
	if stats.Filtered() {
		return line + "    Bots and unique visitors are unknown under a filter"
	}
	line += "    Bots " + count(stats.BotClicks) + "    Unique visitors " + count(*stats.UniqueVisitors)
	if stats.ImportedClicks > 0 {
		line += "    Before the import " + count(stats.ImportedClicks)
	}
	return line
}

// stretch is one or more intervals of a series.
type stretch struct {
	api.SeriesPoint
	end time.Time
}

// eventfulPart is the series from its first click or edit to its last.
func eventfulPart(stats *api.Stats) []stretch {
	series := make([]stretch, len(stats.Series))
	end := stats.To
	for i, point := range slices.Backward(stats.Series) {
		series[i] = stretch{point, end}
		end = point.Start
	}
	quiet := func(s stretch) bool { return s.Clicks+s.BotClicks == 0 && editsIn(stats.Edits, s.Start, s.end) == "" }
	for len(series) > 0 && quiet(series[0]) {
		series = series[1:]
	}
	for len(series) > 0 && quiet(series[len(series)-1]) {
		series = series[:len(series)-1]
	}
	return series
}

// chartRows draws the series and marks its edits, with several intervals to a row when there are too many.
func chartRows(stats *api.Stats) [][]string {
	series, interval := eventfulPart(stats), stats.Interval
	if len(series) == 0 {
		return nil
	}
	perRow := (len(series) + maxChartRows - 1) / maxChartRows
	var bars []stretch
	var tallest uint64
	for points := range slices.Chunk(series, perRow) {
		bar := stretch{api.SeriesPoint{Start: points[0].Start}, points[len(points)-1].end}
		for _, point := range points {
			bar.Clicks += point.Clicks
			bar.BotClicks += point.BotClicks
		}
		bars = append(bars, bar)
		tallest = max(tallest, bar.Clicks+bar.BotClicks)
	}
	heading := strings.ToUpper(interval)
	if perRow > 1 {
		heading = fmt.Sprintf("%d × %s", perRow, heading)
	}
	length := func(n uint64) int { return int(math.Ceil(float64(n) / float64(tallest) * barWidth)) }
	rows := [][]string{{"  " + heading, "PEOPLE █", "BOTS ░", "", ""}}
	if len(stats.Edits) > 0 {
		rows[0][editsColumn] = "EDITS ◆"
	}
	for _, bar := range bars {
		rows = append(rows, []string{
			"  " + bar.Start.Format(startLayout(interval)), count(bar.Clicks), count(bar.BotClicks),
			strings.Repeat("█", length(bar.Clicks)) + strings.Repeat("░", length(bar.BotClicks)),
			editsIn(stats.Edits, bar.Start, bar.end),
		})
	}
	return rows
}

func startLayout(interval string) string {
	switch interval {
	case "month":
		return "Jan 2006"
	case "day", "week":
		return "Mon 02 Jan"
	}
	return "02 Jan 15:04"
}

// breakdownRows lists the top values of each dimension, except one whose only value is a placeholder.
func breakdownRows(stats *api.Stats) [][]string {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(stats.Breakdowns)), func(dimension string) bool {
		return slices.Contains(firstDimensions, dimension)
	})
	var rows [][]string
	label := "  link"
	for _, top := range stats.TopLinks[:min(len(stats.TopLinks), 2*topValueCount)] {
		share := fmt.Sprintf("%.0f%%", 100*float64(top.Clicks)/float64(stats.Clicks))
		rows = append(rows, []string{label, clip(top.ShortURL, 60), count(top.Clicks), share})
		label = ""
	}
	for _, dimension := range slices.Concat(firstDimensions, others) {
		values := stats.Breakdowns[dimension]
		if len(values) == 1 && slices.Contains([]string{"unknown", "none", "link"}, values[0].Value) {
			continue
		}
		label := "  " + dimension
		for _, value := range values[:min(len(values), topValueCount)] {
			clicks := count(value.Clicks)
			if value.Low != value.High {
				clicks = "~" + clicks
			}
			share := fmt.Sprintf("%.0f%%", 100*float64(value.Clicks)/float64(stats.Clicks))
			note := convertedCell(value.Conversions)
			if dimension == "region" && label != "" {
				note = "(the region that served the click)"
			}
			rows = append(rows, []string{label, clip(value.Value, 40), clicks, share, note})
			label = ""
		}
	}
	return rows
}
