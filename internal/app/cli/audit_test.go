package cli

import (
	"testing"
	"time"

	"waypost/internal/domain/api"
)

func TestAPastTimeIsReadInSeveralForms(t *testing.T) {
	now := time.Date(2030, 1, 31, 15, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"14:00":      "2030-01-31T14:00:00+01:00",
		"23:00":      "2030-01-30T23:00:00+01:00",
		"90m":        "2030-01-31T14:00:00+01:00",
		"7d":         "2030-01-24T15:30:00+01:00",
		"2030-01-02": "2030-01-02T00:00:00+01:00",
	} {
		if got, err := parsePastTime("--since", text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"7", "-2h", "25:00", "noon"} {
		if _, err := parsePastTime("--since", text, now); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestWaypostsOwnChangesNameNoKey(t *testing.T) {
	if got := describeActor(api.Actor{Name: "waypost", Key: "waypost"}); got != "Waypost itself" {
		t.Errorf("the system is shown as %q", got)
	}
	if got := describeActor(api.Actor{ID: "1", Owner: "ana", Name: "waypost"}); got != "ana (waypost)" {
		t.Errorf("a key of that name is shown as %q", got)
	}
}
