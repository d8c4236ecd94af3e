package edge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/clicks"
	"waypost/edge/internal/forward"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/page"
	"waypost/edge/internal/rules"
	"waypost/edge/internal/target"
	"waypost/internal/base/retry"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// routingOwners is how many owners' dry runs can run at once.
	routingOwners = 8
	// heldRoutes bounds the dry runs that run or wait for their turn.
	heldRoutes   = 8 * budget.WaitingReads
	routeSavings = 5 * time.Second
)

// answerRoutes serves dry runs, in which a console asks where a visitor would go.
func (e *Edge) answerRoutes(ctx context.Context) {
	budgets := e.config.Budgets
	turns := budgets.Reads(budgets.Rate(budget.ReadTime, routeSavings), routingOwners)
	routeInTurn := func(ctx context.Context, query *pb.RouteQuery) (route *pb.Route, err error) {
		err = turns.Do(ctx, rpc.Caller(ctx), func() (err error) {
			route, err = e.handler.route(ctx, query)
			return err
		})
		return route, err
	}
	var server *rpc.Server
	listening := retry.Forever(ctx, e.config.Logger, "listen for dry runs", func() (err error) {
		server, err = rpc.Listen(e.config.Mesh.Local.Conn, rpc.Route, heldRoutes, e.config.Logger, routeInTurn)
		return err
	})
	if listening {
		_ = server.Run(ctx) // It ends with ctx or the connection.
	}
}

// route explains a simulated visit step by step, using the same cache and rules as a real one.
func (h *handler) route(_ context.Context, query *pb.RouteQuery) (*pb.Route, error) {
	v, facts, err := h.simulatedVisit(query)
	if err != nil {
		return nil, err
	}
	v.link, err = h.links.Load(link.KeyOf(query.GetKey()), time.Now())
	if err != nil {
		return nil, err
	}
	route := &pb.Route{Country: geo.Country(facts.Country).String(), Device: facts.Device, Os: facts.OS, Language: string(facts.Language)}
	step := func(format string, args ...any) { route.Steps = append(route.Steps, fmt.Sprintf(format, args...)) }
	redirectTo := func(to *forward.Destination, status int, variant string) (*pb.Route, error) {
		if v.link.DropQuery {
			v.query = nil
		}
		if v.link.Extras != nil && v.link.Extras.Tracked {
			v.query = forward.AppendWithout(nil, v.query, clicktoken.Parameter)
			step("A person's redirect gains %s=TOKEN, if the destination takes a query.", clicktoken.Parameter)
		}
		route.Status = uint32(status)
		route.Location = string(to.AppendMerged(nil, v.query))
		route.Variant = variant
		return route, nil
	}
	refuse := func(refusal *page.Page) (*pb.Route, error) {
		step("%s.", refusal.Title)
		route.Status = uint32(refusal.Status)
		return route, nil
	}
	redirectWithPath := func(to *forward.Destination, status int, variant string) (*pb.Route, error) {
		if len(v.extraPath) == 0 {
			return redirectTo(to, status, variant)
		}
		longer := to.WithPath(new([]byte), v.extraPath)
		if h.isListed(&longer) {
			return refuse(page.Blocked)
		}
		return redirectTo(&longer, status, variant)
	}
	if len(v.extraPath) > 0 && (!v.link.ForwardsPath() || forward.Climbs(v.extraPath)) {
		step("The link lacks forward_path, or the path has a dot segment.")
		return refuse(page.NotFound)
	}
	if refusal := refusalOf(v.link); refusal != nil {
		return refuse(refusal)
	}
	extras := cmp.Or(v.link.Extras, &cache.Extras{})
	refusal := closedPage(v.link, facts.At)
	if refusal == nil && query.GetUsedUp() {
		refusal = page.UsedUp
	}
	if refusal != nil {
		step("%s.", refusal.Title)
		if extras.Fallback == nil {
			route.Status = uint32(refusal.Status)
			return route, nil
		}
		step("The visitor goes to fallback_url.")
		return redirectTo(extras.Fallback, http.StatusFound, fallbackVariant)
	}
	status := v.link.Status
	if extras.PasswordHash != "" {
		status = http.StatusSeeOther
		step("A page first asks for the password.")
	} else if extras.Confirm {
		status = http.StatusSeeOther
		step("A page first asks for a click on a button.")
	}
	if extras.Limited {
		step("A person takes one of max_clicks; a bot gets a page without the destination.")
	}
	choice := extras.Rules.Choose(&facts, func(rule, unmet string) {
		if unmet == "" {
			step("The rule %q matches.", rule)
		} else {
			step("The rule %q is skipped: the %s does not match.", rule, unmet)
		}
	})
	if choice == nil {
		step("The visitor goes to long_url.")
		return redirectWithPath(&v.link.Destination, status, "")
	}
	step("The visitor counts under the variant %q.", choice.Variant)
	return redirectWithPath(&choice.Destination, status, choice.Variant)
}

func (h *handler) simulatedVisit(query *pb.RouteQuery) (v visit, facts rules.Visit, err error) {
	v.click = clicks.Click{At: query.GetAt().AsTime(), Agent: []byte(query.GetUserAgent()), Country: geo.ParseCountry([]byte(query.GetCountry()))}
	v.query, _ = target.CutQRMark([]byte(strings.TrimPrefix(query.GetQuery(), "?")))
	v.extraPath = []byte(strings.TrimLeft(query.GetPath(), "/"))
	address, err := netip.ParseAddr(cmp.Or(query.GetIp(), "0.0.0.0"))
	if err != nil {
		return v, facts, problem.Invalid("ip", "ip must be an address such as 203.0.113.9")
	}
	if query.GetCountry() != "" && v.click.Country == (geo.Country{}) {
		return v, facts, problem.Invalid("country", "country must be a two-letter code such as DE")
	}
	v.click.Address = address.Unmap()
	facts = h.ruleFacts(&v, rules.Needs{Country: true, Agent: true, Language: true}, []byte(query.GetAcceptLanguage()))
	if err := override(&facts.Device, "device", query.GetDevice(), link.Devices); err != nil {
		return v, facts, err
	}
	err = override(&facts.OS, "os", query.GetOs(), link.Systems)
	return v, facts, err
}

// override sets fact to the known name that given spells in any letter case. An empty given changes nothing.
func override(fact *string, field, given string, known []string) error {
	if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, given) }); i >= 0 {
		*fact = known[i]
	} else if given != "" {
		return problem.Invalid(field, "%s must be one of %s", field, strings.Join(known, ", "))
	}
	return nil
}
