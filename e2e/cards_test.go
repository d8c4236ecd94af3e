package e2e

import (
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const slack = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"

func (u *user) visitAs(agent, code string) *rig.Response {
	return u.visit(rig.Request{Target: "/" + code, Header: rig.Header{"User-Agent": agent}})
}

func TestChatsGetTheCardAndEveryoneElseTheRedirect(t *testing.T) {
	u := begin(t)
	code := u.with(api.Options{Card: &api.Card{Title: `"Fish" <b>&\nchips`, Description: "Daily", ImageURL: "example.org/a.png"}})
	for _, agent := range []string{
		slack, "WhatsApp/2.23.20.0 A", "TelegramBot (like TwitterBot)", "NetworkingExtension/8623.1.12.10.4 Network/5569.60.33 iOS/26.2",
		"Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_11_1) AppleWebKit/601.2.4 (KHTML, like Gecko) Version/9.0.1 Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0",
	} {
		answer := u.visitAs(agent, code)
		equal(t, agent, answer.Status, 200)
		contains(t, answer.Body, `og:title" content="&#34;Fish&#34; &lt;b&gt;&amp;`, `og:description" content="Daily"`, `og:image" content="https://example.org/a.png"`)
	}
	for _, agent := range []string{
		"curl/8.5.0", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148 [Pinterest/iOS]",
	} {
		equal(t, agent, u.visitAs(agent, code).Location(), somewhere)
	}

	succeeds(t, shared.CLI(u.Key, "edit", code, "--card", "title=Menu", "--card", "image_url="))
	equal(t, "after an edit of two fields", u.get(code).Card, api.Card{Title: "Menu", Description: "Daily"})
	succeeds(t, shared.CLI(u.Key, "edit", code, "--clear", "card"))
	equal(t, "without a card", u.visitAs(slack, code).Location(), somewhere)
}

func TestAProtectedLinksCardHidesItsDestinationAndTakesNoUse(t *testing.T) {
	u := begin(t)
	for _, options := range []api.Options{{Password: new("open sesame")}, {MaxClicks: new(uint64(1))}} {
		options.Card = &api.Card{Title: "Invitation"}
		code := u.create(api.NewLink{LongURL: somewhere + "secret", Options: options}).Code
		for range 2 {
			answer := u.visitAs(slack, code)
			contains(t, answer.Body, `content="Invitation"`)
			equal(t, "names the destination", strings.Contains(answer.Body+answer.Location(), "secret"), false)
		}
	}
}

func TestABadCardIsRefused(t *testing.T) {
	u := begin(t)
	try := func(card api.Card) error {
		return failure(u.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Options: api.Options{Card: &card}}))
	}
	refused(t, try(api.Card{Description: "d"}), 422, "card.title", "required")
	refused(t, try(api.Card{Title: strings.Repeat("t", 257)}), 422, "card.title", "256")
	refused(t, try(api.Card{Title: "t", ImageURL: "javascript:alert(1)"}), 422, "card.image_url", "")
}

func TestAUsedUpLinkShowsNoCard(t *testing.T) {
	u := begin(t)
	for fallback, status := range map[string]int{"": 410, somewhere + "over": 302} {
		code := u.with(api.Options{MaxClicks: new(uint64(1)), FallbackURL: &fallback, Card: &api.Card{Title: "Invitation"}})
		u.click(code, nil)
		u.edit(code, api.Edit{Title: new("A new version, whose uses the edge has not read")})
		answer := u.visitAs(slack, code)
		equal(t, "status", answer.Status, status)
		equal(t, "location", answer.Location(), fallback)
	}
}
