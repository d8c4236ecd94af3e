package e2e

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// inhabitEvents stores webhooks, and gives the requests that show them and a cursor of the feed.
func inhabitEvents(t *testing.T, system *rig.System) []answer {
	ctx, dee := t.Context(), newUser(t, system)
	add := func(name string) string {
		// The owner adds no code, so nothing is ever sent. A webhook for clicks would pause once they expire.
		webhook, err := dee.CreateWebhook(ctx, api.NewWebhook{URL: "https://hooks.example/" + name, Name: name, Types: []string{api.CodeAdded}})
		check(t, err)
		return webhook.ID
	}
	replayed, paused, deleted := add("replayed"), add("paused"), add("deleted")
	dee.setPaused(paused, true)
	check(t, errors.Join(failure(dee.ReplayWebhook(ctx, replayed, api.Replay{Since: time.Now()})), dee.DeleteWebhook(ctx, deleted)))

	code := dee.shorten(somewhere)
	var reader rig.FeedReader
	check(t, reader.CatchUp(ctx, dee.Client, client.Param("types", api.LinkCreated)))
	dee.edit(code, api.Edit{Title: new("After the cursor")})
	check(t, failure(system.Admin().Block(ctx, code, "spam")))

	ask := func(target string, status int) answer {
		return answer{Key: dee.Key, Request: rig.Request{Target: target}, Status: status}
	}
	const lasting = "/v1/feed?types=link.created,link.updated,link.blocked" // Clicks expire.
	return []answer{
		ask("/v1/webhooks", http.StatusOK), ask("/v1/webhooks/"+deleted, http.StatusNotFound),
		ask(lasting, http.StatusOK), ask(lasting+"&cursor="+reader.Cursor, http.StatusOK),
	}
}
