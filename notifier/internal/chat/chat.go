// Package chat words an event as a message for Slack's incoming webhooks, whose format other chats accept too.
package chat

import (
	"fmt"

	"waypost/internal/domain/api"
)

// Message is the body of a request.
type Message struct {
	Text string `json:"text"`
}

// MessageOf words an event.
func MessageOf(event api.FeedEvent) Message {
	return Message{Text: fmt.Sprintf("Waypost: %s", event.Type)}
}
