package stats

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/problem"
)

// filterOf turns filters as an owner writes them into stored values.
func (r Reporter) filterOf(filters map[string]string) (clicks.Filter, error) {
	var filter clicks.Filter
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		id, found := dimension.Named(name)
		if !found {
			return filter, problem.Invalid(name, "%.64q is no dimension: filter by %s", name, strings.Join(dimension.Names(), ", "))
		}
		if filters[name] == "" {
			continue
		}
		value, err := r.storedValue(id, filters[name])
		if err != nil {
			return filter, err
		}
		filter[id] = value
	}
	return filter, nil
}

func (r Reporter) storedValue(id dimension.ID, value string) (string, error) {
	if value == clicks.Unknown || value == clicks.Other {
		return value, nil
	}
	if id == dimension.Region {
		return r.storedRegion(value)
	}
	if normalize := dimension.Table[id].Normalize; normalize != nil {
		value = normalize(value)
	}
	return clicks.StoredValue(value), nil
}

func (r Reporter) storedRegion(name string) (string, error) {
	var names []string
	for _, origin := range r.Mesh.Origins {
		if origin.Name == name {
			return clicks.RegionValue(origin.ID), nil
		}
		names = append(names, origin.Name)
	}
	return "", problem.Invalid("region", "region %.64q must be one of %s", name, strings.Join(names, ", "))
}

// shownValue turns a stored value into what an owner sees.
func (r Reporter) shownValue(id dimension.ID, value string) string {
	if id == dimension.Region {
		if region, err := strconv.ParseUint(value, 10, 32); err == nil {
			return r.Mesh.RegionName(uint32(region))
		}
	}
	return value
}
