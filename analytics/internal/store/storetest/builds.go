package storetest

import (
	"encoding/binary"
	"maps"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/dimension"
)

// OtherBuild encodes unsampled clicks as a build with that many dimensions would. Every value is "x".
func OtherBuild(dimensions dimension.ID, count uint64) (details, shares []byte) {
	const value = "\x01x"
	weight := binary.AppendUvarint(nil, count<<1)
	details = binary.AppendUvarint(nil, uint64(dimensions))
	for id := range dimensions {
		details = append(details, value...)
		shares = binary.AppendUvarint(shares, uint64(id))
		shares = append(shares, value...)
		shares = append(shares, weight...)
	}
	return append(details, weight...), shares
}

// otherBuildsDimensions seeds a store with an older and a newer build's clicks, and adds some of its own.
func otherBuildsDimensions(s *subject) {
	const last = dimension.Count - 1
	s.must(s.BeginSeed(s.Context()))
	for dimensions, count := range map[dimension.ID]uint64{dimension.Count - 1: 100, dimension.Count + 1: 20} {
		encoded, shares := OtherBuild(dimensions, count)
		details, err := blob.DecodeDetails(nil, encoded)
		s.must(err)
		var parts []store.Part
		for _, width := range clicks.Tiers {
			parts = append(parts, store.Part{Key: menu, Width: width, Tally: clicks.Tally{Start: base.Floor(width), Clicks: count}, Shares: shares})
		}
		parts[0].Details = details
		s.must(s.Seed(s.Context(), parts))
	}
	s.must(s.EndSeed(s.Context(), nil))
	own := row(menu, base, 3, nil)
	own.Details[0].Values[dimension.Country] = "x"
	own.Details[0].Values[last] = "y"
	s.add(0, own)

	want := map[string]clicks.Weight{clicks.Unknown: {Kept: 100, Sum: 100}, "x": {Kept: 20, Sum: 20}, "y": {Kept: 3, Sum: 3}}
	for _, when := range []string{"before a roll-up", "after a roll-up"} {
		for _, filter := range []clicks.Filter{{}, {dimension.Country: "x"}} {
			if _, summary := s.read(menu, filter, base, base+clicks.Day); !maps.Equal(summary.Shares[last], want) {
				s.Errorf("%s, filter %q: the last dimension has %v, want %v", when, filter, summary.Shares[last], want)
			}
		}
		s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	}
}
