package agent

import (
	"testing"

	"golang.org/x/time/rate"
)

func TestVerdictsWithAndWithoutBudget(t *testing.T) {
	const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"
	c := NewClassifier()
	c.budget = rate.NewLimiter(0, 1)
	class := c.Classify(1<<20, []byte(firefox))
	if got := class.Device() + " " + class.OS() + " " + class.Browser(); got != "desktop Linux Firefox" || c.Known(1<<20) != class {
		t.Errorf("%s, remembered as %v", got, c.Known(1<<20))
	}
	for text, want := range map[string]Class{firefox + " X": class, "curl/8.5.0": Bot, "Mozilla/5.0 (compatible; Unheard/1)": Bot} {
		if got := c.Classify(2<<20, []byte(text)); got != want || c.Known(2<<20) != 0 {
			t.Errorf("%s: %v, want %v and not remembered", text, got, want)
		}
	}
	if c.Guesses() == 0 {
		t.Error("no guess was counted")
	}
}
