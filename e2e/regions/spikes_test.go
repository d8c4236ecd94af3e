//go:build slow && !servers

package regions

import (
	"errors"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func init() { ownWorlds["a spike is summed and reported once"] = spikeIsSummed }

// spikeIsSummed gives each region too few clicks for a spike of its own.
func spikeIsSummed(t *testing.T) {
	w := threeRegions(t)
	o := newOwner(t, w.Regions...)
	codes := []string{o.replicated(w.us, ""), o.replicated(w.ap, "")}
	for i, code := range codes {
		check(t, rig.InEach(w.Regions, func(r *rig.Region) (err error) {
			for range 50 {
				err = errors.Join(err, r.Click(t.Context(), code))
			}
			return err
		}))
		// A second report of the first link would have come by the time of the second link's.
		o.everywhere(func(r *rig.Region) error {
			var reader rig.FeedReader
			if err := reader.CatchUp(t.Context(), o.in(r), client.Param("types", api.LinkSpiked)); err != nil {
				return err
			}
			var spiked []string
			for _, event := range reader.Events {
				spiked = append(spiked, event.Data.Code)
			}
			return differs("links with a spike", spiked, codes[:i+1])
		})
	}
}
