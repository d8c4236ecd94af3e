package clicks

import (
	"strconv"
	"strings"

	"waypost/internal/domain/dimension"
	pb "waypost/proto"
)

// Values with a meaning of their own.
const (
	Unknown = "unknown"
	Other   = "other" // all the values that are too rare to keep
)

const maxValueBytes = 256

// Values describe a click, by dimension. Once stored, none is empty.
type Values [dimension.Count]string

// ValuesOf describes a click seen in a region. It uses reflection, so it is too slow for the edges' batches.
func ValuesOf(d *pb.Dimensions, region uint32) Values {
	var values Values
	for _, id := range dimension.InBatch {
		values[id] = d.ProtoReflect().Get(id.Field()).String()
	}
	values[dimension.Region] = RegionValue(region)
	values.Store()
	return values
}

// Store turns each value into its StoredValue.
func (v *Values) Store() {
	for i, value := range v {
		v[i] = StoredValue(value)
	}
}

// StoredValue is the form in which a value is kept and compared.
func StoredValue(value string) string {
	switch {
	case value == "":
		return Unknown
	case len(value) > maxValueBytes:
		return strings.ToValidUTF8(value[:maxValueBytes], "")
	}
	return value
}

// RegionValue is a region's id as a value: unlike its name, the id never changes.
func RegionValue(id uint32) string { return strconv.Itoa(int(id)) }

// Filter holds the wanted value of each dimension, or "" for any.
type Filter Values

// Empty reports whether the filter lets every click through.
func (f *Filter) Empty() bool { return *f == Filter{} }

// Matches reports whether a click has every wanted value.
func (f *Filter) Matches(values *Values) bool {
	for i := range f {
		if f[i] != "" && f[i] != values[i] {
			return false
		}
	}
	return true
}
