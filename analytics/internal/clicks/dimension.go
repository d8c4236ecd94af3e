package clicks

import (
	"strconv"
	"strings"

	pb "waypost/proto"
)

// Dimension is one way to break clicks down. The numbers are stored: only append.
type Dimension int

// The dimensions.
const (
	Country Dimension = iota
	Referrer
	Device
	Browser
	OS
	Region
	UTMSource
	UTMMedium
	UTMCampaign
	Trigger
	Variant
	DimensionCount
)

// DimensionNames are the API's names, by Dimension.
var DimensionNames = [DimensionCount]string{
	"country", "referrer", "device", "browser", "os", "region",
	"utm_source", "utm_medium", "utm_campaign", "trigger", "variant",
}

// Values with a meaning of their own.
const (
	Unknown = "unknown"
	Other   = "other" // the long tail
)

const maxValueBytes = 256

// Values describe a click. None is empty.
type Values [DimensionCount]string

// ValuesOf describes a click seen in a region.
func ValuesOf(d *pb.Dimensions, region uint32) Values {
	values := Values{
		d.GetCountry(), d.GetReferrer(), d.GetDevice(), d.GetBrowser(), d.GetOs(), RegionValue(region),
		d.GetUtmSource(), d.GetUtmMedium(), d.GetUtmCampaign(), d.GetTrigger(), d.GetVariant(),
	}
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

// Any reports whether the filter lets every click through.
func (f *Filter) Any() bool { return *f == Filter{} }

// Matches reports whether a click has every wanted value.
func (f *Filter) Matches(values *Values) bool {
	for i := range f {
		if f[i] != "" && f[i] != values[i] {
			return false
		}
	}
	return true
}
