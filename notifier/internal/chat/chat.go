// Package chat words an event as a message for Slack's incoming webhooks, whose format other chats accept too.
// The chats differ in their markup, so a message uses only inline code, which all of them read alike.
package chat

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"waypost/internal/domain/api"
)

// Message is the body of a request. Its switches stay false, since a preview would visit the link.
type Message struct {
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
	// ParseURLs is Rocket.Chat's.
	ParseURLs bool `json:"parseUrls"`
}

// changes completes "The link ... ".
var changes = map[string]string{
	api.LinkCreated:     "was created",
	api.LinkUpdated:     "was edited",
	api.LinkDeleted:     "was deleted",
	api.LinkRestored:    "was restored",
	api.LinkTransferred: "was handed over",
	api.LinkErased:      "was erased",
	api.LinkBlocked:     "was blocked",
	api.LinkUnblocked:   "was unblocked",
	api.CodeAdded:       "gained the code",
	api.CodeRemoved:     "lost the code",
}

// MessageOf words an event.
func MessageOf(event api.FeedEvent) Message { return Message{Text: textOf(event)} }

func textOf(event api.FeedEvent) string {
	change := changes[event.Type]
	switch data := event.Data.(type) {
	case api.Spike:
		return fmt.Sprintf("The link %s is taking off: %s clicks a minute, against %s.", name(data.Code), whole(data.Rate), usually(data.UsualRate)) +
			detail("Owner", data.Owner)
	case api.Link:
		return fmt.Sprintf("The link %s %s.", name(api.Code{Domain: data.Domain, Code: data.Code}), change) +
			detail("Title", data.Title) + detail("Destination", data.LongURL) + detail("Owner", data.Owner)
	case api.OwnedCode:
		return fmt.Sprintf("The link %s %s.", name(data.Code), change) + detail("Owner", data.Owner)
	case api.BlockedLink:
		return fmt.Sprintf("The link %s %s.", name(data.Code), change) + detail("Reason", data.Reason) + detail("Owner", data.Owner)
	case api.ExtraCode:
		return fmt.Sprintf("The link %s %s %s.", name(data.Link), change, name(data.Code)) + detail("Owner", data.Owner)
	case api.CountedClicks:
		return fmt.Sprintf("The link %s got %s at %s.", name(data.Code), clicks(data), data.Minute.UTC().Format("15:04 UTC on 2 January")) +
			detail("Owner", data.Owner)
	case api.CreatedConversion:
		return fmt.Sprintf("The link %s brought the conversion %s.", name(data.Code), quote(data.Event)) +
			detail("Amount", amount(data)) + detail("Variant", data.Variant) + detail("Owner", data.Owner)
	case api.WebhookTest:
		return fmt.Sprintf("This is a test from Waypost. The webhook %s works.", quote(data.WebhookID))
	}
	return fmt.Sprintf("Waypost has an event of the type %s.", quote(event.Type))
}

// name has no scheme, so that a chat has even less reason to fetch it.
func name(code api.Code) string { return quote(code.Domain + "/" + code.Code) }

// detail is a further line, or nothing for a blank text.
func detail(label, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return fmt.Sprintf("\n%s: %s", label, quote(text))
}

func whole(number float64) string { return humanize.Comma(int64(math.Round(number))) }

func usually(rate float64) string {
	if rate < 1 {
		return "next to none usually"
	}
	return "a usual " + whole(rate)
}

func clicks(counted api.CountedClicks) string {
	count := func(n uint64, what string) string {
		return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), what, "")
	}
	switch {
	case counted.BotClicks == 0:
		return count(counted.Clicks, "click")
	case counted.Clicks == 0:
		return count(counted.BotClicks, "bot click")
	}
	return count(counted.Clicks, "click") + " and " + count(counted.BotClicks, "bot click")
}

func amount(conversion api.CreatedConversion) string {
	if conversion.Amount == nil {
		return ""
	}
	return api.Money(*conversion.Amount, conversion.Currency)
}
