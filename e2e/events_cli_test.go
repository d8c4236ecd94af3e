package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// printedEvents gives the type and code of each line that `waypost feed` printed.
func printedEvents(t *testing.T, output string) (events []string) {
	t.Helper()
	for line := range strings.Lines(output) {
		event := decode[rig.Event](t, line)
		events = append(events, event.Type+" "+event.Data.Code)
	}
	return events
}

func TestFeedCommandGoesOnFromItsCursorFile(t *testing.T) {
	ana := begin(t)
	waypost := cliOf(t, ana.Key)
	asOfFile := filepath.Join(t.TempDir(), "as_of.json")
	feed := []string{"feed", "--since", "1h", "--cursor-file", filepath.Join(t.TempDir(), "cursor"), "--as-of-file", asOfFile}
	began := time.Now()
	code := ana.shorten(somewhere)
	equal(t, "the first run", printedEvents(t, waypost(feed...)), []string{"link.created " + code})
	check(t, ana.Delete(t.Context(), code))
	equal(t, "the second run", printedEvents(t, waypost(feed...)), []string{"link.deleted " + code})
	equal(t, "the third run", waypost(feed...), "")

	saved, err := os.ReadFile(asOfFile)
	check(t, err)
	asOf := decode[map[string]time.Time](t, string(saved))
	if at := asOf[ana.create(api.NewLink{LongURL: somewhere}).HomeRegion]; at.Before(began.Add(-time.Minute)) {
		t.Errorf("as_of is %s", saved)
	}
	filtered := cliOf(t, shared.AdminKey)("feed", "--owner", ana.name, "--types", "link.deleted,link.spike")
	equal(t, "an admin's filter", printedEvents(t, filtered), []string{"link.deleted " + code})
	endsWith(t, shared.CLI(ana.Key, "feed", "--follow", "--types", "link.made"), 1, `"link.made" is no type of event`)
	endsWith(t, shared.CLI(newUser(t, shared).Key, "feed", "--follow", "--owner", ana.name), 1, "admin")
}

func TestFeedCommandFollowsThroughARestartAndStopsAtAGap(t *testing.T) {
	t.Parallel()
	system := ownSystem(t, "--click-log-age", "1s")
	ana := newUser(t, system)
	before := ana.shorten(somewhere)
	cursorFile := filepath.Join(t.TempDir(), "cursor")
	follower, err := system.CLI(ana.Key, "feed", "--follow", "--cursor-file", cursorFile).Start()
	check(t, err)
	t.Cleanup(follower.Kill)
	check(t, failure(follower.AwaitOutput(regexp.MustCompile(before))))

	system.Options.Args = []string{"--api-listen", strings.TrimPrefix(system.APIURL, "http://")}
	check(t, system.Stop())
	testkit.Eventually(t, func() error {
		if !strings.Contains(follower.Stderr(), "Will keep trying") {
			return errors.New("the follower has not noticed the outage")
		}
		return nil
	})
	check(t, system.Start())
	ana.reconnect()
	after := ana.shorten(somewhere)
	check(t, failure(follower.AwaitOutput(regexp.MustCompile(after))))
	check(t, follower.Stop())
	equal(t, "followed", printedEvents(t, follower.Stdout()), []string{"link.created " + before, "link.created " + after})

	ana.click(after, nil)
	saved, err := os.ReadFile(cursorFile)
	check(t, err)
	testkit.Eventually(t, func() error {
		_, err := (&rig.FeedReader{Cursor: strings.TrimSpace(string(saved))}).ReadPage(t.Context(), ana.Client)
		if err == nil {
			return errors.New("the click has not expired")
		}
		return nil
	})
	later := ana.shorten(somewhere)
	endsWith(t, system.CLI(ana.Key, "feed", "--follow", "--cursor-file", cursorFile), 1, "clicks.counted", "them. To go on without them, add --skip-missed")
	endsWith(t, system.CLI(ana.Key, "feed", "--skip-missed", "--cursor-file", cursorFile), 0, "Skipping", "clicks.counted", later)
}

func TestWebhookCommands(t *testing.T) {
	ana := begin(t)
	waypost := cliOf(t, ana.Key)
	receiver := rig.NewReceiver()
	t.Cleanup(receiver.Close)
	receives := func(code string) {
		t.Helper()
		testkit.Eventually(t, func() error {
			for _, event := range receiver.Taken() {
				if event.Data.Code == code {
					return nil
				}
			}
			return fmt.Errorf("no event of %s has come", code)
		})
	}
	earlier := ana.shorten(somewhere)
	secret := waypost("webhooks", "add", receiver.URL+"/hush", "--name", "crm", "--types", "link.deleted, link.created")
	receiver.Trust(strings.TrimSpace(secret))
	id := decode[api.WebhookList](t, waypost("webhooks", "--json")).Webhooks[0].ID
	list := waypost("webhooks")
	contains(t, list, id, "crm", receiver.Listener.Addr().String(), "link.created,link.deleted", "active")
	equal(t, "whether the list shows the URL's path", strings.Contains(list, "hush"), false)
	contains(t, waypost("webhooks", "show", id), receiver.URL+"/hush")
	contains(t, waypost("webhooks", "test", id), "delivered: 204")

	contains(t, waypost("webhooks", "pause", id), "paused by a manager")
	held := ana.shorten(somewhere)
	contains(t, waypost("webhooks", "resume", id), "active")
	receives(held)
	waypost("webhooks", "replay", id, "--since", "1h")
	receives(earlier)
	contains(t, waypost("webhooks", "deliveries", id), "link.created", held, "delivered")

	edited := decode[api.Webhook](t, waypost("webhooks", "edit", id, "--types", "", "--json"))
	equal(t, "after an edit of the types", []any{edited.Name, len(edited.Types)}, []any{"crm", 0})
	rotated := waypost("webhooks", "rotate", id)
	equal(t, "whether the secret is new", rotated != secret, true)
	receiver.Trust(strings.TrimSpace(rotated))
	receiver.AnswerWith(func(http.ResponseWriter, rig.Event) int { return http.StatusTeapot })
	endsWith(t, shared.CLI(ana.Key, "webhooks", "test", id), 1, "the test event failed", "418")
	endsWith(t, shared.CLI(ana.Key, "webhooks", "test", id, "--json"), 1, `"delivered": false`)

	endsWith(t, shared.CLI(ana.Key, "webhooks", "edit", id), 1, "nothing to change")
	endsWith(t, shared.CLI(ana.Key, "webhooks", "replay", id), 1, "--since is missing")
	endsWith(t, shared.CLI(ana.Key, "webhooks", "add", receiver.URL, "--every-owner"), 1, "only an admin")
	endsWith(t, shared.CLI(newUser(t, shared).Key, "webhooks", "delete", id), 1, "no such webhook")
	contains(t, waypost("webhooks", "delete", id), "Deleted")
	endsWith(t, shared.CLI(ana.Key, "webhooks", "show", id), 1, "no such webhook")
}
