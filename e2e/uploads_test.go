package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestListsOfEmptyItemsAreRefusedUnread(t *testing.T) {
	ana := begin(t)
	for target, field := range map[string]string{"/v1/bulk/create": "links", "/v1/shorten": "rules"} {
		body := `{"` + field + `":[` + strings.Repeat("{},", 300_000) + "not even JSON"
		refused(t, problemIn(ana.send(rig.Request{Method: http.MethodPost, Target: target, Body: body})), 422, field, "limit is 1000")
	}
	// In a bulk call, that is the fault of one item.
	result, err := ana.Bulk(t.Context(), "create", []api.NewLink{{LongURL: somewhere, Tags: make([]string, 5000)}, {LongURL: somewhere}})
	check(t, err)
	equal(t, "statuses", [2]int{result.Results[0].Status, result.Results[1].Status}, [2]int{422, 201})
	equal(t, "failed", result.Failed, 1)
}

func TestStalledUploadsStopNoOtherOwnerAndEndWithTheirKey(t *testing.T) {
	ana := begin(t)
	key, err := ana.CreateKey(t.Context(), api.NewKey{Name: "leaked", Scope: "write"})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	const uploads = 10
	begun, ended := make(chan bool, uploads), make(chan error, uploads)
	for range uploads {
		file, feed := io.Pipe()
		defer feed.Close()
		go func() { ended <- failure(ana.system.Client(key.Token).Import(ctx, file, func(api.ImportLine) {})) }()
		go func() {
			_, _ = io.WriteString(feed, "url\n")
			begun <- true
		}()
	}
	<-begun
	counts, _ := newUser(t, ana.system).imports("url\nexample.org/ben")
	equal(t, "links that another owner imported", counts[0], 1)
	check(t, ana.RevokeKey(ctx, key.ID))
	for range uploads {
		refused(t, <-ended, 401, "", "revoked")
	}
	counts, _ = ana.imports("url\nexample.org/ana")
	equal(t, "links imported with another key", counts[0], 1)
}

func TestABadFileIsRefusedWhileItsOwnersOtherImportsGoOn(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	// At this rate the first import runs for days.
	ana := newUser(t, ownSystem(t, "--admin-create-rate", "0.001", "--create-burst", "1"))
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	running := make(chan bool)
	go func() {
		begun := sync.OnceFunc(func() { close(running) })
		_, _ = ana.Import(ctx, strings.NewReader("url\na.example\nb.example\nc.example\nd.example"), func(api.ImportLine) { begun() })
		begun()
	}()
	<-running
	stalled, feed := io.Pipe()
	defer feed.Close()
	go func() { _, _ = ana.Import(ctx, stalled, func(api.ImportLine) {}) }()
	_, err := io.WriteString(feed, "url\n")
	check(t, err)

	_, err = ana.Import(ctx, strings.NewReader("name\nnothing"), func(api.ImportLine) {})
	equal(t, "status", client.Status(err), 422)
}

func TestSmallBulkCallsAreHeldToTheCreateRate(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	ana := newUser(t, ownSystem(t, "--create-rate", "0.001", "--create-burst", "2"))
	ana.imports("url\nexample.org/imported")
	var statuses []int
	for range 2 {
		result, err := ana.Bulk(t.Context(), "create", []api.NewLink{{LongURL: somewhere}})
		check(t, err)
		statuses = append(statuses, result.Results[0].Status)
	}
	equal(t, "statuses", fmt.Sprint(statuses), "[201 429]")
}

func TestABulkCallWaitsForItsBudget(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	ana := newUser(t, ownSystem(t, "--admin-create-rate", "4", "--create-burst", "1"))
	result, err := ana.Bulk(t.Context(), "create", slices.Repeat([]api.NewLink{{LongURL: somewhere}}, 43))
	check(t, err)
	equal(t, "results", len(result.Results), 43)
	equal(t, "failed", result.Failed, 0)
}
