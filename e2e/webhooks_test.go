package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

var onlyCreated = []string{api.LinkCreated}

// subscribe makes a webhook with a receiver of its own. Its URL is the path there.
func (u *user) subscribe(webhook api.NewWebhook) (*rig.Receiver, *api.WebhookWithSecret) {
	u.t.Helper()
	receiver := rig.NewReceiver()
	u.t.Cleanup(receiver.Close)
	created, err := receiver.Subscribe(u.t.Context(), u.Client, webhook)
	check(u.t, err)
	u.t.Cleanup(func() { _ = u.system.Admin().DeleteWebhook(context.Background(), created.ID) }) // Its port can go to another test.
	return receiver, created
}

func (u *user) setPaused(id string, paused bool) {
	u.t.Helper()
	check(u.t, failure(u.EditWebhook(u.t.Context(), id, api.WebhookEdit{Paused: &paused})))
}

func (u *user) awaitState(id, state, reason string) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		webhook, err := u.Webhook(u.t.Context(), id)
		check(u.t, err)
		if webhook.State != state || !strings.Contains(webhook.Reason, reason) {
			return fmt.Errorf("it is %s (%s), want %s (%s)", webhook.State, webhook.Reason, state, reason)
		}
		return nil
	})
}

// awaitTaken waits for a number of distinct events.
func awaitTaken(t *testing.T, receiver *rig.Receiver, count int) (events []rig.Event) {
	t.Helper()
	testkit.Eventually(t, func() error {
		events = rig.Distinct(receiver.Taken())
		if len(events) != count {
			return fmt.Errorf("it has %q, want %d events", told(events), count)
		}
		return nil
	})
	return events
}

func answering(status int) func(http.ResponseWriter, rig.Event) int {
	return func(http.ResponseWriter, rig.Event) int { return status }
}

func TestAWebhookGetsTheFeedFromThenOn(t *testing.T) {
	ana := begin(t)
	ctx, ben := t.Context(), newUser(t, shared)
	earlier := ana.shorten(somewhere)
	receiver, webhook := ana.subscribe(api.NewWebhook{URL: "/" + privateText, Name: "Warehouse"})
	ben.shorten(somewhere)
	code := ana.shorten(somewhere)
	ana.edit(code, api.Edit{Title: new("<b>")})
	ana.click(code, nil)
	pushed := awaitTaken(t, receiver, 3)
	read := ana.awaitFeed([]string{"link.created " + earlier, "link.created " + code, "link.updated " + code, "clicks.counted " + code}).Events
	for i, event := range pushed {
		equal(t, "a request's id and body", []any{event.ID, decode[any](t, event.JSON)}, []any{read[i+1].ID, decode[any](t, read[i+1].JSON)})
	}
	testkit.Eventually(t, func() error {
		list, err := ana.Deliveries(ctx, webhook.ID)
		check(t, err)
		if d := list.Deliveries; len(d) != 3 || d[0].EventID != pushed[2].ID || !d[0].Delivered || d[0].Status != 204 || d[0].Link.Code != code {
			return fmt.Errorf("the deliveries are %+v", d)
		}
		return nil
	})

	check(t, failure(ana.ReplayWebhook(ctx, webhook.ID, api.Replay{Since: read[0].Timestamp})))
	equal(t, "the event from before it was made", awaitTaken(t, receiver, 4)[3].ID, read[0].ID)

	rotated, err := ana.RotateWebhookSecret(ctx, webhook.ID)
	check(t, err)
	last, err := ana.RotateWebhookSecret(ctx, webhook.ID)
	check(t, err)
	for secret, status := range map[string]int{webhook.Secret: 401, rotated.Secret: 204, last.Secret: 204} {
		receiver.Trust(secret)
		tried, err := ana.TestWebhook(ctx, webhook.ID)
		check(t, err)
		equal(t, "a test", []any{tried.Type, tried.Status, tried.Delivered}, []any{"webhook.test", status, status == 204})
	}

	check(t, ana.DeleteWebhook(ctx, webhook.ID))
	refused(t, failure(ana.Webhook(ctx, webhook.ID)), 404, "", "no such webhook")
	audit := ana.send(rig.Request{Target: "/v1/audit"}).Body
	contains(t, audit, "webhook.created", "webhook.replayed", "webhook.rotated", "webhook.deleted")
	lacks(t, audit+shared.Logs(), privateText+`"`, "whsec_")
}

func TestAWebhookShowsWhyItStandsStillAndResumesThere(t *testing.T) {
	ana := begin(t)
	ctx := t.Context()
	leaked, err := ana.CreateKey(ctx, api.NewKey{Name: "leaked", Scope: "write"})
	check(t, err)
	receiver, webhook := (&user{shared.Client(leaked.Token), t, shared, ana.name}).subscribe(api.NewWebhook{Types: onlyCreated})
	var want []string
	create := func() { want = append(want, "link.created "+ana.shorten(somewhere)) }
	hasAll := func() {
		t.Helper()
		equal(t, "events", slices.Sorted(slices.Values(told(awaitTaken(t, receiver, len(want))))), slices.Sorted(slices.Values(want)))
	}

	check(t, ana.RevokeKey(ctx, leaked.ID))
	create()
	ana.awaitState(webhook.ID, "paused", "may no longer manage it")
	rotated, err := ana.RotateWebhookSecret(ctx, webhook.ID)
	check(t, err)
	receiver.Trust(rotated.Secret)
	nullEdit := rig.Request{Method: http.MethodPatch, Target: "/v1/webhooks/" + webhook.ID, Body: `{"paused": null}`}
	refused(t, problemIn(ana.send(nullEdit)), 422, "paused", "true or false")
	ana.awaitState(webhook.ID, "paused", "may no longer manage it")
	equal(t, "requests after its key was revoked", receiver.Attempts(), 0)

	receiver.AnswerWith(answering(http.StatusFound))
	ana.setPaused(webhook.ID, false)
	ana.awaitState(webhook.ID, "failing", "redirects are not followed")
	receiver.AnswerWith(answering(http.StatusGone))
	ana.awaitState(webhook.ID, "paused", "410")
	create()
	receiver.AnswerWith(nil)
	ana.setPaused(webhook.ID, false)
	hasAll()
	ana.awaitState(webhook.ID, "active", "")

	ana.setPaused(webhook.ID, true)
	create()
	ana.awaitState(webhook.ID, "paused", "paused by")
	check(t, shared.Admin().Suspend(ctx, ana.name, "spam"))
	check(t, failure(shared.Admin().EditWebhook(ctx, webhook.ID, api.WebhookEdit{Paused: new(false)})))
	ana.awaitState(webhook.ID, "paused", "suspended")
	check(t, shared.Admin().Reinstate(ctx, ana.name))
	hasAll()
}

func TestABadWebhookIsRefused(t *testing.T) {
	ana := begin(t)
	const fine = "http://127.0.0.1:9/"
	for _, c := range []struct {
		webhook      api.NewWebhook
		field, cause string
	}{
		{api.NewWebhook{URL: "hooks.example/a"}, "url", "http or https"},
		{api.NewWebhook{URL: "file:///etc/hostname"}, "url", "http or https"},
		{api.NewWebhook{URL: fine + "a\r\nHost: b"}, "url", "without spaces"},
		{api.NewWebhook{URL: fine + strings.Repeat("a", 2048)}, "url", "2048"},
		{api.NewWebhook{URL: fine, Types: []string{"link.clicked"}}, "types", "clicks.counted"},
		{api.NewWebhook{URL: fine, Name: strings.Repeat("a", 65)}, "name", "64"},
		{api.NewWebhook{URL: fine, Format: "xml"}, "format", "slack"},
	} {
		refused(t, failure(ana.CreateWebhook(t.Context(), c.webhook)), 422, c.field, c.cause)
	}
}

func TestAWebhookSurvivesACrashAndReachesLoopbackOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	system := ownSystem(t, "--outbound-allow", "loopback")
	ana := newUser(t, system)
	receiver, webhook := ana.subscribe(api.NewWebhook{Types: onlyCreated})
	receiver.AnswerWith(answering(http.StatusServiceUnavailable))
	code := ana.shorten(somewhere)
	check(t, system.Kill())

	allowing := system.Options.Args
	system.Options.Args = nil
	check(t, system.Start())
	ana.reconnect()
	receiver.AnswerWith(nil)
	ana.setPaused(webhook.ID, false) // It need not wait out its back-off.
	ana.awaitState(webhook.ID, "failing", "--outbound-allow")
	refused(t, failure(ana.CreateWebhook(t.Context(), api.NewWebhook{URL: receiver.URL})), 422, "url", "--outbound-allow")
	equal(t, "events while loopback is not allowed", receiver.Taken(), nil)

	system.Options.Args = allowing
	check(t, system.Restart())
	ana.reconnect()
	equal(t, "events", told(awaitTaken(t, receiver, 1)), []string{"link.created " + code})
}

func TestNotifiersShareWebhooksAndTakeOver(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t, rig.NATSOptions{}, rig.Stores{})
	members, err := cluster.Start([]string{"edge,writer,projector,console", "projector,notifier", "projector,notifier"}, "--outbound-allow", "loopback")
	check(t, err)
	ana, notifiers := newUser(t, members[0]), members[1:]
	var receivers []*rig.Receiver
	for range 24 { // All go to one notifier once in eight million runs.
		receiver, _ := ana.subscribe(api.NewWebhook{Types: onlyCreated})
		receivers = append(receivers, receiver)
	}
	testkit.Eventually(t, func() error {
		var shares []float64
		for _, notifier := range notifiers {
			metrics, metricsErr := notifier.Metrics(t.Context())
			share, sumErr := metrics.Sum("waypost_notifier_webhooks")
			check(t, errors.Join(metricsErr, sumErr))
			shares = append(shares, share)
		}
		if shares[0]*shares[1] == 0 || shares[0]+shares[1] != float64(len(receivers)) {
			return fmt.Errorf("the notifiers have %v webhooks", shares)
		}
		return nil
	})
	ana.shorten(somewhere)
	check(t, notifiers[0].Kill())
	ana.shorten(somewhere)
	for _, receiver := range receivers {
		awaitTaken(t, receiver, 2)
	}

	check(t, notifiers[1].Stop())
	list, err := ana.Webhooks(t.Context())
	check(t, err)
	equal(t, "without a notifier", []string{list.Webhooks[0].State, list.Webhooks[0].Reason}, []string{"unknown", "no notifier answered in region local"})
}
