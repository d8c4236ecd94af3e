package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// row is one line of the report. One without a target is only for information.
type row struct {
	what, figure, baseline, ratio, target string
	met                                   bool
}

func (r row) missed() bool { return r.target != "" && !r.met }

// compared is a row for a figure beside its baseline, both written by format.
func compared(what string, format func(float64) string, figure, baseline float64) row {
	return row{what: what, figure: format(figure), baseline: format(baseline), ratio: ratio(figure, baseline)}
}

func (r row) withTarget(target string, met bool) row {
	r.target, r.met = target, met
	return r
}

func table(rows []row) string {
	var text strings.Builder
	text.WriteString("\n| Measure | Figure | Baseline | Ratio | Target | Result |\n|---|--:|--:|--:|---|---|\n")
	for _, r := range rows {
		result := ""
		if r.missed() {
			result = "**miss**"
		} else if r.target != "" {
			result = "pass"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s |\n", r.what, r.figure, r.baseline, r.ratio, r.target, result)
	}
	return text.String()
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// grouped rounds a number and groups its digits by thousands.
func grouped[N float64 | uint64 | int](n N) string {
	return humanize.Comma(int64(math.Round(float64(n))))
}

func millis(n float64) string { return fmt.Sprintf("%.1f ms", n) }

func micros(n float64) string { return fmt.Sprintf("%.2f µs", n) }

func mebibytes(n float64) string { return fmt.Sprintf("%.0f MiB", n/(1<<20)) }

func ratio(figure, baseline float64) string { return fmt.Sprintf("%.3f×", figure/baseline) }
