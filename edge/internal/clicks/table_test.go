package clicks

import (
	"fmt"
	"testing"
	"testing/synctest"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

func TestEndlessValuesCostOnlyTheirOwnerItsDetail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newTable(budget.New(map[string]float64{budget.ClickValues.Name: 10}))
		for owner, clicks := range map[string]int{"flooded": 1000, "quiet": 20} {
			of := table.tallies.of(tallyKey{link: link.Key{Code: owner}}, owner)
			for i := range clicks {
				table.addDetail(of, &queued{weight: 1}, &Texts{dimension.UTMSource: fmt.Append(nil, owner, i)})
			}
		}
		named, unknown := map[string]int{}, map[string]uint64{}
		for i, row := range table.rows {
			if table.valuesOf(&table.rows[i])[dimension.UTMSource] == "" {
				unknown[row.tally.owner] += row.kept
			} else {
				named[row.tally.owner]++
			}
		}
		if got := fmt.Sprint(named, unknown); got != "map[flooded:51 quiet:20] map[flooded:949]" {
			t.Errorf("named values and unknown clicks: %s", got)
		}
	})
}
