package main

import (
	"context"
	"fmt"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	// Each owner has one webhook that hangs, beside its sound ones.
	webhookOwners, soundEach = 100, 9
	// hangTime outlasts a request's time-out, so that it includes the retry.
	hangTime = 15 * time.Second
	// noSlower allows for this machine's noise.
	noSlower = 1.25
)

// phase is the figures of the runs with the same receivers.
type phase struct {
	ages, redirects []time.Duration
	cpu, resident   []float64
}

// measureManyWebhooks has the hanging webhooks paused and running in turn, while links are made and visited.
func measureManyWebhooks(ctx context.Context, s *session, system *rig.System, receiver *sink) ([]row, error) {
	if _, err := system.Admin().Shorten(ctx, api.NewLink{LongURL: destination, Alias: hotCode}); err != nil {
		return nil, err
	}
	owners, hanging, err := addManyWebhooks(ctx, system, receiver.URL)
	if err != nil {
		return nil, err
	}
	var calm, hung phase
	for range s.runs {
		for _, p := range []*phase{&calm, &hung} {
			progress("  1,000 webhooks, of which 100 hang: %v", p == &hung)
			for i, id := range hanging {
				if _, err := owners[i].EditWebhook(ctx, id, api.WebhookEdit{Paused: new(p == &calm)}); err != nil {
					return nil, err
				}
			}
			retry.Pause(ctx, time.Second)
			if err := p.run(ctx, system, receiver, owners); err != nil {
				return nil, err
			}
		}
	}
	against := func(what string, format func(float64) string, figure, baseline float64) row {
		return compared(what, format, figure, baseline).withTarget(fmt.Sprintf("≤ %.2f×", noSlower), figure <= noSlower*baseline)
	}
	return []row{
		against("100 of 1,000 hang: to the others, median, against those paused", millis, percentileOf(hung.ages, 50), percentileOf(calm.ages, 50)),
		against("The same, p99", millis, percentileOf(hung.ages, 99), percentileOf(calm.ages, 99)),
		against("Redirects meanwhile, median", millis, percentileOf(hung.redirects, 50), percentileOf(calm.redirects, 50)),
		against("The same, p99", millis, percentileOf(hung.redirects, 99), percentileOf(calm.redirects, 99)),
		compared("Seconds of CPU for a run", func(n float64) string { return fmt.Sprintf("%.2f", n) }, median(hung.cpu), median(calm.cpu)),
		compared("Memory after a run", mebibytes, median(hung.resident), median(calm.resident)),
		compared("Memory after the last run that hangs, against the first", mebibytes, hung.resident[s.runs-1], hung.resident[0]),
	}, nil
}

func addManyWebhooks(ctx context.Context, system *rig.System, url string) (owners []*client.Client, hanging []string, err error) {
	for i := range webhookOwners {
		key, err := system.NewOwner(ctx, fmt.Sprint("owner-", i))
		if err != nil {
			return nil, nil, err
		}
		owner := system.Client(key.Token)
		for range soundEach {
			if _, err := owner.CreateWebhook(ctx, api.NewWebhook{URL: url}); err != nil {
				return nil, nil, err
			}
		}
		webhook, err := owner.CreateWebhook(ctx, api.NewWebhook{URL: url + hangingPath})
		if err != nil {
			return nil, nil, err
		}
		owners, hanging = append(owners, owner), append(hanging, webhook.ID)
	}
	return owners, hanging, nil
}

func (p *phase) run(ctx context.Context, system *rig.System, receiver *sink, owners []*client.Client) error {
	creates := creating(ctx, owners...)
	visits := &stream{name: "redirects", perSecond: 1000, senders: 16, send: func(int) error { return system.Click(ctx, hotCode) }}
	before, err := system.Process.Usage()
	if err != nil {
		return err
	}
	if err := runStreams(ctx, hangTime, creates, visits); err != nil {
		return err
	}
	ages, err := receiver.take(ctx, soundEach*creates.count(hangTime))
	if err != nil {
		return err
	}
	after, err := system.Process.Usage()
	p.ages, p.redirects = append(p.ages, ages...), append(p.redirects, visits.latencies...)
	p.cpu, p.resident = append(p.cpu, (after.CPU-before.CPU).Seconds()), append(p.resident, float64(after.ResidentBytes))
	return err
}
