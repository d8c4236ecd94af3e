package shlinkrule

import (
	"reflect"
	"testing"

	"waypost/internal/domain/api"
)

func conditionOn(kind, key, value string) Condition {
	return Condition{Type: kind, MatchKey: Text(key), MatchValue: Text(value)}
}

func TestConditionsComeBackAsTheyWereSet(t *testing.T) {
	want := []Condition{
		conditionOn(onDevice, "", "mobile"), conditionOn(onDevice, "", "ios"), conditionOn(onLanguage, "", "de"), conditionOn(onCountry, "", "AT"),
		conditionOn(onParameter, "a", "1"), conditionOn(onAnyValue, "b", ""),
		conditionOn(onTimeAfter, "", "2030-01-01T00:00:00+00:00"), conditionOn(onTimeBefore, "", "2031-01-01T00:00:00+00:00"),
	}
	ours, err := Ours(Rule{LongURL: "https://example.org/", Conditions: want})
	got, expressible := ConditionsOf(ours)
	if err != nil || !expressible || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v by way of %+v", got, err, ours)
	}
}

func TestRulesThatWouldChangeTheirMeaningAreRefused(t *testing.T) {
	for name, conditions := range map[string][]Condition{
		"no condition":      nil,
		"two languages":     {conditionOn(onLanguage, "", "de"), conditionOn(onLanguage, "", "fr")},
		"one key twice":     {conditionOn(onParameter, "a", "1"), conditionOn(onAnyValue, "a", "")},
		"an empty value":    {conditionOn(onParameter, "a", "")},
		"an empty time":     {conditionOn(onTimeAfter, "", "")},
		"an unknown device": {conditionOn(onDevice, "", "watch")},
		"a browser":         {conditionOn("browser", "", "firefox")},
	} {
		if _, err := Ours(Rule{LongURL: "https://example.org/", Conditions: conditions}); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	german := api.AnyOf{"de"}
	for name, ours := range map[string]api.Rule{
		"no condition":  {},
		"two countries": {Country: api.AnyOf{"DE", "AT"}},
		"phones only":   {Language: german, Device: api.AnyOf{"mobile"}},
		"FreeBSD":       {Language: german, OS: api.AnyOf{"FreeBSD"}},
		"hours":         {Language: german, Hours: "09:00-17:00"},
		"days":          {Language: german, Days: api.AnyOf{"mon"}},
		"a split":       {Language: german, Split: []api.Variant{{}}},
	} {
		if _, expressible := ConditionsOf(ours); expressible {
			t.Errorf("%s was given a form", name)
		}
	}
}
