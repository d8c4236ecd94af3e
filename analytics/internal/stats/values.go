package stats

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/problem"
)

// filterOf turns filters as an owner writes them into stored values.
func (r Reporter) filterOf(filters map[string]string) (filter clicks.Filter, err error) {
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		dimension := slices.Index(clicks.DimensionNames[:], name)
		if dimension < 0 {
			return filter, problem.Invalid(name, "%.64q is no dimension: filter by %s",
				name, strings.Join(clicks.DimensionNames[:], ", "))
		}
		if filters[name] == "" {
			continue
		}
		if filter[dimension], err = r.storedValue(clicks.Dimension(dimension), filters[name]); err != nil {
			return filter, err
		}
	}
	return filter, nil
}

func (r Reporter) storedValue(dimension clicks.Dimension, value string) (string, error) {
	switch {
	case value == clicks.Unknown || value == clicks.Other:
	case dimension == clicks.Country:
		value = strings.ToUpper(value)
	case dimension == clicks.Referrer:
		value = strings.ToLower(value)
	case dimension == clicks.Region:
		var names []string
		for _, origin := range r.Mesh.Origins {
			if origin.Name == value {
				return clicks.RegionValue(origin.ID), nil
			}
			names = append(names, origin.Name)
		}
		return "", problem.Invalid("region", "region %.64q must be one of %s", value, strings.Join(names, ", "))
	}
	return clicks.StoredValue(value), nil
}

func (r Reporter) shownValue(dimension clicks.Dimension, value string) string {
	if dimension == clicks.Region {
		if id, err := strconv.ParseUint(value, 10, 32); err == nil {
			return r.Mesh.RegionName(uint32(id))
		}
	}
	return value
}
