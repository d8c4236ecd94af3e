//go:build slow && !servers

package regions

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func init() { ownWorlds["conversions count once"] = conversionsCountOnce }

var conversionCount = flag.Int("conversions", 300, "how many conversions to report twice")

func holdStalled(t *testing.T, r *rig.Region) {
	t.Helper()
	response, err := rig.Send(t.Context(), r.OpsURL, rig.Request{Method: http.MethodPut, Target: "/edge/mode/STALLED"})
	check(t, err)
	contains(t, response.Body, `"STALLED"`)
}

// conversionsCountOnce reports each conversion to two regions at once, with a different amount to each.
func conversionsCountOnce(t *testing.T) {
	w := emptyWorld(t)
	w.eu, w.us, w.ap = w.newRegion(t, "eu"), w.newRegion(t, "us"), w.newRegion(t, "ap")
	for _, r := range w.Regions {
		r.Options.Args = append(r.Options.Args, "--conversion-rate", "1000")
	}
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	o, total := newOwner(t, w.Regions...), int64(*conversionCount)
	link, err := o.in(w.eu).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Options: api.Options{TrackConversions: new(true)}})
	check(t, err)
	o.everywhere(func(r *rig.Region) error { return failure(o.in(r).Get(t.Context(), link.Code)) })

	var consoles [3]atomic.Pointer[client.Client] // A restart changes a region's address.
	for i, r := range w.Regions {
		holdStalled(t, r)
		consoles[i].Store(o.in(r))
	}
	tokens := make([]string, total)
	for n := range tokens {
		tokens[n], err = w.Regions[n%3].ClickForToken(t.Context(), link.Code, nil)
		check(t, err)
	}
	o.clicks[link.Code] = uint64(total)
	o.awaitAgreement() // A kill would lose the clicks that an edge still holds.

	var accepted, retried atomic.Int64
	report := func(n, region int) error {
		conversion := api.NewConversion{Click: tokens[n], Event: "sale", ID: fmt.Sprint("order-", n), Amount: new(int64(100 + region)), Currency: "EUR"}
		for {
			_, err := consoles[region].Load().ReportConversion(t.Context(), conversion)
			if err == nil {
				accepted.Add(1)
				return nil
			}
			if status := client.Status(err); status != 0 && status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests {
				return err
			}
			retried.Add(1)
			if !retry.Pause(t.Context(), 100*time.Millisecond) {
				return err
			}
		}
	}
	// Each fault begins while reports are under way. us is killed while it is cut off, when only its disk has what it accepted.
	faults := map[int64]func(){
		total / 5: func() { w.Network.Cut(w.us.Name, lab.Silent) },
		total / 2: func() {
			check(t, w.us.Kill())
			check(t, w.us.Start())
			holdStalled(t, w.us)
			consoles[1].Store(o.in(w.us))
		},
		total * 4 / 5: w.Network.Heal,
	}
	var sending errgroup.Group
	sending.SetLimit(24)
	for n := range int(total) {
		for _, region := range []int{(n + 1) % 3, (n + 2) % 3} {
			sending.Go(func() error { return report(n, region) })
		}
		if fault := faults[int64(n)]; fault != nil {
			fault()
		}
	}
	check(t, sending.Wait())
	check(t, differs("accepted reports", accepted.Load(), 2*total))

	sent := time.Now()
	var settled api.ConversionSum
	agreed := func() (err error) {
		for i, r := range w.Regions {
			sum, sumErr := salesAsOf(t, o.in(r), link.Code, sent)
			if i == 0 {
				settled = sum
			}
			err = errors.Join(err, sumErr, differs("conversions in "+r.Name, sum.Count, uint64(total)), differs("amounts in "+r.Name, sum.Amounts, settled.Amounts))
		}
		return err
	}
	// The mirrors sync each batch of their backlog, so the wait grows with the size.
	for patience := testkit.Patience + time.Duration(total)*20*time.Millisecond; agreed() != nil && time.Since(sent) < patience; {
		retry.Pause(t.Context(), 200*time.Millisecond)
	}
	check(t, agreed())
	if amount := settled.Amounts["EUR"]; amount < 100*total || amount > 102*total || *settled.Rate != 1 {
		t.Errorf("the amount is %d at the rate %v", amount, *settled.Rate)
	}
	t.Logf("%d reports, %d retries: %d conversions and %v in each region, %s after the last",
		accepted.Load(), retried.Load(), settled.Count, settled.Amounts, time.Since(sent).Round(time.Second))
}

// salesAsOf fails until the region has read every click log up to a time, so that no repeat is still to come.
func salesAsOf(t *testing.T, console *client.Client, code string, at time.Time) (api.ConversionSum, error) {
	stats, err := console.Stats(t.Context(), code)
	if err != nil {
		return api.ConversionSum{}, err
	}
	for _, region := range []string{"eu", "us", "ap"} {
		if stats.AsOf[region].Before(at) {
			return api.ConversionSum{}, fmt.Errorf("the stats reach only %v of %s", stats.AsOf[region], region)
		}
	}
	if len(stats.Conversions) != 1 {
		return api.ConversionSum{}, fmt.Errorf("the conversions are %v", stats.Conversions)
	}
	return stats.Conversions[0], nil
}
