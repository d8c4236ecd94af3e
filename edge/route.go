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
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const concurrentRoutes = 8

// answerRoutes tells consoles where a visitor would go, by the code that real visits take.
func (e *Edge) answerRoutes(ctx context.Context) {
	var server *rpc.Server
	if retry.Forever(ctx, e.config.Logger, "listen for dry runs", func() (err error) {
		server, err = rpc.Listen(e.config.Mesh.Local.Conn, rpc.Route, concurrentRoutes, e.config.Logger, e.handler.route)
		return err
	}) {
		_ = server.Run(ctx) // It ends with ctx or the connection.
	}
}

func (h *handler) route(_ context.Context, query *pb.RouteQuery) (*pb.Route, error) {
	v, facts, err := h.imagine(query)
	if err != nil {
		return nil, err
	}
	if v.link, err = h.links.Load(link.KeyOf(query.GetKey()), time.Now()); err != nil {
		return nil, err
	}
	route := &pb.Route{Country: geo.Country(facts.Country).String(), Device: facts.Device, Os: facts.OS, Language: string(facts.Language)}
	step := func(format string, args ...any) { route.Steps = append(route.Steps, fmt.Sprintf(format, args...)) }
	lead := func(to *forward.Destination, status int, variant string) (*pb.Route, error) {
		if v.link.DropQuery {
			v.query = nil
		}
		route.Status, route.Location, route.Variant = uint32(status), string(to.AppendMerged(nil, v.query)), variant
		return route, nil
	}
	if refusal := refusalOf(v.link); refusal != nil {
		step("%s.", refusal.Title)
		route.Status = uint32(refusal.Status)
		return route, nil
	}
	x, refusal := cmp.Or(v.link.Extras, &cache.Extras{}), closed(v.link, facts.At)
	if refusal == nil && query.GetUsedUp() {
		refusal = page.UsedUp
	}
	if refusal != nil {
		if step("%s.", refusal.Title); x.Fallback == nil {
			route.Status = uint32(refusal.Status)
			return route, nil
		}
		step("The visitor goes to fallback_url.")
		return lead(x.Fallback, http.StatusFound, fallbackVariant)
	}
	status := v.link.Status
	if x.PasswordHash != "" || x.Confirm {
		status = http.StatusSeeOther
		step("A page first asks for %s.", map[bool]string{true: "the password", false: "a click on a button"}[x.PasswordHash != ""])
	}
	if x.Limited {
		step("A person takes one of max_clicks; a bot gets a page without the destination.")
	}
	choice := x.Rules.Choose(&facts, func(rule, unmet string) {
		if unmet == "" {
			step("The rule %q matches.", rule)
		} else {
			step("The rule %q is skipped: the %s does not match.", rule, unmet)
		}
	})
	if choice == nil {
		step("The visitor goes to long_url.")
		return lead(&v.link.Destination, status, "")
	}
	step("The visitor counts under the variant %q.", choice.Variant)
	return lead(&choice.Destination, status, choice.Variant)
}

func (h *handler) imagine(query *pb.RouteQuery) (v visit, facts rules.Visit, err error) {
	v.click = clicks.Click{At: query.GetAt().AsTime(), Agent: []byte(query.GetUserAgent()), Country: geo.ParseCountry([]byte(query.GetCountry()))}
	v.query, _ = target.CutQRMark([]byte(strings.TrimPrefix(query.GetQuery(), "?")))
	if v.click.Address, err = netip.ParseAddr(cmp.Or(query.GetIp(), "0.0.0.0")); err != nil {
		return v, facts, problem.Invalid("ip", "ip must be an address such as 203.0.113.9")
	}
	if query.GetCountry() != "" && v.click.Country == (geo.Country{}) {
		return v, facts, problem.Invalid("country", "country must be a two-letter code such as DE")
	}
	v.click.Address = v.click.Address.Unmap()
	facts = h.factsOf(&v, rules.Needs{Country: true, Agent: true, Language: true}, []byte(query.GetAcceptLanguage()))
	return v, facts, cmp.Or(override(&facts.Device, "device", query.GetDevice(), link.Devices), override(&facts.OS, "os", query.GetOs(), link.Systems))
}

func override(fact *string, field, given string, known []string) error {
	if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, given) }); i >= 0 {
		*fact = known[i]
	} else if given != "" {
		return problem.Invalid(field, "%s must be one of %s", field, strings.Join(known, ", "))
	}
	return nil
}
