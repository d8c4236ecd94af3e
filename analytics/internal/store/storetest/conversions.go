package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// Conversion makes ana's report of a sale of 100 cents, from a click of its own on a link of the default domain.
func Conversion(code string, n int) *pb.Conversion {
	return &pb.Conversion{
		Owner: "ana", Event: "sale", Id: fmt.Sprint("order-", n), ReportedAt: int64(n), Amount: 100, Currency: "EUR",
		Key: &pb.LinkKey{Code: code}, Click: int64(n), Minute: int64(base), Variant: "a", Country: "DE", Device: "mobile",
	}
}

func conversionsOf(code string) store.ConversionQuery {
	return store.ConversionQuery{Key: link.Key{Code: code}, From: base, To: base + 100*clicks.Day}
}

func conversionsAmong(among store.Selection) store.ConversionQuery {
	query := conversionsOf("")
	query.Among = &among
	return query
}

func (s *subject) expectConversions(query store.ConversionQuery, want ...string) {
	s.Helper()
	var got []string
	s.must(s.SumConversions(s.Context(), query, func(sum store.ConversionSum) {
		got = append(got, fmt.Sprintf("%s %d %s%.0f", sum.Event, sum.Count, sum.Currency, sum.Amount))
	}))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.Errorf("%+v %+v: conversions are %q, want %q", query, query.Among, got, want)
	}
}

// earliestReportCounts has rival reports that differ in link, month and amount arrive in any order, and at once.
func earliestReportCounts(s *subject) {
	const conversions, writers = 60, 4
	var reports, want []*pb.Conversion
	for n := range conversions {
		first := Conversion("first", n)
		first.Id += `'\"` + "é"
		first.Click = -1
		later, tied := proto.CloneOf(first), proto.CloneOf(first)
		later.ReportedAt++
		later.Key.Code = "later"
		later.Click = -2
		later.Minute += int64(40 * clicks.Day)
		tied.Amount++
		want = append(want, first)
		reports = append(reports, first, first, later, tied)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(reports), func(i, j int) { reports[i], reports[j] = reports[j], reports[i] })
	var writing sync.WaitGroup
	for share := range slices.Chunk(reports, len(reports)/writers) {
		writing.Go(func() {
			for call := range slices.Chunk(share, 20) {
				if err := s.PutConversions(s.Context(), call); err != nil {
					s.Error(err)
				}
			}
		})
	}
	writing.Wait()
	s.reopen()
	s.expectConversions(conversionsOf("first"), "sale 60 EUR6000")
	s.expectConversions(conversionsOf("later"))

	var got []*pb.Conversion
	s.must(s.EachConversion(s.Context(), func(c *pb.Conversion) error {
		got = append(got, c)
		return nil
	}))
	slices.SortFunc(got, store.CompareReports)
	if !slices.EqualFunc(got, want, func(a, b *pb.Conversion) bool { return proto.Equal(a, b) }) {
		s.Errorf("the export is %v, want %v", got, want)
	}
}

func conversionsAreSelected(s *subject) {
	tagged := Event("k0", 0)
	tagged.Owner = "ana"
	tagged.Settings = &pb.LinkSettings{Tags: []string{"spring"}}
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{tagged}))
	var reports []*pb.Conversion
	for n, edit := range []func(*pb.Conversion){
		func(*pb.Conversion) {},
		func(c *pb.Conversion) { c.Click = 0 },
		func(c *pb.Conversion) { c.Currency, c.Variant, c.Country = "USD", "b", "" },
		func(c *pb.Conversion) { c.Event, c.Id, c.Currency, c.Amount = "signup", "order-0", "", 0 },
		func(c *pb.Conversion) { c.Minute-- },
		func(c *pb.Conversion) { c.Minute += int64(100 * clicks.Day) },
		func(c *pb.Conversion) { c.Key.Domain = "b.example" },
		func(c *pb.Conversion) { c.Owner, c.Id, c.Key.Code = "bo", "order-0", "k1" },
		func(c *pb.Conversion) { c.Owner, c.Key.Code = "load"+access.LoadOwnerSuffix, "k2" },
	} {
		reports = append(reports, Conversion("k0", n))
		edit(reports[n])
	}
	s.must(s.PutConversions(s.Context(), reports))

	ofLink := []string{"sale 1 USD100", "sale 2 EUR200", "signup 1 0"}
	s.expectConversions(conversionsOf("k0"), ofLink...)
	s.expectConversions(conversionsAmong(store.Selection{Owner: "ana", Term: store.TagTerm("spring")}), ofLink...)
	s.expectConversions(conversionsAmong(store.Selection{Owner: "ana"}), "sale 1 USD100", "sale 3 EUR300", "signup 1 0")
	s.expectConversions(conversionsAmong(store.Selection{}), "sale 1 USD100", "sale 4 EUR400", "signup 1 0")
	s.expectConversions(conversionsAmong(store.Selection{Domain: new("b.example")}), "sale 1 EUR100")
	filtered := conversionsOf("k0")
	filtered.Filter = clicks.Filter{dimension.Variant: "b", dimension.Country: clicks.Unknown, dimension.Device: "mobile"}
	s.expectConversions(filtered, "sale 1 USD100")

	expect := func(what string, got any, want string) {
		s.Helper()
		if fmt.Sprint(got) != want {
			s.Errorf("conversions %s are %v, want %s", what, got, want)
		}
	}
	countries, err := s.ConversionsByValue(s.Context(), conversionsOf("k0"), dimension.Country)
	s.must(err)
	expect("by country", countries, "map[DE:3 unknown:1]")
	variants, err := s.ConversionsByVariant(s.Context(), link.Key{Code: "k0"}, base, base+1)
	s.must(err)
	expect("by variant", variants, "[{a sale 2 1} {a signup 1 1} {b sale 1 1}]")
	listed := map[string]uint64{}
	s.must(s.LinkConversions(s.Context(), "", []string{"k0", "k1", "k9"}, func(code string, sum store.ConversionSum) { listed[code] += sum.Count }))
	expect("of all time", listed, "map[k0:6 k1:1]")
}

func conversionsAreErased(s *subject) {
	s.must(s.PutConversions(s.Context(), []*pb.Conversion{Conversion("gone", 1), Conversion("kept", 2)}))
	s.must(s.Erase(s.Context(), "", []string{"gone"}))
	s.expectConversions(conversionsOf("gone"))
	s.expectConversions(conversionsAmong(store.Selection{Owner: "ana"}), "sale 1 EUR100")

	// Nothing is left to recognize the id by.
	again := Conversion("kept", 1)
	again.ReportedAt++
	s.must(s.PutConversions(s.Context(), []*pb.Conversion{again}))
	s.expectConversions(conversionsOf("kept"), "sale 2 EUR200")
}
