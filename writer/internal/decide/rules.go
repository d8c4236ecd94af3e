package decide

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxRules      = 50
	maxVariants   = 20
	maxListed     = 250
	maxParameters = 10
	maxWeight     = 1_000_000
	maxNameBytes  = 64
)

// reservedNames already mean something in the breakdown by variant.
var reservedNames = []string{"none", "unknown", "other", "fallback"}

var languageTag = regexp.MustCompile(`^[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}$`)

// checkRules returns normalized copies of the rules. It names every rule and variant that has no
// name, so that their stats keep their meaning when the order changes.
func (c Context) checkRules(given []*pb.Rule) ([]*pb.Rule, error) {
	if len(given) > maxRules {
		return nil, problem.Invalid("rules", "there are %d rules, and the limit is %d", len(given), maxRules)
	}
	var rules []*pb.Rule
	taken := map[string]bool{}
	for i, rule := range given {
		rule := proto.CloneOf(rule)
		field := fmt.Sprintf("rules[%d]", i)
		if err := checkConditions(rule); err != nil {
			return nil, problem.Invalid(field, "%s: %v", field, err)
		}
		if err := takeNames(rule, taken); err != nil {
			return nil, problem.Invalid(field, "%s: %v", field, err)
		}
		if err := c.checkTargets(field, rule); err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	for _, rule := range rules {
		if rule.GetName() == "" {
			rule.Name = takeFreeName(taken, nthRuleName)
		}
		for _, variant := range rule.GetSplit() {
			if variant.GetName() == "" {
				variant.Name = takeFreeName(taken, nthVariantName)
			}
		}
	}
	return rules, nil
}

func nthRuleName(n int) string { return fmt.Sprint("rule-", n+1) }

// nthVariantName counts a to z, then a' to z', and so on.
func nthVariantName(n int) string { return string(rune('a'+n%26)) + strings.Repeat("'", n/26) }

func takeFreeName(taken map[string]bool, nthName func(int) string) string {
	n := 0
	for taken[nthName(n)] {
		n++
	}
	taken[nthName(n)] = true
	return nthName(n)
}

// takeNames checks the names that the owner gave a rule and its variants, and marks them as taken.
func takeNames(rule *pb.Rule, taken map[string]bool) error {
	names := []*string{&rule.Name}
	for _, variant := range rule.GetSplit() {
		names = append(names, &variant.Name)
	}
	for _, name := range names {
		*name = strings.TrimSpace(*name)
		switch {
		case *name == "":
		case len(*name) > maxNameBytes || strings.ContainsFunc(*name, unicode.IsControl):
			return fmt.Errorf("a name is at most %d bytes, with no control characters", maxNameBytes)
		case slices.Contains(reservedNames, *name):
			return fmt.Errorf("the name %q is reserved", *name)
		case taken[*name]:
			return fmt.Errorf("the name %q is used twice", *name)
		default:
			taken[*name] = true
		}
	}
	return nil
}

func checkConditions(rule *pb.Rule) error {
	lists := []struct {
		field    string
		values   []string
		spelling func(string) string
		wanted   string
	}{
		{"country", rule.GetCountries(), country, "a two-letter code such as DE or GB"},
		{"device", rule.GetDevices(), oneOf(link.Devices), "one of " + strings.Join(link.Devices, ", ")},
		{"os", rule.GetSystems(), oneOf(link.Systems), "one of " + strings.Join(link.Systems, ", ")},
		{"language", rule.GetLanguages(), languageOf, "a tag such as de or pt-BR"},
		{"days", rule.GetDays(), oneOf(link.Days), "one of " + strings.Join(link.Days, ", ")},
	}
	for _, list := range lists {
		if err := respell(list.field, list.values, list.spelling, list.wanted); err != nil {
			return err
		}
	}
	for name, value := range rule.GetQuery() {
		if name == "" || max(len(name), len(value)) > maxValueBytes || len(rule.GetQuery()) > maxParameters {
			return fmt.Errorf("query takes up to %d parameters, each with a name, and at most %d bytes in a name or value", maxParameters, maxValueBytes)
		}
	}
	if from, to := rule.GetFrom(), rule.GetTo(); from != nil && to != nil && !from.AsTime().Before(to.AsTime()) {
		return errors.New("from must be before to")
	}
	_, err := link.ScheduleOf(rule)
	return err
}

// respell rewrites the values in place, in the spelling that edges compare with. spelling returns ""
// for an invalid value.
func respell(field string, values []string, spelling func(string) string, wanted string) error {
	if len(values) > maxListed {
		return fmt.Errorf("%s has more than the limit of %d values", field, maxListed)
	}
	for i, value := range values {
		values[i] = spelling(strings.TrimSpace(value))
		if values[i] == "" {
			return fmt.Errorf("%s %.40q is not %s", field, value, wanted)
		}
	}
	return nil
}

func oneOf(known []string) func(string) string {
	return func(value string) string {
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, value) }); i >= 0 {
			return known[i]
		}
		return ""
	}
}

func country(value string) string {
	region, err := language.ParseRegion(value)
	region = region.Canonicalize()
	if err != nil || len(value) != 2 || !region.IsCountry() {
		return ""
	}
	return region.String()
}

func languageOf(value string) string {
	value = strings.ToLower(strings.ReplaceAll(value, "_", "-"))
	if _, err := language.Parse(value); err != nil || !languageTag.MatchString(value) {
		return ""
	}
	return value
}

func (c Context) checkTargets(field string, rule *pb.Rule) (err error) {
	switch split := rule.GetSplit(); {
	case (len(split) == 0) == (rule.GetLongUrl() == ""):
		return problem.Invalid(field, "%s needs either long_url or split", field)
	case len(split) == 0:
		rule.LongUrl, err = c.destination(field+".long_url", rule.GetLongUrl())
		return err
	case len(split) > maxVariants:
		return problem.Invalid(field+".split", "%s has %d variants, and the limit is %d", field, len(split), maxVariants)
	case !slices.ContainsFunc(split, func(v *pb.Variant) bool { return v.GetWeight() > 0 }):
		return problem.Invalid(field+".split", "%s needs a variant with a weight above 0", field)
	}
	for i, variant := range rule.GetSplit() {
		field := fmt.Sprintf("%s.split[%d]", field, i)
		if variant.GetWeight() > maxWeight {
			return problem.Invalid(field+".weight", "%s.weight is above the limit of %d", field, maxWeight)
		}
		variant.LongUrl, err = c.destination(field+".long_url", variant.GetLongUrl())
		if err != nil {
			return err
		}
	}
	return nil
}
