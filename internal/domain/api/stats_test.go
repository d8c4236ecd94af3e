package api

import (
	"maps"
	"slices"
	"testing"

	"waypost/internal/domain/dimension"
)

func TestEveryDimensionIsAFilter(t *testing.T) {
	got := slices.Sorted(maps.Keys(new(StatsParams).byDimension()))
	if want := slices.Sorted(slices.Values(dimension.Names())); !slices.Equal(got, want) {
		t.Errorf("the filters are %v and the dimensions %v: run go generate ./internal/domain/api", got, want)
	}
}
