package shlink

import (
	"net/http"
	"reflect"
	"slices"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/shlinkrule"
	pb "waypost/proto"
)

// maxRules repeats the writer's limit, since comparing rules takes quadratic time.
const maxRules = 50

type ruleList struct {
	DefaultLongURL string            `json:"defaultLongUrl"`
	RedirectRules  []shlinkrule.Rule `json:"redirectRules"`
}

// rulesBody without rules removes them all.
type rulesBody struct {
	RedirectRules []shlinkrule.Rule `json:"redirectRules,omitempty"`
}

func (s *server) getRules(r *http.Request, who access.Principal) (any, error) {
	link, err := s.read(r.Context(), who, linkIn(r))
	if err != nil {
		return nil, err
	}
	return ruleListOf(link)
}

func (s *server) setRules(r *http.Request, who access.Principal) (any, error) {
	body, err := readBody[rulesBody](r)
	if err != nil {
		return nil, err
	}
	if len(body.Value.RedirectRules) > maxRules {
		return nil, problem.Invalid("redirectRules", "redirectRules has more than the limit of %d rules", maxRules)
	}
	rules := make([]api.Rule, len(body.Value.RedirectRules))
	for i, given := range body.Value.RedirectRules {
		rules[i], err = shlinkrule.Ours(given)
		if err != nil {
			return nil, problem.Invalid("redirectRules", "redirectRules[%d]: %v", i, err)
		}
	}
	link, err := s.change(r.Context(), who, linkIn(r), func(link *api.Link) (*pb.SettingsPatch, error) {
		// The caller cannot have seen rules that have no form here, so it must not replace them.
		_, err := ruleListOf(link)
		return patchOf(api.Edit{Options: api.Options{Rules: withNames(rules, link.Rules)}}, "rules"), err
	})
	if err != nil {
		return nil, err
	}
	return ruleListOf(link)
}

func ruleListOf(link *api.Link) (ruleList, error) {
	list := ruleList{DefaultLongURL: link.LongURL, RedirectRules: make([]shlinkrule.Rule, len(link.Rules))}
	for i, ours := range link.Rules {
		conditions, expressible := shlinkrule.ConditionsOf(ours)
		if !expressible {
			return ruleList{}, problem.Conflict("", "this link's rule %q has no form in Shlink's API: use Waypost's own API or dashboard for its rules", ours.Name)
		}
		list.RedirectRules[i] = shlinkrule.Rule{LongURL: ours.LongURL, Priority: i + 1, Conditions: conditions}
	}
	return list, nil
}

// withNames gives each rule the name of an earlier one with the same conditions, or else with the same
// destination. Stats go by that name, which Shlink's form lacks.
func withNames(rules, earlier []api.Rule) []api.Rule {
	rules, earlier = slices.Clone(rules), slices.Clone(earlier)
	sameConditions := func(a, b api.Rule) bool {
		first, _ := shlinkrule.ConditionsOf(a)
		second, _ := shlinkrule.ConditionsOf(b)
		return reflect.DeepEqual(first, second)
	}
	sameDestination := func(a, b api.Rule) bool { return a.LongURL == b.LongURL }
	for _, same := range []func(a, b api.Rule) bool{sameConditions, sameDestination} {
		for i := range rules {
			if rules[i].Name != "" {
				continue
			}
			if at := slices.IndexFunc(earlier, func(old api.Rule) bool { return same(rules[i], old) }); at >= 0 {
				rules[i].Name = earlier[at].Name
				earlier = slices.Delete(earlier, at, at+1)
			}
		}
	}
	return rules
}
