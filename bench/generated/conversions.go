package generated

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	pb "waypost/proto"
)

// signupRates holds the share of clicks that sign up, for each link that tracks conversions.
var signupRates = map[string]float64{splitCode: 0.05, "launch": 0.015, "pricing": 0.09}

type price struct {
	amount   int64
	currency string
}

// prices holds those of the countries that do not pay in dollars.
var prices = map[string]price{"DE": {1990, "EUR"}, "FR": {1990, "EUR"}, "NL": {1990, "EUR"}, "JP": {2980, "JPY"}}

// conversionsOf makes up what a click led to. Variant b does better than a, and a third of those who sign up buy.
func conversionsOf(random *rand.Rand, click *pb.Detail) []*pb.Conversion {
	visit := click.GetDimensions()
	rate := signupRates[click.GetKey().GetCode()]
	if visit.GetVariant() == "b" {
		rate *= 2
	}
	if random.Float64() >= rate {
		return nil
	}
	id := random.Int64()
	conversion := func(event string, paid price) *pb.Conversion {
		return &pb.Conversion{
			Owner: click.GetOwner(), Event: event, Id: fmt.Sprint(id), Amount: paid.amount, Currency: paid.currency,
			Key: click.GetKey(), Click: id, Minute: click.GetMinute(), ReportedAt: click.GetMinute() * 60e6,
			Variant: visit.GetVariant(), Country: visit.GetCountry(), Device: visit.GetDevice(),
		}
	}
	signup := conversion("signup", price{})
	if random.IntN(3) > 0 {
		return []*pb.Conversion{signup}
	}
	paid := cmp.Or(prices[visit.GetCountry()], price{2400, "USD"})
	return []*pb.Conversion{signup, conversion("purchase", paid)}
}
