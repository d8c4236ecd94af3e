package e2e

import (
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func cliOf(t *testing.T, key string) func(args ...string) string {
	return func(args ...string) string {
		t.Helper()
		return succeeds(t, shared.CLI(key, args...))
	}
}

func TestLinkCommandsForPeople(t *testing.T) {
	ana := begin(t)
	waypost, admin, alias := cliOf(t, ana.Key), cliOf(t, shared.AdminKey), unique("cli")
	shortURL := baseURL + "/" + alias
	equal(t, "shorten", waypost("shorten", "example.org/menu", "--alias", alias, "--title", "Lunch\u202e", "--tag", "print,food"), shortURL+"\n")
	shown := waypost("get", shortURL)
	contains(t, shown, "https://example.org/menu", "Lunch", "print", "food", "live")
	if strings.Contains(shown, "\u202e") {
		t.Error("a title reorders the terminal's text")
	}

	ana.click(alias, rig.Header{"User-Agent": "curl/8.5.0"})
	ana.awaitClicks(alias, 0, 1)
	contains(t, waypost("stats", alias), "People 0", "Bots 1", "curl counts as one")
	ana.click(alias, rig.Header{countryHeader: "DE"})
	ana.awaitClicks(alias, 1, 1)
	contains(t, waypost("stats", alias, "--window", "7d", "--tz", "Asia/Kolkata"), "People 1", "Bots 1", "Asia/Kolkata", "country")
	contains(t, waypost("list", "lunch"), "PEOPLE", shortURL)

	contains(t, waypost("edit", alias, "--url", "example.org/dinner", "--clear", "title"), "https://example.org/dinner")
	fails(t, shared.CLI(ana.Key, "edit", alias, "--title", "t", "--if-version", "1"), "version 2")
	contains(t, waypost("delete", alias), "restore "+alias)
	fails(t, shared.CLI(ana.Key, "get", alias), "deleted", "restore")
	contains(t, waypost("restore", alias), "https://example.org/dinner", "live")
	contains(t, waypost("history", alias), "created", "edited", "deleted", "restored version 2", ana.name+" (main)")
	contains(t, admin("block", alias, "--reason", "spam"), "blocked", "spam")
	contains(t, admin("unblock", alias), "Unblocked")
	ana.leadsTo("/"+alias, "https://example.org/dinner")
}

func TestLinkCommandsAsJSON(t *testing.T) {
	ana := begin(t)
	waypost, admin := cliOf(t, ana.Key), cliOf(t, shared.AdminKey)
	link := decode[*api.Link](t, waypost("shorten", somewhere, "--ttl-days", "2", "--json"))
	code := link.Code
	equal(t, "shorten", link, ana.get(code))
	equal(t, "get", decode[*api.Link](t, waypost("get", code, "--json")), link)
	equal(t, "list", decode[api.LinkPage](t, waypost("list", "--json")), api.LinkPage{Links: []api.ListedLink{{Link: *link}}})
	ana.click(code, nil)
	ana.awaitClicks(code, 1, 0)
	equal(t, "stats", decode[api.Stats](t, waypost("stats", code, "--json")).Clicks, 1)
	equal(t, "filtered stats", decode[api.Stats](t, waypost("stats", code, "--filter", "country=NZ", "--json")).Clicks, 0)
	equal(t, "edit", decode[api.Link](t, waypost("edit", code, "--clear", "expiry", "--json")).ExpiresAt, nil)
	equal(t, "delete", decode[api.Link](t, waypost("delete", code, "--json")).Deleted, true)
	equal(t, "restore", decode[api.Link](t, waypost("restore", code, "1", "--json")).ExpiresAt, link.ExpiresAt)
	equal(t, "history", len(decode[api.HistoryPage](t, waypost("history", code, "--json")).Events), 4)
	equal(t, "block", decode[api.Link](t, admin("block", code, "--json")).Blocked, true)
	equal(t, "unblock", decode[map[string]any](t, admin("unblock", code, "--json")), map[string]any{"code": code, "blocked": false})
}

func TestAccountCommands(t *testing.T) {
	t.Parallel()
	admin, team, other := cliOf(t, shared.AdminKey), unique("team"), unique("team")
	contains(t, admin("owners", "create", team), "--owner "+team)
	equal(t, "owner", decode[api.Owner](t, admin("owners", "create", other, "--json")).Name, other)
	contains(t, admin("owners"), team, other)
	contains(t, admin("owners", "list", "--json"), `"name": "`+team+`"`)

	token := strings.TrimSpace(admin("keys", "create", "laptop", "--owner", team))
	waypost := cliOf(t, token)
	second := decode[api.CreatedKey](t, waypost("keys", "create", "report", "--scope", "read", "--json"))
	contains(t, waypost("keys"), "laptop", "report", second.ID)
	contains(t, waypost("keys", "revoke", second.ID), "Revoked")
	left := decode[api.KeyList](t, waypost("keys", "list", "--json")).Keys
	if len(left) != 1 {
		t.Fatalf("keys left: %v", left)
	}
	contains(t, waypost("keys", "revoke", left[0].ID, "--json"), `"revoked": true`)
	equal(t, "status with the revoked key", client.Status(failure(shared.Client(token).Me(t.Context()))), 401)
}

func TestCommandsExplainTheirFailures(t *testing.T) {
	ana := begin(t)
	fails(t, shared.CLI("", "list"), "WAYPOST_KEY")
	fails(t, shared.CLI("wp_mistyped", "list"), "does not accept this API key")
	fails(t, shared.CLI(ana.Key, "shorten"), "URL is missing")
	fails(t, shared.CLI(ana.Key, "shorten", "javascript:1"), "javascript")
	fails(t, shared.CLI(ana.Key, "get", "https://other.example/abc"), "other.example")
	fails(t, program.Command("list", "--key", ana.Key, "--server", shared.VisitorURL), "is that the API's address?")
}
