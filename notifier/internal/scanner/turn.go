package scanner

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// harmless is asked about to tell a service that is down from one that refuses certain destinations.
	harmless = "https://example.com/"

	longestBackoff    = time.Minute
	longestRetryAfter = time.Hour
)

// turn checks a queue's first destinations at once. Those that get no verdict are set aside. Those that were over a
// quota keep their place instead, if the turn had any verdict: so a tight quota loses none, and none can stop the queue.
func (r *run) turn(ctx context.Context, q *queue) error {
	q.jobs = slices.DeleteFunc(q.jobs, r.isErased)
	var parts [][]string // Of each job.
	room := r.turnSize
	for _, j := range q.jobs {
		part := j.destinations[:min(len(j.destinations), room)]
		parts = append(parts, part)
		room -= len(part)
	}
	destinations := slices.Concat(parts...)
	outcomes := r.judge(ctx, destinations)
	if err := ctx.Err(); err != nil {
		return err
	}
	anyVerdict := slices.ContainsFunc(destinations, func(destination string) bool { return outcomes[destination].err == nil })
	defer func() { q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool { return len(j.destinations) == 0 }) }()
	for i, part := range parts {
		j := q.jobs[i]
		if err := r.blockForHits(ctx, j, part, outcomes); err != nil {
			return err
		}
		var kept []string
		for _, destination := range part {
			result := outcomes[destination]
			switch {
			case result.overQuota && anyVerdict:
				kept = append(kept, destination)
			case result.err != nil:
				r.setAside(j, destination)
			case j.retry != nil:
				r.endRetry(j.retry)
			}
		}
		j.destinations = append(kept, j.destinations[len(part):]...)
	}
	return nil
}

func (r *run) isErased(j *job) bool { return r.Reader.Control.Erased(j.key, j.owner) }

// judge asks about each destination that has no recent verdict.
func (r *run) judge(ctx context.Context, destinations []string) map[string]*outcome {
	outcomes, asked := map[string]*outcome{}, map[string]*outcome{}
	var asking sync.WaitGroup
	for _, destination := range destinations {
		if outcomes[destination] != nil {
			continue
		}
		recent, known := r.verdicts.get(r.digestOf(destination), time.Now())
		result := &outcome{verdict: recent}
		outcomes[destination] = result
		if !known {
			asked[destination] = result
			asking.Go(func() { *result = r.ask(ctx, destination) })
		}
	}
	asking.Wait()
	if ctx.Err() != nil {
		return nil
	}
	failures := 0
	for destination, result := range asked {
		if result.err == nil {
			r.verdicts.put(r.digestOf(destination), result.verdict, time.Now())
			continue
		}
		failures++
		r.noteError(result.err)
		if result.overQuota || result.retryAfter > 0 {
			r.pause(max(result.retryAfter, time.Second))
		}
	}
	if failures > 0 && failures == len(asked) {
		r.pause(0)
	}
	return outcomes
}

// pause stops the turns until a probe has succeeded, which comes no sooner than after the wait.
func (r *run) pause(wait time.Duration) {
	at := time.Now().Add(min(wait, longestRetryAfter))
	if at.After(r.probeAt) {
		r.probeAt = at
	}
	r.down = r.down || wait > 0
}

// probe ends a pause if the service answers, and otherwise backs off.
func (r *run) probe(ctx context.Context) {
	result := r.ask(ctx, harmless)
	if result.err == nil {
		if r.backoff > 0 {
			r.logger.Info("the scanning service answers again")
		}
		r.probeAt, r.backoff, r.down = time.Time{}, 0, false
		return
	}
	if ctx.Err() != nil {
		return
	}
	if r.backoff == 0 {
		r.logger.Warn("the scanning service is down, and changes wait for it", "error", result.err)
	}
	r.noteError(result.err)
	r.backoff = min(max(2*r.backoff, time.Second), longestBackoff)
	r.pause(max(r.backoff, result.retryAfter))
}

// blockForHits leaves it to the writer which hits are new.
func (r *run) blockForHits(ctx context.Context, j *job, destinations []string, outcomes map[string]*outcome) error {
	command := &pb.Command{Action: &pb.Command_BlockLink{BlockLink: &pb.Block{Key: j.key.Proto()}}}
	for _, destination := range destinations {
		for _, threat := range outcomes[destination].threats {
			finding := r.digestOf(fmt.Sprintf("%q %q %q %q", j.key.Domain, j.key.Code, destination, threat.name))
			command.Hits = append(command.Hits, &pb.Hit{Destination: destination, Finding: finding[:], Reason: threat.reason})
		}
	}
	if len(command.Hits) == 0 {
		return nil
	}
	result, err := r.send(ctx, r.Reader.Mesh.Origin(j.origin), command)
	refusal := problem.As(err)
	if refusal != nil && refusal.Status == http.StatusNotFound {
		return nil
	}
	if err != nil {
		return fmt.Errorf("block a link: %w", err)
	}
	if block := result.GetControl().GetLinkBlocked(); block != nil {
		r.metrics.blocks.Inc()
		r.logger.Info("blocked a link", "link", j.key.String(), "owner", j.owner, "reason", block.GetReason())
	}
	return nil
}
