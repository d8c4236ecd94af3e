package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"

	"waypost/internal/domain/link"
)

const (
	webKit        = " AppleWebKit/537.36 (KHTML, like Gecko) "
	appleWebKit   = " AppleWebKit/605.1.15 (KHTML, like Gecko) "
	onIPhone      = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X)" + appleWebKit
	onMac         = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)" + appleWebKit
	windowsChrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit + "Chrome/141.0.0.0 Safari/537.36"
	linuxChrome   = "Mozilla/5.0 (X11; Linux x86_64)" + webKit + "Chrome/141.0.0.0 Safari/537.36"
	dalvik        = "Dalvik/2.1.0 (Linux; U; Android 14; SM-S918B Build/UP1A.231005.007)"
)

func androidChrome(model string) string {
	return "Mozilla/5.0 (Linux; Android 10; " + model + ")" + webKit + "Chrome/131.0.0.0 Mobile Safari/537.36"
}

// examples lists agents by what describe should say of them.
var examples = map[string][]string{
	"person mobile iOS Safari": {
		onIPhone + "Version/18.1 Mobile/15E148 Safari/604.1",
		onIPhone + "Mobile/22B83 Instagram 356.0.0.30.89 (iPhone15,2; iOS 18_1; en_US; en; scale=3.00; 1179x2556; 658190016)",
		onIPhone + "Mobile/22B83 [FBAN/FBIOS;FBAV/490.0.0.1;FBDV/iPhone15,2;FBCR/Mail.Ru]",
		onIPhone + "Mobile/15E148 [LinkedInApp]/9.30.1753 id/xZaoNYUq",
	},
	"person tablet iOS Safari": {"Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X)" + appleWebKit + "Version/17.5 Mobile/15E148 Safari/604.1", onMac + "Mobile/15E148"},
	"person tablet iOS Chrome": {onMac + "CriOS/147 Version/11.1.1 Safari/605.1.15"},
	"person mobile Android Chrome": {
		androidChrome("K"), androidChrome("CUBOT X30"), androidChrome("OPPO A33"), androidChrome("5044K Build/MRA58K"),
		androidChrome("CUBOT X30") + " Instagram 356.0.0.41.101 Android (29/10; 320dpi; 720x1440; Robot; X30)",
	},
	"person tablet Android Chrome":          {"Mozilla/5.0 (Linux; Android 10; K)" + webKit + "Chrome/131.0.0.0 Safari/537.36", androidChrome("SM-X200")},
	"person tv Android Chrome":              {androidChrome("BRAVIA 4K UR2 Build/OPR2.170623.027.S63; wv"), androidChrome("AFTMM")},
	"person mobile Android Samsung Browser": {androidChrome("K") + " SamsungBrowser/27.0"},
	"person tablet Android Firefox":         {"Mozilla/5.0 (Android 14; Tablet; rv:130.0) Gecko/130.0 Firefox/130.0"},
	"person desktop Windows Chrome":         {windowsChrome, windowsChrome + strings.Repeat(" ", MaxBytes) + "Googlebot"},
	"person desktop Windows Edge":           {windowsChrome + " Edg/141.0.0.0"},
	"person desktop Windows IE":             {"Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.1; Trident/6.0; Tablet PC 2.0)"},
	"person desktop MacOS Safari":           {onMac + "Version/17.5 Safari/605.1.15"},
	"person desktop ChromeOS Chrome":        {"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + webKit + "Chrome/141.0.0.0 Safari/537.36"},
	"person desktop FreeBSD Firefox":        {"Mozilla/5.0 (X11; FreeBSD amd64; rv:130.0) Gecko/20100101 Firefox/130.0"},
	"app mobile Android":                    {dalvik},
	"app mobile iOS":                        {"Notes/3 CFNetwork/1568.200.51 Darwin/24.1.0"},
	"bot": {
		"", " ", "Mozilla/5.0", "node", "Dart/3.5 (dart:io)", "Bun/1.1.38", "Deno/2.1.4", "curl/8.5.0", "okhttp/4.12.0", "unheard-of/1.0 (Linux x86_64)",
		"Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.22631; en-US) PowerShell/7.4.1",
		"NetworkingExtension/8623.1.12.10.4 Network/5569.60.33 iOS/26.2", "WhatsApp/2.23.20.0 A", "Mozilla/5.0 (compatible; Unheard/1)",
		windowsChrome + " (+https://unheard.example/about)", windowsChrome + " PTST/240301.140921", strings.Replace(linuxChrome, "Chrome", "HeadlessChrome", 1),
		androidChrome("CUBOT X30") + " Googlebot/2.1", "Googlebot " + androidChrome("CUBOT X30"), androidChrome("K") + " Chrome-Lighthouse",
	},
}

func classify(c *Classifier, userAgent string, hints Hints) Class {
	return c.Classify(xxhash.Sum64String(userAgent), []byte(userAgent), hints)
}

func describe(class Class) string {
	kind := "app"
	if class.IsBot() {
		kind = "bot"
	} else if class.InBrowser() {
		kind = "person"
	}
	return strings.Join(strings.Fields(fmt.Sprintln(kind, class.Device(), class.OS(), class.Browser())), " ")
}

func TestVerdictsAreTheSameAtFirstAgainAndAfterAFlood(t *testing.T) {
	c := NewClassifier()
	check := func(when string) {
		for want, agents := range examples {
			for _, userAgent := range agents {
				if got := describe(classify(c, userAgent, Hints{})); got != want {
					t.Errorf("%s, %q is %q, want %q", when, userAgent, got, want)
				}
			}
		}
	}
	check("at first")
	check("again")
	for i := range 4 * buckets * ways {
		classify(c, fmt.Sprint("x", i), Hints{})
	}
	check("after a flood")
}

func TestHints(t *testing.T) {
	for _, test := range []struct{ userAgent, headers, want string }{
		{linuxChrome, `Sec-CH-UA-Platform:"Android" Sec-CH-UA-Mobile:?0`, "person tablet Android Chrome"},
		{linuxChrome, `Sec-CH-UA-Platform:"Android" Sec-CH-UA-Mobile:?1`, "person mobile Android Chrome"},
		{linuxChrome, `Sec-CH-UA-Platform:"Linux" Sec-CH-UA-Mobile:?0`, "person desktop Linux Chrome"},
		{androidChrome("K"), `Sec-CH-UA-Platform:"Linux"`, "person mobile Android Chrome"},
		{androidChrome("K"), "Sec-Purpose:prefetch;prerender Sec-Fetch-Mode:navigate", "bot mobile Android Chrome"},
		{"Unheard/1", "Sec-Fetch-Mode:navigate", "person"},
		{"Unheard/1", "Sec-Fetch-Mode:cors", "bot"},
		{dalvik, "Sec-Fetch-Mode:navigate", "person mobile Android"},
		{"Googlebot/2.1", `Sec-Fetch-Mode:navigate Sec-CH-UA-Platform:"Android"`, "bot"},
	} {
		var header fasthttp.RequestHeader
		for field := range strings.FieldsSeq(test.headers) {
			name, value, _ := strings.Cut(field, ":")
			header.Set(name, value)
		}
		c := NewClassifier()
		got := describe(classify(c, test.userAgent, HintsOf(&header)))
		if got != test.want {
			t.Errorf("%q with %s is %q, want %q", test.userAgent, test.headers, got, test.want)
		}
		if classify(c, test.userAgent, Hints{}) != classify(NewClassifier(), test.userAgent, Hints{}) {
			t.Errorf("%s changed the class of a later request", test.headers)
		}
	}
}

func TestRulesCanNameEveryDeviceAndSystem(t *testing.T) {
	for _, names := range [][2][]string{{deviceNames[1:], link.Devices}, {osNames[1:], link.Systems}} {
		if !slices.Equal(slices.Sorted(slices.Values(names[0])), slices.Sorted(slices.Values(names[1]))) {
			t.Errorf("agents have %v, and rules %v", names[0], names[1])
		}
	}
}

// A refreshed list could bring a pattern that expands badly.
func TestPatternsExpandFaithfully(t *testing.T) {
	check := func(pattern string, mustBeWhole bool) {
		literals, whole := literalsOf(pattern)
		if !whole && (mustBeWhole || shortest(literals) < 3) {
			t.Errorf("%s is cut down to %q", pattern, literals)
		}
		re := regexp.MustCompile("(?i)" + pattern)
		for _, literal := range literals {
			text, _ := newWord(listed, literal)
			if whole && !re.MatchString(text) {
				t.Errorf("%s does not match its literal %q", pattern, text)
			}
		}
	}
	for pattern := range strings.Lines(crawlers) {
		check(strings.TrimRight(pattern, "\r\n"), false)
	}
	for _, entry := range patterns {
		for _, pattern := range entry.patterns {
			check(pattern, true)
		}
	}
}

func TestAutomatonFindsOverlappingWordsShortestFirst(t *testing.T) {
	words := []string{"he", "she", "his", "hers", "he"}
	a := newAutomaton(words)
	var found []string
	var at state
	for i, b := range []byte("uSHErs\xffhis") {
		at = a.step(at, b)
		for _, index := range a.wordsAt(at) {
			found = append(found, fmt.Sprint(words[index], i))
		}
	}
	if want := []string{"he3", "he3", "she3", "hers5", "his9"}; !slices.Equal(found, want) {
		t.Errorf("found %v, want %v", found, want)
	}
}

func BenchmarkNewAgent(b *testing.B) {
	for name, text := range map[string]string{"browser": androidChrome("K"), "4KB": strings.Repeat("iPhone iPad TV (Android 1) cubot ", 128)} {
		b.Run(name, func(b *testing.B) {
			c, userAgent := NewClassifier(), []byte(text)
			b.ReportAllocs()
			for hash := uint64(1); b.Loop(); hash++ {
				c.Classify(hash<<16|hash%buckets, userAgent, Hints{})
			}
		})
	}
}

func BenchmarkVocabulary(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		newVocabulary()
	}
}
