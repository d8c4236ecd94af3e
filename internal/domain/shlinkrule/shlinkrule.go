// Package shlinkrule translates between Shlink's redirect rules and ours, for Shlink's API and for a pull from Shlink.
package shlinkrule

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

// The types of condition that Waypost has too.
const (
	onDevice     = "device"
	onLanguage   = "language"
	onCountry    = "geolocation-country-code"
	onParameter  = "query-param"
	onAnyValue   = "any-value-query-param"
	onTimeAfter  = "after-date"
	onTimeBefore = "before-date"

	// maxConditions is above what the writer accepts in one rule.
	maxConditions = 20
)

// Shlink's devices are either a kind of device or an operating system.
var (
	devices = map[string]api.AnyOf{"desktop": {"desktop"}, "mobile": {"mobile", "tablet"}}
	systems = map[string]api.AnyOf{
		"android": {"Android"}, "ios": {"iOS"}, "windows": {"Windows"}, "macos": {"MacOS"}, "linux": {"Linux"}, "chromeos": {"ChromeOS"},
	}
)

// Rule is a rule in Shlink's form.
type Rule struct {
	LongURL string `json:"longUrl"`
	// Priority counts from 1. In a request the order decides instead.
	Priority   int         `json:"priority"`
	Conditions []Condition `json:"conditions"`
}

// Condition is one of the conditions that must all hold for a Rule to match.
type Condition struct {
	Type       string `json:"type"`
	MatchKey   Text   `json:"matchKey"`
	MatchValue Text   `json:"matchValue"`
}

// Text is null in JSON when it is empty.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// Ours gives the same rule in our form, or says which condition has none.
func Ours(given Rule) (api.Rule, error) {
	ours := api.Rule{LongURL: given.LongURL, Query: map[string]string{}}
	switch {
	case given.LongURL == "":
		return ours, errors.New("longUrl is required")
	case len(given.Conditions) == 0 || len(given.Conditions) > maxConditions:
		return ours, fmt.Errorf("a rule needs from 1 to %d conditions", maxConditions)
	}
	for _, c := range given.Conditions {
		if err := c.addTo(&ours); err != nil {
			return ours, fmt.Errorf("the condition %.40q %w", c.Type, err)
		}
	}
	return ours, nil
}

// errRepeated is needed since all of Shlink's conditions must hold, and any one of a list of ours.
var errRepeated = errors.New("repeats a kind that a rule can have only once")

func (c Condition) addTo(ours *api.Rule) error {
	value := string(c.MatchValue)
	switch c.Type {
	case onDevice:
		if kinds, isKind := devices[value]; isKind {
			return setOnce(&ours.Device, kinds...)
		}
		if system, isSystem := systems[value]; isSystem {
			return setOnce(&ours.OS, system...)
		}
		return fmt.Errorf("has the unknown device %.40q", value)
	case onLanguage:
		return setOnce(&ours.Language, strings.ToLower(value))
	case onCountry:
		return setOnce(&ours.Country, strings.ToUpper(value))
	case onParameter:
		if value == "" {
			return errors.New("needs a matchValue")
		}
		return setParameter(ours.Query, string(c.MatchKey), value)
	case onAnyValue:
		return setParameter(ours.Query, string(c.MatchKey), "")
	case onTimeAfter:
		return setTime(&ours.From, value)
	case onTimeBefore:
		return setTime(&ours.To, value)
	}
	return errors.New("is not supported by Waypost")
}

func setOnce(list *api.AnyOf, values ...string) error {
	if len(*list) > 0 {
		return errRepeated
	}
	*list = slices.Clone(values)
	return nil
}

func setParameter(parameters map[string]string, name, value string) error {
	if name == "" {
		return errors.New("needs a matchKey")
	}
	if _, repeated := parameters[name]; repeated {
		return errRepeated
	}
	parameters[name] = value
	return nil
}

func setTime(bound **time.Time, value string) error {
	if *bound != nil {
		return errRepeated
	}
	at, valid := ParseTime(value)
	if !valid {
		return errors.New("needs a matchValue such as 2030-01-31T18:00:00+00:00")
	}
	*bound = &at
	return nil
}

// ConditionsOf gives a rule's conditions in Shlink's form, and reports whether they say all that the rule does.
func ConditionsOf(ours api.Rule) (conditions []Condition, expressible bool) {
	add := func(kind, key, value string) {
		conditions = append(conditions, Condition{Type: kind, MatchKey: Text(key), MatchValue: Text(value)})
	}
	device, system := nameIn(devices, ours.Device), nameIn(systems, ours.OS)
	unnamed := len(ours.Device) > 0 && device == "" || len(ours.OS) > 0 && system == ""
	scheduled := len(ours.Days) > 0 || ours.Hours != ""
	if unnamed || scheduled || len(ours.Split) > 0 || len(ours.Language) > 1 || len(ours.Country) > 1 {
		return nil, false
	}
	for _, name := range []string{device, system} {
		if name != "" {
			add(onDevice, "", name)
		}
	}
	for _, language := range ours.Language {
		add(onLanguage, "", language)
	}
	for _, country := range ours.Country {
		add(onCountry, "", country)
	}
	for _, name := range slices.Sorted(maps.Keys(ours.Query)) {
		if value := ours.Query[name]; value != "" {
			add(onParameter, name, value)
		} else {
			add(onAnyValue, name, "")
		}
	}
	if ours.From != nil {
		add(onTimeAfter, "", FormatTime(*ours.From))
	}
	if ours.To != nil {
		add(onTimeBefore, "", FormatTime(*ours.To))
	}
	return conditions, len(conditions) > 0
}

// nameIn is the name under which a table has exactly these values, or "".
func nameIn(table map[string]api.AnyOf, values api.AnyOf) string {
	sorted := slices.Sorted(slices.Values(values))
	for name, listed := range table {
		if slices.Equal(listed, sorted) {
			return name
		}
	}
	return ""
}
