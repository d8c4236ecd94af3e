// Package dimension holds the one table of the ways in which clicks are broken down and filtered.
// The edge's batches, both stats stores, the API and the CLI all follow from it.
package dimension

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	pb "waypost/proto"
)

// ID is a dimension's place in Table. IDs are stored, so a new one goes last.
type ID int

// The dimensions.
const (
	Country ID = iota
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
	UTMTerm
	UTMContent
	Count
)

// Table describes every dimension. To add one, give it a field in click.proto's Dimensions and
// a row here, have the edge find its value, and regenerate the protobuf code and package api.
var Table = [Count]Dimension{
	Country:     {Name: "country", Normalize: strings.ToUpper},
	Referrer:    {Name: "referrer", Normalize: strings.ToLower, FreeText: true, Absent: "direct"},
	Device:      {Name: "device"},
	Browser:     {Name: "browser"},
	OS:          {Name: "os"},
	Region:      {Name: "region"},
	UTMSource:   {Name: "utm_source", FreeText: true, Absent: "none"},
	UTMMedium:   {Name: "utm_medium", FreeText: true, Absent: "none"},
	UTMCampaign: {Name: "utm_campaign", FreeText: true, Absent: "none"},
	Trigger:     {Name: "trigger"},
	Variant:     {Name: "variant", Absent: "none"},
	UTMTerm:     {Name: "utm_term", FreeText: true, Absent: "none"},
	UTMContent:  {Name: "utm_content", FreeText: true, Absent: "none"},
}

// Dimension is a row of Table.
type Dimension struct {
	// Name is used for the API's filter and breakdown, the protobuf field and the ClickHouse column.
	Name string
	// Normalize, if set, gives a filter's value the case that stored values have.
	Normalize func(string) string
	// FreeText marks a value that is copied from the request, so that visitors can choose it.
	// When a bucket holds too many combinations of values, these are given up first.
	FreeText bool
	// Absent is the value of a click that has none, such as a visit without a referrer.
	// If it is empty, such a click counts as unknown.
	Absent string
}

// Names lists the dimensions' names, in the order of their IDs.
func Names() []string {
	names := make([]string, Count)
	for id := range Count {
		names[id] = Table[id].Name
	}
	return names
}

// Named finds a dimension by its name.
func Named(name string) (id ID, found bool) {
	index := slices.IndexFunc(Table[:], func(d Dimension) bool { return d.Name == name })
	return ID(index), index >= 0
}

// Where lists the dimensions that meet a condition.
func Where(meets func(ID) bool) []ID {
	var ids []ID
	for id := range Count {
		if meets(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Field is the dimension's field in pb.Dimensions. It is nil for Region, which a batch names once for all its rows.
func (id ID) Field() protoreflect.FieldDescriptor { return fields[id] }

// fields are looked up once, since an import of past visits needs them for every row.
var fields = func() (byID [Count]protoreflect.FieldDescriptor) {
	all := new(pb.Dimensions).ProtoReflect().Descriptor().Fields()
	for id := range Count {
		byID[id] = all.ByName(protoreflect.Name(Table[id].Name))
	}
	return byID
}()

// InBatch lists the dimensions that pb.Dimensions holds. Its fields are numbered from 1 in this order.
var InBatch = Where(func(id ID) bool { return id != Region })
