package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/bench/faults/check"
	"waypost/internal/base/retry"
	"waypost/internal/testing/rig"
)

// patience bounds each wait for the system to mend itself.
const patience = 90 * time.Second

func eventually(ctx context.Context, try func() error) error {
	giveUp := time.Now().Add(patience)
	for {
		err := try()
		if err == nil || time.Now().After(giveUp) {
			return err
		}
		if !retry.Pause(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// awaitServing waits until every process is ready, and each region has made a link that the next
// has edited and all have redirected. It returns one of these links.
func (r *run) awaitServing(ctx context.Context) (code string, err error) {
	codes := make([]string, len(r.regions))
	var probing errgroup.Group
	for i, home := range r.regions {
		probing.Go(func() error {
			change := func(in *region, op check.Op) error {
				return eventually(ctx, func() error {
					done := r.command(ctx, in, op, "", 1)
					if !done.Acknowledged() {
						return fmt.Errorf("not acknowledged: %v", done)
					}
					codes[i] = done.Code
					return nil
				})
			}
			if err := change(home, check.Op{Kind: check.Create, Probe: true}); err != nil {
				return err
			}
			err := change(r.regions[(i+1)%len(r.regions)], check.Op{Kind: check.Edit, Code: codes[i], Probe: true})
			for _, in := range r.regions {
				if err == nil {
					err = r.awaitRedirect(ctx, in, codes[i])
				}
			}
			return err
		})
	}
	for name, m := range r.members {
		probing.Go(func() error {
			return eventually(ctx, func() error {
				response, err := rig.Send(ctx, m.opsURL, rig.Request{Target: "/readyz"})
				if err == nil && response.Status != http.StatusOK {
					err = fmt.Errorf("%s is not ready: %s", name, response.Body)
				}
				return err
			})
		})
	}
	err = probing.Wait()
	return codes[0], err
}

func (r *run) awaitRedirect(ctx context.Context, in *region, code string) error {
	return eventually(ctx, func() error {
		if visit := r.visit(ctx, in, check.Op{Code: code, Probe: true}); !visit.Redirected() {
			return fmt.Errorf("not redirected: %v", visit)
		}
		return nil
	})
}

// awaitCounting waits until each region has counted every region's visit to the link from awaitServing.
func (r *run) awaitCounting(ctx context.Context, code string) error {
	for _, in := range r.regions {
		if err := eventually(ctx, func() error {
			stats, err := in.api.Stats(ctx, code)
			if err == nil && stats.Clicks < uint64(len(r.regions)) {
				err = fmt.Errorf("only %d clicks of %q", stats.Clicks, code)
			}
			return err
		}); err != nil {
			return fmt.Errorf("count in %s: %w", in.Name, err)
		}
	}
	return nil
}

// awaitTraffic holds the next step back until the random traffic has had its share of success.
func (r *run) awaitTraffic(ctx context.Context) error {
	return eventually(ctx, func() (err error) {
		r.note(func(h *check.History) {
			for _, in := range r.regions {
				if r.changes[in.Name] < check.ChangesPerStep*(h.Steps+1) || r.redirects[in.Name] < check.RedirectsPerStep*(h.Steps+1) {
					err = errors.Join(err, fmt.Errorf("too little traffic succeeds in %s", in.Name))
				}
			}
		})
		return err
	})
}
