package service

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// conversionSavings is short, since each report can be a batch, and edges sample when analytics is many batches behind.
	conversionSavings  = 3 * time.Second
	conversionPatience = time.Second

	maxConversionIDBytes = 128
	maxAmount            = 1_000_000_000_000_000
)

var (
	eventName    = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN _.:/-]{0,63}$`)
	currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)
)

// conversions is what the service needs to accept reports.
type conversions struct {
	tokens *clicktoken.Sealer
	window time.Duration
	rate   *budget.Rate
	log    *conversionLog
}

func newConversions(config Config) *conversions {
	return &conversions{
		tokens: config.Tokens, window: config.ConversionWindow,
		rate: config.Budgets.Rate(budget.ConversionRate, conversionSavings), log: newConversionLog(config.Mesh.Local),
	}
}

// ReportConversion returns once the report is on disk in this region's click log. It needs no other role
// or region: the stats stores find out later whether it repeats another.
func (s *Service) ReportConversion(ctx context.Context, who access.Principal, in api.NewConversion) (api.AcceptedConversion, error) {
	if err := access.Check(who, access.ReportConversion, access.Resource{}); err != nil {
		return api.AcceptedConversion{}, err
	}
	if err := checkConversion(in); err != nil {
		return api.AcceptedConversion{}, err
	}
	if err := s.conversions.rate.Spend(ctx, who.Owner, 1, conversionPatience); err != nil {
		return api.AcceptedConversion{}, err
	}
	click, clickID, err := s.openClick(ctx, who, in.Click)
	if err != nil {
		return api.AcceptedConversion{}, err
	}
	report := &pb.Conversion{
		Owner: click.Owner, Event: in.Event, Id: in.ID, ReportedAt: time.Now().UnixMicro(),
		Key: click.Link.Proto(), Click: clickID, Minute: click.At.Unix() / 60,
		Variant: cmp.Or(click.Variant, dimension.Table[dimension.Variant].Absent),
		Country: strings.Trim(string(click.Country[:]), "\x00"), Device: click.Device,
	}
	if in.Amount != nil {
		report.Amount = *in.Amount
		report.Currency = strings.ToUpper(in.Currency)
	}
	if err := s.conversions.log.append(ctx, report); err != nil {
		return api.AcceptedConversion{}, problem.Unavailable(
			"region %s could not store the conversion (%v); send it again, here or to another region: it counts once", s.mesh.Local.Name, err)
	}
	return api.AcceptedConversion{Code: s.CodeOf(click.Link), ClickedAt: click.At}, nil
}

func checkConversion(in api.NewConversion) error {
	switch {
	case !eventName.MatchString(in.Event):
		return problem.Invalid("event", "event must be a name such as signup: up to 64 letters, digits, spaces and _ - . : /, beginning with a letter or digit")
	case in.ID == "" || len(in.ID) > maxConversionIDBytes || strings.ContainsFunc(in.ID, unicode.IsControl):
		return problem.Invalid("id", "id must be your own id for this conversion, such as an order's number: 1 to %d bytes, without control characters", maxConversionIDBytes)
	case in.Currency != "" && !currencyCode.MatchString(in.Currency):
		return problem.Invalid("currency", "currency %.16q must be a three-letter ISO 4217 code, such as EUR", in.Currency)
	case in.Amount == nil:
		return nil
	case *in.Amount < 0 || *in.Amount > maxAmount:
		return problem.Invalid("amount", "amount must be from 0 to %d, in the currency's minor unit", int64(maxAmount))
	case in.Currency == "":
		return problem.Invalid("currency", "an amount needs its currency, such as EUR")
	}
	return nil
}

// openClick reads a token that the principal may report a conversion for.
// The click is its link's present owner's. While the link cannot be read, the owner in the token stands in.
func (s *Service) openClick(ctx context.Context, who access.Principal, token string) (clicktoken.Click, int64, error) {
	click, id, err := s.conversions.tokens.Open(token)
	if err != nil {
		return click, id, problem.Invalid("click", "click is not a valid token of this system: send the whole value of %s, unchanged", clicktoken.Parameter)
	}
	click.Owner = cmp.Or(s.presentOwner(ctx, who, click.Link), click.Owner)
	switch {
	case !access.May(who, access.ReportConversion, access.Resource{Owner: click.Owner}):
		err = problem.New(http.StatusForbidden, "click", "click is the token of another owner's link")
	case s.control.Erased(click.Link, click.Owner):
		err = problem.New(http.StatusGone, "click", "click is the token of a link that has been erased")
	case time.Since(click.At) > s.conversions.window:
		err = problem.Invalid("click", "click is too old: it was at %s, and its token expired at %s (--conversion-window)",
			click.At.Format(time.RFC3339), click.At.Add(s.conversions.window).Format(time.RFC3339))
	}
	return click, id, err
}

// conversionSums converts analytics' sums to the API's form. The rates are of clicks.
func conversionSums(sums []*pb.ConversionSum, clicks uint64) []api.ConversionSum {
	shown := make([]api.ConversionSum, len(sums))
	for i, sum := range sums {
		shown[i] = api.ConversionSum{Event: sum.GetEvent(), Count: sum.GetCount(), Amounts: sum.GetAmounts(), OmittedCurrencies: sum.GetOmittedCurrencies()}
		if shown[i].Amounts == nil {
			shown[i].Amounts = map[string]int64{}
		}
		if clicks > 0 {
			shown[i].Rate = new(float64(sum.GetCount()) / float64(clicks))
		}
	}
	return shown
}

// conversionsIn gives the conversions of an answer, or else why they are unknown.
func conversionsIn(stats *pb.Stats) (sums []api.ConversionSum, note string) {
	switch {
	case stats.GetConversionsKnown():
		return conversionSums(stats.GetConversions(), stats.GetClicks()), ""
	case stats.GetConversionsNote() != "":
		return nil, stats.GetConversionsNote()
	}
	return nil, "Conversions are unknown until this region's analytics has been upgraded."
}
