package store

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Conversions holds one row for each conversion. Each counts at the minute of its click.
type Conversions interface {
	// PutConversions keeps, of all reports with the same owner, event and id, the first by CompareReports.
	// So it can be repeated, and the order of calls does not matter.
	PutConversions(ctx context.Context, reports []*pb.Conversion) error
	// SumConversions passes visit the sums by event and currency, ordered by event.
	SumConversions(ctx context.Context, query ConversionQuery, visit func(ConversionSum)) error
	// ConversionsByValue counts by one of ConversionDimensions. It gives the MaxConversionGroups most frequent values.
	ConversionsByValue(ctx context.Context, query ConversionQuery, by dimension.ID) (map[string]uint64, error)
	// ConversionsByVariant counts a link's conversions in [from, to). It gives the MaxConversionGroups largest
	// groups, the largest first.
	ConversionsByVariant(ctx context.Context, key link.Key, from, to clicks.Minute) ([]VariantConversions, error)
	// EachConversion passes visit every conversion that counts.
	EachConversion(ctx context.Context, visit func(*pb.Conversion) error) error
}

// MaxConversionGroups bounds an answer, since owners can make up any number of events and variants.
const MaxConversionGroups = 1000

// ConversionDimensions are those that a click's token holds. Each is a column of the dimension's name.
var ConversionDimensions = []dimension.ID{dimension.Variant, dimension.Country, dimension.Device}

// ConversionQuery asks for the conversions of a link, or of a selection, whose clicks were in [From, To).
type ConversionQuery struct {
	Key      link.Key
	Among    *Selection
	From, To clicks.Minute
	// Filter is heeded only for ConversionDimensions.
	Filter clicks.Filter
}

// ConversionSum adds up the conversions of one event in one currency.
type ConversionSum struct {
	Event    string
	Currency string // "" for those without an amount
	Count    uint64
	// Amount is exact up to 2^53, and unlike an integer cannot overflow.
	Amount float64
}

// VariantConversions counts the conversions of one variant and event.
type VariantConversions struct {
	Variant, Event string
	Count          uint64
	// Clicks is how many distinct clicks they came from.
	Clicks uint64
}

// CompareReports orders the reports of one conversion, the earliest first. It goes by their content alone,
// so every region settles on the same one.
func CompareReports(a, b *pb.Conversion) int {
	return cmp.Or(
		cmp.Compare(a.GetReportedAt(), b.GetReportedAt()),
		cmp.Compare(a.GetClick(), b.GetClick()),
		cmp.Compare(a.GetAmount(), b.GetAmount()),
		cmp.Compare(a.GetCurrency(), b.GetCurrency()),
	)
}

// ConversionColumns names a conversion's columns in both stores, in the order of ConversionValues and ScanConversions.
const ConversionColumns = `owner, event, id, reported, click, amount, currency, domain, code, minute, variant, country, device`

// ConversionValues gives the values of ConversionColumns.
func ConversionValues(c *pb.Conversion) []any {
	return []any{
		c.GetOwner(), c.GetEvent(), c.GetId(), c.GetReportedAt(), c.GetClick(), c.GetAmount(), c.GetCurrency(),
		c.GetKey().GetDomain(), c.GetKey().GetCode(), c.GetMinute(),
		clicks.StoredValue(c.GetVariant()), clicks.StoredValue(c.GetCountry()), clicks.StoredValue(c.GetDevice()),
	}
}

// ScanConversions gives the destinations for ConversionColumns, and a function that passes visit a copy of what they hold.
func ScanConversions(visit func(*pb.Conversion) error) (columns []any, next func() error) {
	c := &pb.Conversion{Key: new(pb.LinkKey)}
	columns = []any{
		&c.Owner, &c.Event, &c.Id, &c.ReportedAt, &c.Click, &c.Amount, &c.Currency,
		&c.Key.Domain, &c.Key.Code, &c.Minute, &c.Variant, &c.Country, &c.Device,
	}
	return columns, func() error { return visit(proto.CloneOf(c)) }
}
