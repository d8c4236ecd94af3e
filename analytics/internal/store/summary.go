package store

import (
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

// TopLinks is how many a selection's stats name.
const TopLinks = 100

// compactEvery is how many bytes of blobs a Summary decodes before it compacts its shares.
const compactEvery = 4 << 20

// Summary is the sum of the detail within Query.Detail.
type Summary struct {
	All    clicks.Weight // whether or not it matches the filter
	Shares clicks.Shares // of what matches
	// Matches is set under a filter. A key can be any minute of the
	// Query.Detail bucket that its clicks fall in.
	Matches map[clicks.Minute]clicks.Weight

	// ByLink has people's clicks on at least the top links of a selection. Under a filter it has
	// the weight of the matching detail instead.
	ByLink map[link.Key]float64
	// Imported is the sum of a selection's imported clicks.
	Imported uint64

	decoded int // bytes, since the shares were compacted
}

// Credit adds to a link's entry in ByLink.
func (s *Summary) Credit(key link.Key, amount float64) {
	if s.ByLink == nil {
		s.ByLink = map[link.Key]float64{}
	}
	if amount > 0 {
		s.ByLink[key] += amount
	}
}

// Top lists the TopLinks first links of ByLink, largest first.
func (s *Summary) Top() []link.Key { return largest(s.ByLink, TopLinks) }

// AddShares counts a bucket's encoded shares.
func (s *Summary) AddShares(encoded []byte) error {
	s.compactAfter(len(encoded))
	return blob.DecodeShares(&s.Shares, encoded)
}

// AddShare counts weight towards one value.
func (s *Summary) AddShare(id dimension.ID, value string, weight clicks.Weight) {
	s.compactAfter(len(value))
	s.Shares.Add(id, value, weight)
}

func (s *Summary) compactAfter(decoded int) {
	s.decoded += decoded
	if s.decoded >= compactEvery {
		s.Shares.Compact()
		s.decoded = 0
	}
}
