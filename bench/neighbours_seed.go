package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/testing/rig"
)

const (
	firstName, secondName = "first", "second"
	clickedLinks          = 120_000
	// heavyVersions fills the largest page of history.
	heavyVersions = 200
	heavyCode     = "heavy"
	// uncachedTurns is how many turns the second owner's unvisited links last, overtime included.
	uncachedTurns = 60
)

var (
	// behindProxy lets each visitor have an address of their own. The measured server has no other flag.
	behindProxy = []string{"--trusted-proxies", "loopback"}
	// seedingLimits hold only until the restart that ends the seeding.
	seedingLimits = []string{"--write-bytes", "1GiB"}
)

// seedNeighbourhood makes both owners, and what the inputs need. It then restarts the server with the default
// limits, which also leaves the links in neither its cache nor its tail.
func seedNeighbourhood(ctx context.Context, system *rig.System, inputs []excess, length time.Duration) (*neighbourhood, error) {
	firstKey, err := system.NewOwner(ctx, firstName)
	if err != nil {
		return nil, err
	}
	secondKey, err := system.NewOwner(ctx, secondName)
	if err != nil {
		return nil, err
	}
	uncached := uncachedTurns * uncachedPerSecond * int(length.Seconds())
	if err := seedSecondOwner(ctx, system, secondKey.Token, uncached); err != nil {
		return nil, fmt.Errorf("seed the second owner: %w", err)
	}
	if slices.ContainsFunc(inputs, func(e excess) bool { return e.needsClicks }) {
		if err := seedClickedLinks(ctx, system, firstKey.Token); err != nil {
			return nil, fmt.Errorf("seed the clicked links: %w", err)
		}
	}
	if slices.ContainsFunc(inputs, func(e excess) bool { return e.needsHeavyLink }) {
		if err := seedHeavyLink(ctx, system.Client(firstKey.Token)); err != nil {
			return nil, fmt.Errorf("seed the link with rules: %w", err)
		}
	}
	if err := awaitViews(ctx, system); err != nil {
		return nil, err
	}
	system.Options.Args = behindProxy
	if err := system.Restart(); err != nil {
		return nil, err
	}
	return &neighbourhood{system: system, first: newFirstOwner(system, firstKey.Token), second: newSecondOwner(system, secondKey.Token, uncached)}, nil
}

func seedSecondOwner(ctx context.Context, system *rig.System, key string, uncached int) error {
	progress("  importing the second owner's links")
	owner := system.Client(key)
	_, lockedErr := owner.Shorten(ctx, api.NewLink{LongURL: destination, Alias: lockedCode, Options: api.Options{Password: new(rightPassword)}})
	_, limitedErr := owner.Shorten(ctx, api.NewLink{LongURL: destination, Alias: limitedCode, Options: api.Options{MaxClicks: new(uint64(1_000_000))}})
	return errors.Join(lockedErr, limitedErr,
		importNumbered(ctx, owner, cachedPrefix, steadyLinks),
		importNumbered(ctx, owner, editedPrefix, steadyLinks),
		importNumbered(ctx, system.Admin(), uncachedPrefix, uncached, client.Param("owner", secondName)))
}

func seedClickedLinks(ctx context.Context, system *rig.System, key string) error {
	const prefix = "clicked"
	progress("  importing %s links of the first owner", grouped(clickedLinks))
	if err := importNumbered(ctx, system.Admin(), prefix, clickedLinks, client.Param("owner", firstName)); err != nil {
		return err
	}
	progress("  visiting each")
	answers, err := flood(ctx, system.VisitorURL, clickedLinks, func(to []byte, i int) []byte {
		return appendRequest(to, numberedCode(prefix, i), i, rig.BrowserAgent, "")
	})
	if err != nil {
		return err
	}
	progress("  waiting for the stats of %s", answers)
	return keepTrying(ctx, func() error {
		stats, err := system.Client(key).Stats(ctx, "", client.Param("totals_only", "true"))
		if err == nil && stats.Clicks != clickedLinks {
			err = fmt.Errorf("the stats have %d clicks", stats.Clicks)
		}
		return err
	})
}

func seedHeavyLink(ctx context.Context, owner *client.Client) error {
	progress("  giving a link with 800 KB of rules %d versions", heavyVersions)
	if _, err := owner.Shorten(ctx, api.NewLink{LongURL: destination, Alias: heavyCode, Options: api.Options{Rules: heavyRules()}}); err != nil {
		return err
	}
	for version := 2; version <= heavyVersions; version++ {
		err := keepTrying(ctx, func() error {
			status, _ := discardAnswer(ctx, owner, http.MethodPatch, "/v1/links/"+heavyCode, titleEdit(version))
			if status != http.StatusOK {
				return fmt.Errorf("an edit got %d", status)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitViews makes one more link, and waits until the list has it. So no backlog spills into the measurement.
func awaitViews(ctx context.Context, system *rig.System) error {
	admin := system.Admin()
	if _, err := admin.Shorten(ctx, api.NewLink{LongURL: destination}); err != nil {
		return err
	}
	return keepTrying(ctx, func() error {
		page, err := admin.List(ctx, client.Param("owner", control.FirstOwner))
		if err != nil {
			return err
		}
		metrics, err := system.Metrics(ctx)
		if err != nil {
			return err
		}
		listed, listedErr := metrics.Sum("waypost_analytics_link_events_total")
		stored, storedErr := metrics.Sum("waypost_projector_sequence")
		if len(page.Links) == 0 || stored < listed {
			return errors.New("the list or the link store is behind the log")
		}
		return errors.Join(listedErr, storedErr)
	})
}

// importNumbered imports links whose codes are the prefix and a number. Each must be created.
func importNumbered(ctx context.Context, owner *client.Client, prefix string, count int, options ...client.Option) error {
	summary, err := owner.Import(ctx, numberedRows(prefix, count), func(api.ImportLine) {}, options...)
	if err == nil && summary.Created != uint64(count) {
		err = fmt.Errorf("an import created %d links of %d: %s", summary.Created, count, summary.Stopped)
	}
	return err
}

// keepTrying repeats a step until it works, for up to maxOvertime.
func keepTrying(ctx context.Context, step func() error) error {
	ctx, cancel := context.WithTimeout(ctx, maxOvertime)
	defer cancel()
	for {
		err := step()
		if err == nil {
			return nil
		}
		if !retry.Pause(ctx, 250*time.Millisecond) {
			return err
		}
	}
}
