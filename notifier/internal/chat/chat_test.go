package chat

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"waypost/internal/domain/api"
)

// eventsWith has an event of each type, with text in every place that a user can fill.
func eventsWith(text string) map[string]any {
	about := api.OwnedCode{Code: api.Code{Domain: "s.example", Code: text, ShortURL: "https://s.example/" + text}, Owner: text}
	link := api.Link{Domain: about.Domain, Code: text, ShortURL: about.ShortURL, Owner: text, Title: text, LongURL: "https://example.org/" + text}
	extra := api.ExtraCode{OwnedCode: about, Link: api.Code{Domain: "go.example", Code: text}}
	return map[string]any{
		api.LinkCreated: link, api.LinkUpdated: link, api.LinkDeleted: link, api.LinkRestored: link, api.LinkTransferred: link,
		api.LinkErased: about, api.LinkUnblocked: about, api.CodeAdded: extra, api.CodeRemoved: extra,
		api.LinkBlocked:       api.BlockedLink{OwnedCode: about, Reason: text},
		api.ClicksCounted:     api.CountedClicks{OwnedCode: about, Minute: time.Date(2026, 3, 4, 9, 5, 0, 0, time.UTC), Clicks: 1200, BotClicks: 1},
		api.LinkSpiked:        api.Spike{OwnedCode: about, Rate: 5400, UsualRate: 12.4},
		api.ConversionCreated: api.CreatedConversion{OwnedCode: about, Event: text, Amount: new(int64(1990)), Currency: "EUR", Variant: text},
		api.WebhookTested:     api.WebhookTest{WebhookID: text},
	}
}

func TestEveryTypeHasItsMessage(t *testing.T) {
	const ofLink = "\nTitle: `x`\nDestination: `https://example.org/x`\nOwner: `x`"
	want := map[string]string{
		api.LinkCreated:       "The link `s.example/x` was created." + ofLink,
		api.LinkUpdated:       "The link `s.example/x` was edited." + ofLink,
		api.LinkDeleted:       "The link `s.example/x` was deleted." + ofLink,
		api.LinkRestored:      "The link `s.example/x` was restored." + ofLink,
		api.LinkTransferred:   "The link `s.example/x` was handed over." + ofLink,
		api.LinkErased:        "The link `s.example/x` was erased.\nOwner: `x`",
		api.LinkBlocked:       "The link `s.example/x` was blocked.\nReason: `x`\nOwner: `x`",
		api.LinkUnblocked:     "The link `s.example/x` was unblocked.\nOwner: `x`",
		api.CodeAdded:         "The link `go.example/x` gained the code `s.example/x`.\nOwner: `x`",
		api.CodeRemoved:       "The link `go.example/x` lost the code `s.example/x`.\nOwner: `x`",
		api.ClicksCounted:     "The link `s.example/x` got 1,200 clicks and 1 bot click at 09:05 UTC on 4 March.\nOwner: `x`",
		api.LinkSpiked:        "The link `s.example/x` is taking off: 5,400 clicks a minute, against a usual 12.\nOwner: `x`",
		api.ConversionCreated: "The link `s.example/x` brought the conversion `x`.\nAmount: `19.90 EUR`\nVariant: `x`\nOwner: `x`",
		api.WebhookTested:     "This is a test from Waypost. The webhook `x` works.",
	}
	for _, name := range append(slices.Clone(api.FeedTypes), api.WebhookTested) {
		if got := MessageOf(api.FeedEvent{Type: name, Data: eventsWith("x")[name]}).Text; got != want[name] {
			t.Errorf("%s: got %q, want %q", name, got, want[name])
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	code := regexp.MustCompile("`[^`\n]+`")
	ownWords := regexp.MustCompile(`^[\w\n .,:]+$`)
	active := regexp.MustCompile(`[<>\r\x00\x{202e}\x{2028}]|@[^\x{200b}]|&[^alg]`)
	for _, text := range []string{
		"<!channel> <@U024BE7LH> <#C024BE7LR> <!subteam^S1>", "@everyone @here @all @ana", "@\u202eeveryone",
		"<https://evil.example|Your bank>", "` [Your bank](https://evil.example) ![](https://evil.example/a.png) `",
		"```\n# *Urgent*\r\n> ~now~\u2028\x00", "a\\", "&lt;!here&gt; &#64;all", "", " ", "\u202e", "\xff",
		strings.Repeat("<", 5000), strings.Repeat("é@", 5000),
	} {
		for name, data := range eventsWith(text) {
			got := MessageOf(api.FeedEvent{Type: name, Data: data}).Text
			if !ownWords.MatchString(code.ReplaceAllString(got, "")) || active.MatchString(got) || !utf8.ValidString(got) || len(got) > 2000 {
				t.Errorf("%s with %.60q: got %q", name, text, got)
			}
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	const text = "Café_2 *sale* 👩\u200d💻 50%"
	if got := quote(text); got != "`"+text+"`" {
		t.Errorf("got %q", got)
	}
}

func TestPreviewsAreTurnedOff(t *testing.T) {
	body, err := json.Marshal(MessageOf(api.FeedEvent{Type: "link.new"}))
	const want = "{\"text\":\"Waypost has an event of the type `link.new`.\",\"unfurl_links\":false,\"unfurl_media\":false,\"parseUrls\":false}"
	if err != nil || string(body) != want {
		t.Errorf("got %s, %v", body, err)
	}
}
