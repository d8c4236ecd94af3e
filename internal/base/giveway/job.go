package giveway

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A job gives way to quick requests for at most 1/deadlineShare of the time left until its deadline.
const deadlineShare = 8

// job is work that is done for one owner.
type job struct {
	owner string
	// yielded is the nanoseconds for which it has given way to quick requests.
	yielded atomic.Int64
}

type jobKey struct{}

// For begins an owner's job. A job never gives way to its own owner's requests.
func For(ctx context.Context, owner string) context.Context {
	return context.WithValue(ctx, jobKey{}, &job{owner: owner})
}

// Yielded is how long the job has given way to quick requests, which is not its owner's doing.
func Yielded(ctx context.Context) time.Duration { return time.Duration(jobOf(ctx).yielded.Load()) }

// jobOf gives background work a new job each time, so it has no owner and keeps no count of its waits.
func jobOf(ctx context.Context) *job {
	if j, ok := ctx.Value(jobKey{}).(*job); ok {
		return j
	}
	return new(job)
}

// spareTime is how much longer the job can give way without putting its deadline at risk.
func spareTime(ctx context.Context) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return math.MaxInt64
	}
	return time.Until(deadline)/deadlineShare - Yielded(ctx)
}

func (j *job) noteYield(began time.Time) { j.yielded.Add(int64(time.Since(began))) }
