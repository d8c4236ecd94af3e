package store

import (
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
)

// Visitors choose some of the values, so a bucket's shares and detail are bounded.
const (
	keptValues       = 500
	keptOwnerValues  = 2000
	keptCombinations = 4000
)

// heldLeaders bounds the links that a Sum holds while it adds.
const heldLeaders = 100 * keptLeaders

// Sum adds up any number of parts of one bucket.
type Sum struct {
	total    Part
	visitors clicks.Visitors
	shares   clicks.Shares
	leaders  leaders // nil for a link's bucket
	decoded  int     // bytes of shares, since they were compacted
}

// NewSum starts from an empty bucket.
func NewSum(of Bucket) *Sum { return &Sum{total: of.Empty()} }

// Add takes from a part only what a bucket of this width holds.
func (s *Sum) Add(part *Part) error {
	s.total.Step = max(s.total.Step, part.Step)
	s.total.Clicks += part.Clicks
	s.total.Bots += part.Bots
	if s.total.Width == AllTime {
		return nil
	}
	if s.total.Width <= WidestDetail {
		s.total.Details = append(s.total.Details, part.Details...)
	}
	if err := s.visitors.Add(part.Visitors); err != nil {
		return err
	}
	if err := s.addLeaders(part.Leaders); err != nil {
		return err
	}
	s.decoded += len(part.Shares)
	if s.decoded >= compactEvery {
		s.shares.Compact()
		s.decoded = 0
	}
	return blob.DecodeShares(&s.shares, part.Shares)
}

func (s *Sum) addLeaders(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	if s.leaders == nil {
		s.leaders = leaders{}
	}
	if len(s.leaders) > heldLeaders {
		s.leaders.trim(heldLeaders / 2)
	}
	return s.leaders.add(encoded)
}

// Bounded gives the sum as a bucket stores it.
func (s *Sum) Bounded() Part {
	if s.leaders == nil {
		s.shares.Trim(keptValues)
	} else {
		s.shares.Trim(keptOwnerValues)
		s.leaders.trim(keptLeaders)
	}
	s.total.Details = clicks.Bound(s.total.Details, keptCombinations)
	return s.whole()
}

func (s *Sum) whole() Part {
	part := s.total
	part.Visitors = s.visitors.Bytes()
	part.Shares = blob.EncodeShares(&s.shares)
	part.Leaders = s.leaders.encode()
	return part
}
