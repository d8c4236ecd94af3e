package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/replication"
)

// Links lists an owner's links by code, the deleted ones too.
func (r *Region) Links(ctx context.Context, owner string) (map[string]api.ListedLink, error) {
	links := map[string]api.ListedLink{}
	for _, deleted := range []string{"false", "true"} {
		for cursor := new(string); cursor != nil; {
			page, err := r.Admin().List(ctx, client.Param("owner", owner), client.Param("deleted", deleted),
				client.Param("limit", "200"), client.Param("cursor", *cursor))
			if err != nil {
				return nil, err
			}
			for _, link := range page.Links {
				links[link.Code] = link
			}
			cursor = page.NextCursor
		}
	}
	return links, nil
}

// Agree returns nil if all regions list the same links for an owner, with exactly these clicks by
// code, and their link stores have applied the same number of events.
func Agree(ctx context.Context, regions []*Region, owner string, clicks map[string]uint64) error {
	var first map[string]api.ListedLink
	var firstStored float64
	for i, r := range regions {
		links, err := r.Links(ctx, owner)
		if err != nil {
			return fmt.Errorf("list in %s: %w", r.Name, err)
		}
		metrics, err := r.Metrics(ctx)
		if err != nil {
			return err
		}
		stored, err := metrics.Sum("waypost_projector_sequence")
		if err != nil {
			return err
		}
		if i == 0 {
			first, firstStored = links, stored
		}
		if len(links) != len(first) || stored != firstStored {
			return fmt.Errorf("%s has %d links and %v events, but %s has %d and %v", r.Name, len(links), stored, regions[0].Name, len(first), firstStored)
		}
		for code := range clicks {
			if _, listed := links[code]; !listed {
				return fmt.Errorf("%s lacks %s", r.Name, code)
			}
		}
		for code, link := range links {
			if link.Clicks != clicks[code] {
				return fmt.Errorf("%s counts %d clicks of %s, not %d", r.Name, link.Clicks, code, clicks[code])
			}
			if !reflect.DeepEqual(link, first[code]) {
				return fmt.Errorf("%s has %+v, but %s has %+v", r.Name, link, regions[0].Name, first[code])
			}
		}
	}
	return nil
}

// Verify returns nil if `waypost verify` finds that the region's views are up to date and match its logs.
func (r *Region) Verify() error { return r.VerifyWith() }

// VerifyWith is Verify with further flags.
func (r *Region) VerifyWith(flags ...string) error {
	output, err := r.Command(append([]string{"verify"}, flags...)...).Output()
	if err == nil && (!strings.Contains(output, "No differences") || strings.Contains(output, "yet to take in")) {
		return fmt.Errorf("verify printed: %s", output)
	}
	return err
}

// Status is what `waypost region status` says, by origin.
func (r *Region) Status() (map[string]replication.Status, error) {
	process, err := r.Command("region", "status", "--json").Run()
	if err != nil {
		return nil, err
	}
	var report struct{ Regions []replication.Status }
	if err := json.Unmarshal([]byte(process.Stdout()), &report); err != nil {
		return nil, fmt.Errorf("read the status: %w\n%s", err, process.Output())
	}
	statuses := map[string]replication.Status{}
	for _, status := range report.Regions {
		statuses[status.Name] = status
	}
	return statuses, nil
}
