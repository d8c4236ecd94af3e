package past

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

// widestBucket is how long before a change the clicks can be that are stored together with later ones.
const widestBucket = 15 * time.Minute

// Start is when a split took its present form.
type Start struct {
	At time.Time
	// NamesReused means that shortly before, another split or rule may have had one of its variants' names.
	NamesReused bool
	// Found is false if the history could not be read that far back. The split is then at least as old as At.
	Found bool
}

// search follows one split back through the versions.
type search struct {
	Start
	rule    *pb.Rule
	tracked bool // whether the link tracks conversions now
	done    bool
}

// Starts gives the Start of each of splits, which are rules of current.
func Starts(ctx context.Context, history History, current *pb.LinkEvent, splits []*pb.Rule) []Start {
	if len(splits) == 0 {
		return nil
	}
	searches := make([]search, len(splits))
	for i, rule := range splits {
		searches[i] = search{Start: Start{At: current.GetAt().AsTime()}, rule: rule, tracked: current.GetSettings().GetTrackConversions()}
	}
	r := &reader{history: history}
	failed := false
	for older, err := range r.before(ctx, current) {
		if err != nil {
			failed = true
			break
		}
		for i := range searches {
			searches[i].step(older)
		}
		if !slices.ContainsFunc(searches, func(s search) bool { return !s.done }) {
			break
		}
	}
	starts := make([]Start, len(searches))
	for i, s := range searches {
		starts[i] = s.Start
		switch {
		case s.done:
		case failed:
			starts[i].NamesReused = true
		default:
			starts[i].Found = true // The history begins here.
		}
	}
	return starts
}

// step takes the next older version.
func (s *search) step(older *pb.LinkEvent) {
	if s.done {
		return
	}
	rules, at := older.GetSettings().GetRules(), older.GetAt().AsTime()
	// Visitors who got no token could not convert, and would lower the rates.
	lackedTokens := s.tracked && !older.GetSettings().GetTrackConversions()
	if !s.Found && !lackedTokens && slices.ContainsFunc(rules, s.isSameSplit) {
		s.At = at
		return
	}
	s.Found = true
	s.NamesReused = slices.ContainsFunc(rules, s.sharesAName)
	s.done = s.NamesReused || at.Before(s.At.Truncate(widestBucket))
}

// isSameSplit also compares the rules' names, since a new name shares the visitors out anew.
func (s *search) isSameSplit(other *pb.Rule) bool {
	return other.GetName() == s.rule.GetName() &&
		slices.EqualFunc(other.GetSplit(), s.rule.GetSplit(), func(a, b *pb.Variant) bool { return proto.Equal(a, b) })
}

func (s *search) sharesAName(other *pb.Rule) bool {
	return slices.ContainsFunc(s.rule.GetSplit(), func(own *pb.Variant) bool {
		isNamesake := func(v *pb.Variant) bool { return v.GetName() == own.GetName() }
		return other.GetName() == own.GetName() || slices.ContainsFunc(other.GetSplit(), isNamesake)
	})
}
