package cli

import (
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

// printExperiments prints each split's variants and verdict, and nothing for a link without one.
func printExperiments(out *printer, stats *api.Stats) {
	for _, verdict := range stats.Verdicts() {
		rows := [][]string{{"  SPLIT " + verdict.Rule, "PEOPLE", "UNIQUE VISITORS", "CONVERSIONS"}}
		for _, variant := range stats.Variants {
			if variant.Rule == verdict.Rule {
				rows = append(rows, []string{"  " + variant.Value, count(variant.Clicks), count(variant.UniqueVisitors), count(variant.Conversions)})
			}
		}
		out.table(rows)
		out.linef("  Since %s: %s", verdict.Since.Format(minuteLayout), verdict.Detail)
		out.linef("")
	}
}

// editsIn names what the edits in [from, to) changed. It is empty if there are none.
func editsIn(edits []api.EditMark, from, to time.Time) string {
	var changed []string
	for _, edit := range edits {
		if edit.At.Before(from) || !edit.At.Before(to) {
			continue
		}
		if edit.Change == "edited" {
			changed = append(changed, edit.Fields...)
		} else {
			changed = append(changed, edit.Change)
		}
	}
	if len(changed) == 0 {
		return ""
	}
	slices.Sort(changed)
	return "◆ " + clip(strings.Join(slices.Compact(changed), ", "), 40)
}
