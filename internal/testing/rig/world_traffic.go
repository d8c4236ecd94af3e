package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

const (
	// maxTraffic ends a Traffic that nobody stops.
	maxTraffic = 5 * time.Minute
	// maxRetries allows for a machine so busy that a healthy region misses a command's deadline.
	maxRetries = 5
)

// Traffic is one owner's clicks and writes in every region, with a record of what was answered.
type Traffic struct {
	regions []*Region
	key     *api.CreatedKey
	// known has one link homed in each region. All regions have them before the traffic starts.
	known  []string
	group  errgroup.Group
	finish context.CancelFunc

	mu     sync.Mutex
	clicks map[string]uint64
	writes []*Write
}

// Write is a create or an edit. Its ID is its Idempotency-Key and the title that it sets.
type Write struct {
	ID     string
	Region *Region
	Alias  string // The alias that a create asks for, if any.
	Edits  string // The code that an edit changes.
	// Code is the link's, once the write has been acknowledged.
	Code string
	// Unanswered is true if the first attempt got a 503.
	Unanswered bool
}

// StartTraffic has each region click at one interval, and make each of three kinds of write at
// another: a default create, an alias, and an edit of each home's link in turn.
func StartTraffic(ctx context.Context, regions []*Region, key *api.CreatedKey, clickEvery, writeEvery time.Duration) (*Traffic, error) {
	t := &Traffic{regions: regions, key: key, clicks: map[string]uint64{}}
	for _, r := range regions {
		link, err := r.Admin().Shorten(ctx, api.NewLink{LongURL: "https://example.org/"}, client.Param("owner", key.Owner))
		if err != nil {
			return nil, err
		}
		t.known = append(t.known, link.Code)
	}
	if err := InEach(regions, func(r *Region) (err error) {
		for _, code := range t.known {
			err = errors.Join(err, t.click(ctx, r, code))
		}
		return err
	}); err != nil {
		return nil, err
	}
	// Stopping ends the loops but cancels no request, so that every request's outcome is known.
	running, finish := context.WithTimeout(ctx, maxTraffic)
	t.finish = finish
	for _, r := range regions {
		t.repeat(running, r, clickEvery, func(i int) error { return t.click(ctx, r, t.known[i%len(t.known)]) })
		write := func(kind string, fill func(w *Write, i int)) {
			t.repeat(running, r, writeEvery, func(i int) error {
				w := &Write{ID: fmt.Sprintf("%s-%s-%s-%d", key.Owner, r.Name, kind, i), Region: r}
				fill(w, i)
				return t.attempt(ctx, w)
			})
		}
		write("create", func(*Write, int) {})
		write("alias", func(w *Write, _ int) { w.Alias = w.ID })
		write("edit", func(w *Write, i int) { w.Edits = t.known[i%len(t.known)] })
	}
	return t, nil
}

func (t *Traffic) repeat(ctx context.Context, r *Region, interval time.Duration, do func(i int) error) {
	t.group.Go(func() error {
		for i := 0; ; i++ {
			running := retry.Pause(ctx, interval)
			if !running {
				return nil
			}
			r.inService.RLock()
			err := do(i)
			r.inService.RUnlock()
			if err != nil {
				return fmt.Errorf("traffic in %s: %w", r.Name, err)
			}
		}
	})
}

func (t *Traffic) click(ctx context.Context, r *Region, code string) error {
	if err := r.Click(ctx, code); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clicks[code]++
	return nil
}

func (t *Traffic) attempt(ctx context.Context, w *Write) error {
	_, err := t.send(ctx, w)
	w.Unanswered = client.Status(err) == http.StatusServiceUnavailable
	if err != nil && !w.Unanswered {
		return fmt.Errorf("%s: %w", w.ID, err)
	}
	t.mu.Lock()
	t.writes = append(t.writes, w)
	t.mu.Unlock()
	if w.Unanswered || w.Alias != "" || w.Edits != "" {
		return nil
	}
	return t.click(ctx, w.Region, w.Code)
}

func (t *Traffic) send(ctx context.Context, w *Write) (replayed bool, err error) {
	var header http.Header
	var link *api.Link
	owner := w.Region.Client(t.key.Token)
	options := []client.Option{client.IdempotencyKey(w.ID), client.ResponseHeader(&header)}
	if w.Edits != "" {
		link, err = owner.Edit(ctx, w.Edits, api.Edit{Title: &w.ID}, options...)
	} else {
		link, err = owner.Shorten(ctx, api.NewLink{LongURL: "https://example.org/", Alias: w.Alias, Title: w.ID}, options...)
	}
	if err != nil {
		return false, err
	}
	w.Code = link.Code
	return header.Get(api.ReplayedHeader) == "true", nil
}

// Stop reports any visit that was not redirected, and any write refused with other than a 503.
func (t *Traffic) Stop() error {
	t.finish()
	return t.group.Wait()
}

// Clicks is the number of redirects so far, by code.
func (t *Traffic) Clicks() map[string]uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.clicks)
}

// Writes lists the writes so far.
func (t *Traffic) Writes() []*Write {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.writes)
}

// Agreed is Agree for a stopped traffic's links and clicks.
func (t *Traffic) Agreed(ctx context.Context) error {
	return Agree(ctx, t.regions, t.key.Owner, t.Clicks())
}

// Retry sends each unanswered write again, once the regions agree. It is an error if the answer
// misreports whether the first attempt had happened, or if an acknowledged write had not.
func (t *Traffic) Retry(ctx context.Context) error {
	happened, err := t.happened(ctx)
	if err != nil {
		return err
	}
	var retrying errgroup.Group
	retrying.SetLimit(8)
	for _, w := range t.Writes() {
		retrying.Go(func() error { return t.retry(ctx, w, happened[w.ID]) })
	}
	return retrying.Wait()
}

func (t *Traffic) retry(ctx context.Context, w *Write, times int) (err error) {
	made := true
	for attempt := 1; w.Unanswered; attempt++ {
		made, err = t.send(ctx, w)
		if client.Status(err) == http.StatusServiceUnavailable && attempt < maxRetries {
			continue
		}
		if err != nil {
			return fmt.Errorf("retry %s: %w", w.ID, err)
		}
		if attempt > 1 && times == 0 {
			// An earlier retry may have been applied although it got a 503, so either answer is right.
			// EachOnce still checks that the write happened once.
			return nil
		}
		break
	}
	if times > 1 || made != (times == 1) {
		return fmt.Errorf("%s had happened %d times, but acknowledged or replayed is %t", w.ID, times, made)
	}
	return nil
}

// EachOnce returns nil if every write has happened exactly once.
func (t *Traffic) EachOnce(ctx context.Context) error {
	happened, err := t.happened(ctx)
	if err != nil {
		return err
	}
	for _, w := range t.Writes() {
		if happened[w.ID] != 1 {
			return fmt.Errorf("%s has happened %d times", w.ID, happened[w.ID])
		}
	}
	return nil
}

// happened counts the events that set each title, as the first region has them.
func (t *Traffic) happened(ctx context.Context) (map[string]int, error) {
	r := t.regions[0]
	times := map[string]int{}
	links, err := r.Links(ctx, t.key.Owner)
	if err != nil {
		return nil, err
	}
	for code, link := range links {
		if !slices.Contains(t.known, code) {
			times[link.Title]++
		}
	}
	for _, code := range t.known {
		for cursor := new(string); cursor != nil; {
			page, err := r.Admin().History(ctx, code, client.Param("cursor", *cursor))
			if err != nil {
				return nil, err
			}
			for _, event := range page.Events {
				times[event.Link.Title]++
			}
			cursor = page.NextCursor
		}
	}
	return times, nil
}
