// Package pastvisits turns visits that another shortener has recorded into batches of the click log.
// It keeps of a visit only what an edge would.
package pastvisits

import (
	"hash/maphash"
	"regexp"
	"strings"
	"sync"
	"time"

	"waypost/internal/domain/agent"
	"waypost/internal/domain/api"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/referrer"
	pb "waypost/proto"
)

const (
	// clockAllowance is how far the other shortener's clock may be ahead.
	clockAllowance = time.Hour
	maxSourceBytes = 260
)

var countryCode = regexp.MustCompile(`^[A-Za-z]{2}$`)

// Span is a checked api.VisitSpan.
type Span struct {
	// Claim is what the link's event is to record. Its count and first visit are this span's own.
	Claim *pb.PulledVisits
	// Rows has tallies and detail, but no name, link or owner yet.
	Rows *pb.PastVisits
}

// Folder folds visits into tallies and detail. It is safe for concurrent use.
type Folder struct {
	// agents makes the classifier at its first use, since most consoles never import a visit.
	agents func() *agent.Classifier
	seed   maphash.Seed
}

// NewFolder makes a folder.
func NewFolder() *Folder {
	return &Folder{agents: sync.OnceValue(agent.NewClassifier), seed: maphash.MakeSeed()}
}

// Fold checks a span and sums its visits by minute. A span that only asks gives a Span without Rows.
func (f *Folder) Fold(given api.VisitSpan, now time.Time) (Span, error) {
	if err := check(given, now); err != nil {
		return Span{}, err
	}
	span := Span{Claim: &pb.PulledVisits{Source: strings.ToLower(given.Source)}}
	if given.Until.IsZero() {
		return span, nil
	}
	span.Claim.From = max(given.From.Unix(), 0)
	span.Claim.Until = given.Until.Unix()
	span.Claim.Count = uint64(len(given.Visits))
	span.Claim.FirstVisit = given.Until.Unix()
	span.Rows = new(pb.PastVisits)
	tallies := map[int64]*pb.Tally{}
	for _, visit := range given.Visits {
		span.Claim.FirstVisit = min(span.Claim.FirstVisit, visit.At.Unix())
		minute := visit.At.Unix() / 60
		if tallies[minute] == nil {
			tallies[minute] = &pb.Tally{Minute: minute}
			span.Rows.Tallies = append(span.Rows.Tallies, tallies[minute])
		}
		if visit.Bot {
			tallies[minute].BotClicks++
			continue
		}
		tallies[minute].Clicks++
		span.Rows.Details = append(span.Rows.Details, &pb.Detail{Minute: minute, Kept: 1, Dimensions: f.dimensionsOf(visit)})
	}
	return span, nil
}

func check(span api.VisitSpan, now time.Time) error {
	switch {
	case span.Source == "" || len(span.Source) > maxSourceBytes:
		return problem.Invalid("source", "source must be the link's host at the other shortener, in up to %d bytes", maxSourceBytes)
	case span.Until.IsZero() != (len(span.Visits) == 0):
		return problem.Invalid("visits", "give both until and at least one visit, or neither")
	case span.From.Nanosecond() != 0 || span.Until.Nanosecond() != 0:
		return problem.Invalid("until", "from and until must be whole seconds")
	case span.Until.After(now.Add(clockAllowance)):
		return problem.Invalid("until", "until is in the future")
	}
	oldest := now.AddDate(-api.MaxVisitYears, 0, 0)
	for i, visit := range span.Visits {
		if visit.At.Before(oldest) {
			return problem.Invalid("visits", "visits[%d] has no time, or is older than the limit of %d years", i, api.MaxVisitYears)
		}
		if visit.At.Before(span.From) || !visit.At.Before(span.Until) {
			return problem.Invalid("visits", "visits[%d] is not between from and until", i)
		}
	}
	return nil
}

func (f *Folder) dimensionsOf(visit api.PastVisit) *pb.Dimensions {
	userAgent := []byte(visit.UserAgent[:min(len(visit.UserAgent), agent.MaxBytes)])
	class := f.agents().Classify(maphash.Bytes(f.seed, userAgent), userAgent, agent.Hints{})
	found := &pb.Dimensions{
		Device: class.Device(), Os: class.OS(), Browser: class.Browser(), Referrer: dimension.Table[dimension.Referrer].Absent,
	}
	if visit.Referrer != "" {
		found.Referrer = referrer.Site(referrer.HostOf([]byte(visit.Referrer)))
	}
	if countryCode.MatchString(visit.Country) {
		found.Country = strings.ToUpper(visit.Country)
	}
	return found
}
