package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

const (
	// The defaults of --create-rate and --create-burst.
	defaultCreateRate, defaultCreateBurst = 100, 1000
	// flatOut ignores Retry-After, yet keeps quick refusals from turning the load generator into a busy loop.
	flatOut = 20 * time.Millisecond
)

func heavyEdits(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	return func(ctx context.Context) excessOutcome {
		answers := callers{count: 4, every: flatOut}.repeat(ctx, t.length, func() int {
			status, _ := discardAnswer(ctx, o.api, http.MethodPatch, "/v1/links/"+heavyCode, titleEdit(heavyVersions+int(o.serial.Add(1))))
			return status
		})
		return excessOutcome{got: answers.String(), right: t.served(answers, http.StatusOK)}
	}, nil
}

func passwordBulk(_ context.Context, o *firstOwner, _ turn) (excessRun, error) {
	links := make([]api.NewLink, 200)
	for i := range links {
		links[i] = api.NewLink{LongURL: destination, Options: api.Options{Password: new(fmt.Sprint("password-", o.serial.Add(1)))}}
	}
	return func(ctx context.Context) excessOutcome {
		began := time.Now()
		result, err := o.api.Bulk(ctx, "create", links)
		if err != nil {
			return excessOutcome{got: err.Error()}
		}
		answers := statusCounts{}
		for _, item := range result.Results {
			answers[item.Status]++
		}
		return excessOutcome{got: fmt.Sprintf("%s in %s", answers, secondsSince(began)), right: answers[http.StatusCreated] == len(links)}
	}, nil
}

func oneItemBulks(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	return func(ctx context.Context) excessOutcome {
		began := time.Now()
		answers := callers{count: 32, every: flatOut, staggered: true}.repeat(ctx, t.length, func() int {
			result, err := o.api.Bulk(ctx, "create", []api.NewLink{{LongURL: destination}})
			if err != nil {
				return statusOfCall(err)
			}
			return result.Results[0].Status
		})
		allowed := defaultCreateBurst + int(defaultCreateRate*time.Since(began).Seconds())
		// Staying far below the limit shows nothing, unless other inputs took the owner's share.
		reached := t.together || answers[http.StatusTooManyRequests] > 0 || answers[http.StatusCreated] >= allowed*3/4
		return excessOutcome{
			got:   fmt.Sprintf("%s, where the limit allows %s", answers, grouped(allowed)),
			right: t.served(answers, http.StatusCreated) && reached && answers[http.StatusCreated] <= allowed,
		}
	}, nil
}

// linkErasures erases new links, one after the other, and ends once the server has confirmed them all.
func linkErasures(ctx context.Context, o *firstOwner, _ turn) (excessRun, error) {
	const links = 100
	prefix := fmt.Sprint("erased", o.serial.Add(1))
	if err := importNumbered(ctx, o.admin, prefix, links, client.Param("owner", firstName)); err != nil {
		return nil, err
	}
	return func(ctx context.Context) excessOutcome {
		began := time.Now()
		for i := range links {
			if _, err := o.admin.Erase(ctx, numberedCode(prefix, i)); err != nil {
				return excessOutcome{got: fmt.Sprintf("erasure %d failed: %v", i+1, err)}
			}
		}
		if err := keepTrying(ctx, func() error { return o.system.ErasuresDone(ctx) }); err != nil {
			return excessOutcome{got: fmt.Sprintf("not done in %s: %v", secondsSince(began), err)}
		}
		return excessOutcome{got: "done in " + secondsSince(began), right: true}
	}, nil
}
