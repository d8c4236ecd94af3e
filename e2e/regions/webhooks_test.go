//go:build slow || servers

package regions

import (
	"fmt"
	"net/http"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// subscribe makes a webhook for created links, which the region delivers.
func (o *owner) subscribe(r *rig.Region) (*rig.Receiver, string) {
	o.t.Helper()
	receiver := rig.NewReceiver()
	o.t.Cleanup(receiver.Close)
	webhook, err := receiver.Subscribe(o.t.Context(), o.in(r), api.NewWebhook{Types: []string{api.LinkCreated}})
	check(o.t, err)
	return receiver, webhook.ID
}

func hasCreated(events []rig.Event, code string) error {
	for _, event := range events {
		if event.Type == api.LinkCreated && event.Data.Code == code {
			return nil
		}
	}
	return fmt.Errorf("%s is not among %d events", code, len(events))
}

func awaitCreated(t *testing.T, receiver *rig.Receiver, code string) {
	t.Helper()
	testkit.Eventually(t, func() error { return hasCreated(receiver.Taken(), code) })
}

func eventsLeaveThroughACut(t *testing.T, w *world) {
	o := newOwner(t, w.Regions...)
	receiver, id := o.subscribe(w.ap)
	tested, err := o.in(w.eu).TestWebhook(t.Context(), id) // At once, and from another region.
	check(t, err)
	check(t, differs("the test's status", tested.Status, http.StatusNoContent))

	w.Network.Cut(w.ap.Name, lab.Silent)
	inEU, inAP := o.create(w.eu, ""), o.create(w.ap, "")
	awaitCreated(t, receiver, inAP)
	var fromEU, fromAP rig.FeedReader
	check(t, fromEU.CatchUp(t.Context(), o.in(w.eu)))
	check(t, fromAP.CatchUp(t.Context(), o.in(w.ap)))
	check(t, hasCreated(fromEU.Events, inEU))
	// This cursor is ahead of what ap has of eu's log.
	check(t, fromEU.CatchUp(t.Context(), o.in(w.ap)))
	check(t, hasCreated(fromEU.Events, inAP))
	if asOf := fromAP.AsOf[w.eu.Name]; asOf.After(fromEU.Events[0].Timestamp) {
		t.Errorf("ap calls eu complete as of %v, and lacks an event of %v", asOf, fromEU.Events[0].Timestamp)
	}
	webhook, err := o.in(w.eu).Webhook(t.Context(), id)
	check(t, err)
	check(t, differs("its state in eu", webhook.State, api.WebhookUnknown))

	w.Network.Heal()
	awaitCreated(t, receiver, inEU)
	testkit.Eventually(t, func() error {
		check(t, fromAP.CatchUp(t.Context(), o.in(w.us)))
		return hasCreated(fromAP.Events, inEU)
	})
	check(t, fromEU.CatchUp(t.Context(), o.in(w.us)))
	check(t, differs("events of the two readers", len(fromEU.Events)+len(fromAP.Events), 4))
	check(t, o.in(w.us).DeleteWebhook(t.Context(), id))
	o.everywhere(func(r *rig.Region) error {
		return differs("the deleted webhook", client.Status(failure(o.in(r).Webhook(t.Context(), id))), http.StatusNotFound)
	})
}
