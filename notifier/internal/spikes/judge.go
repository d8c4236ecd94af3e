package spikes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// candidate is a link whose rate is high enough to compare with its past.
type candidate struct {
	key   link.Key
	owner string
	// beginning is the time before which it had no clicks, or zero if unknown.
	beginning time.Time
	// rate is its highest since it became a candidate, and at is when it had that.
	rate float64
	at   time.Time
}

// history gives a link's people in the whole minutes from one time up to another.
type history interface {
	minutes(ctx context.Context, of candidate, from, to time.Time) (series, error)
}

// episodes holds each link's latest episode, for all notifiers of a region. The bucket is one.
type episodes interface {
	LoadRevision(ctx context.Context, key string, value proto.Message) (revision uint64, err error)
	Update(ctx context.Context, key string, value proto.Message, expected uint64) (revision uint64, err error)
}

// judge decides whether a candidate is a new spike, and reports it. It keeps no state and reads no clock.
type judge struct {
	least    float64
	history  history
	episodes episodes
	report   func(context.Context, *pb.Spike) error
}

// noRate is a threshold that no link reaches.
var noRate = math.Inf(1)

// check gives the rate from which the link is worth another check. After an error it can be repeated.
func (j judge) check(ctx context.Context, c candidate) (threshold float64, err error) {
	minute := c.at.Truncate(time.Minute)
	recent, err := j.history.minutes(ctx, c, minute.Add(-recentSpan), minute)
	if err != nil {
		return 0, err
	}
	usual := recent.median()
	threshold = thresholdOf(usual, j.least)
	if c.rate < threshold { // A link that is simply busy costs one query.
		return threshold, nil
	}
	var heights [rhythmDays]float64
	for i := range heights {
		then := minute.Add(-time.Duration(i+1) * 24 * time.Hour)
		if then.Add(rhythmSlack).Before(c.beginning) { // Most links that spike are new.
			break
		}
		day, err := j.history.minutes(ctx, c, then.Add(-rhythmSlack), then.Add(rhythmSlack))
		if err != nil {
			return 0, err
		}
		heights[i] = day.height()
	}
	usual = max(usual, rhythmOf(heights))
	threshold = thresholdOf(usual, j.least)
	if c.rate < threshold {
		return threshold, nil
	}
	return noRate, j.reportOnce(ctx, c, usual, recent)
}

// reportOnce saves an episode before it reports it. Of two notifiers only one can save, and whoever
// finds an episode unreported, as after a crash, reports it under the same id.
func (j judge) reportOnce(ctx context.Context, c candidate, usual float64, recent series) error {
	key := episodeKey(c.key)
	episode := new(pb.SpikeEpisode)
	revision, err := j.episodes.LoadRevision(ctx, key, episode)
	if err != nil {
		return fmt.Errorf("load the last episode: %w", err)
	}
	seenAt := episode.GetSeenAt().AsTime()
	isNew := !recent.goesOn(seenAt, usual, j.least)
	if isNew {
		episode = &pb.SpikeEpisode{Spike: &pb.Spike{Id: rand.Text(), Rate: c.rate, UsualRate: usual}}
	}
	if isNew || c.at.Sub(seenAt) > renewAfter {
		episode.SeenAt = timestamppb.New(c.at)
		revision, err = j.episodes.Update(ctx, key, episode, revision)
		if err != nil {
			return fmt.Errorf("save an episode: %w", err)
		}
	}
	if episode.GetReported() {
		return nil
	}
	spike := proto.CloneOf(episode.GetSpike())
	spike.Key, spike.Owner = c.key.Proto(), c.owner
	if err := j.report(ctx, spike); err != nil {
		return fmt.Errorf("report a spike: %w", err)
	}
	episode.Reported = true
	if _, err := j.episodes.Update(ctx, key, episode, revision); err != nil {
		return fmt.Errorf("mark an episode as reported: %w", err)
	}
	return nil
}

// episodeKey is a hash, since a code can hold any character.
func episodeKey(key link.Key) string {
	return fmt.Sprintf("spike.%x", sha256.Sum256([]byte(key.String())))
}
