package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const badPlace = somewhere + "bad"

func (u *user) undo(request api.Undo) *api.UndoResult {
	u.t.Helper()
	result, err := u.Undo(u.t.Context(), request)
	check(u.t, err)
	return result
}

func outcomesByCode(result *api.UndoResult) map[string]string {
	outcomes := map[string]string{}
	for _, link := range result.Links {
		outcomes[link.Code.Code] = link.Outcome
	}
	return outcomes
}

func TestUndoTakesBackARevokedKeysChanges(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	leaked, spoil := ana.teammate("leaked", "write"), api.Edit{LongURL: new(badPlace)}
	edited, deleted, revived := ana.shorten(somewhere), ana.shorten(somewhere), ana.shorten(somewhere)
	later, between, earlier := ana.shorten(somewhere), ana.shorten(somewhere), leaked.shorten(somewhere)
	check(t, ana.Delete(ctx, revived))
	request := api.Undo{Actor: leaked.id(), Since: time.Now()}

	ana.edit(edited, api.Edit{Title: new("Kept")})
	leaked.edit(edited, spoil)
	leaked.edit(edited, api.Edit{Options: api.Options{Password: new("locked out")}})
	check(t, leaked.Delete(ctx, deleted))
	check(t, failure(leaked.Restore(ctx, revived, 1)))
	leaked.edit(revived, spoil)
	created, extra := leaked.shorten(badPlace), unique("extra")
	check(t, failure(leaked.AddCode(ctx, earlier, api.NewCode{Alias: extra})))
	for _, code := range []string{later, between} {
		leaked.edit(code, spoil)
		ana.edit(code, api.Edit{Title: new("Ana's")})
	}
	leaked.edit(between, api.Edit{Tags: []string{"spam"}})
	spare := leaked.teammate("spare", "write").id()
	check(t, ana.RevokeKey(ctx, request.Actor))

	bob := newUser(t, shared)
	foreign := bob.undo(request)
	equal(t, "what another owner's undo finds", len(foreign.Links)+len(foreign.Keys)+foreign.OtherChanges, 0)
	refused(t, failure(bob.Undo(ctx, api.Undo{Actor: request.Actor, Owner: ana.name})), http.StatusForbidden, "owner", "admin")
	refused(t, failure(ana.teammate("editor", "links").Undo(ctx, request)), http.StatusForbidden, "", "write scope")

	want := map[string]string{
		edited: "restored", deleted: "restored", revived: "deleted", created: "deleted", extra: "deleted", later: "left", between: "left",
	}
	preview := ana.undo(api.Undo{Actor: request.Actor, Since: request.Since, DryRun: true})
	equal(t, "preview", outcomesByCode(preview), want)
	ana.leadsTo("/"+created, badPlace)
	result := ana.undo(request)
	equal(t, "the result against the preview", result.Links, preview.Links)
	equal(t, "counts", result.Counts, map[string]int{"restored": 2, "deleted": 3, "left": 2})
	equal(t, "keys", result.Keys, []api.MadeKey{{ID: spare, Name: "spare", Owner: ana.name, Scope: "write", Works: true}})
	equal(t, "who else", result.Links[0].ChangedBy.ID, ana.id())
	for _, code := range []string{edited, deleted, earlier} {
		ana.leadsTo("/"+code, somewhere)
	}
	for _, code := range []string{revived, created, extra} {
		ana.visitGets(code, http.StatusGone)
	}
	equal(t, "titles", []string{ana.get(edited).Title, ana.get(later).Title, ana.get(between).Title}, []string{"Kept", "Ana's", "Ana's"})
	history, err := ana.History(ctx, revived)
	check(t, err)
	equal(t, "the deleted link's destination", history.Events[len(history.Events)-1].Link.LongURL, somewhere)

	events := len(ana.audited())
	equal(t, "a second run", ana.undo(request).Counts, map[string]int{"unchanged": 5, "left": 2})
	equal(t, "events after it", len(ana.audited()), events)
}

func TestUndoRefusesBadInput(t *testing.T) {
	ana := begin(t)
	for body, field := range map[string]string{
		`{"actor": "a"}`:                                  "since",
		`{"actor": "a", "since": "14:00"}`:                "since",
		`{"actor": "a", "since": "2999-01-01T00:00:00Z"}`: "since",
		`{"actor": "", "since": "2020-01-01T00:00:00Z"}`:  "actor",
		`{"since": "2020-01-01T00:00:00Z"}`:               "actor",
	} {
		response := ana.send(rig.Request{Method: http.MethodPost, Target: "/v1/undo", Body: body})
		refused(t, problemIn(response), http.StatusUnprocessableEntity, field, field)
	}
}

// spoiled makes links, and then has a key edit them all.
func (u *user) spoiled(by *user, count int) (codes []string, request api.Undo) {
	u.t.Helper()
	links := make([]api.NewLink, count)
	for i := range links {
		links[i].LongURL = somewhere
	}
	created, err := u.Bulk(u.t.Context(), "create", links)
	check(u.t, err)
	request = api.Undo{Actor: by.id(), Since: time.Now()}
	var edits []map[string]string
	for _, result := range created.Results {
		codes = append(codes, result.Link.Code)
		edits = append(edits, map[string]string{"code": result.Link.Code, "long_url": badPlace})
	}
	edited, err := by.Bulk(u.t.Context(), "edit", edits)
	check(u.t, err)
	equal(u.t, "failed edits", edited.Failed, 0)
	return codes, request
}

func TestAnInterruptedUndoOfOnesOwnChangesGoesOn(t *testing.T) {
	t.Parallel()
	// The low rate leaves time to interrupt.
	ana := newUser(t, ownSystem(t, "--write-rate", "50"))
	codes, request := ana.spoiled(ana, 100)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error)
	go func() { ended <- failure(ana.Undo(ctx, request)) }()
	testkit.Eventually(t, func() error {
		page, err := ana.Audit(t.Context(), client.Param("limit", "1"))
		if err == nil && page.Events[0].By.Undoing == "" {
			err = errors.New("nothing is undone yet")
		}
		return err
	})
	interrupt()
	<-ended

	counts := ana.undo(request).Counts
	equal(t, fmt.Sprint("the sum of ", counts), counts["restored"]+counts["unchanged"], len(codes))
	equal(t, "some were undone before", counts["unchanged"] > 0, true)
	for _, code := range codes {
		link := ana.get(code)
		equal(t, "a link", []any{link.LongURL, link.Version}, []any{somewhere, uint64(3)})
	}
}

func TestAnUndoLosesNoEditThatRacesIt(t *testing.T) {
	ana := begin(t)
	codes, request := ana.spoiled(ana.teammate("script", "links"), 60)
	ana.WaitFor = time.Minute
	atOnce(len(codes)+1, func(i int) {
		var err error
		if i == len(codes) {
			_, err = ana.Undo(t.Context(), request)
		} else {
			_, err = ana.Edit(t.Context(), codes[i], api.Edit{Title: new("Ana's")})
		}
		if err != nil {
			t.Error(err)
		}
	})
	for _, code := range codes {
		equal(t, "the colleague's title", ana.get(code).Title, "Ana's")
	}
}

func TestAnUndoListsALinkThatWasHandedOver(t *testing.T) {
	ana := begin(t)
	ben, code := newUser(t, shared), ana.shorten(somewhere)
	key, err := shared.Admin().CreateKey(t.Context(), api.NewKey{Name: "mover", Scope: "admin"})
	check(t, err)
	mover, request := &user{Client: shared.Client(key.Token), t: t}, api.Undo{Actor: key.ID, Since: time.Now()}
	mover.edit(code, api.Edit{LongURL: new(badPlace)})
	check(t, failure(mover.HandOver(t.Context(), code, api.Handover{Owner: ben.name})))
	for _, u := range []*user{ana, ben, mover} {
		equal(t, "outcomes", outcomesByCode(u.undo(request)), map[string]string{code: "moved"})
	}
	ben.edit(code, api.Edit{Title: new("Ben's")})
	since := timeParam("since", request.Since)
	equal(t, "the giver's trail", typesOf(ana.audited(since)), "link.updated link.transferred")
	equal(t, "the receiver's trail", typesOf(ben.audited(since)), "link.transferred link.updated")
}

func TestALinkThatIsHandedBackCanBeUndone(t *testing.T) {
	ana := begin(t)
	ben, spoilt, adopted := newUser(t, shared), ana.shorten(somewhere), ana.shorten(somewhere)
	key, err := shared.Admin().CreateKey(t.Context(), api.NewKey{Name: "mover", Scope: "admin"})
	check(t, err)
	mover, request := &user{Client: shared.Client(key.Token), t: t}, api.Undo{Actor: key.ID, Since: time.Now()}
	for _, code := range []string{spoilt, adopted} {
		check(t, failure(mover.HandOver(t.Context(), code, api.Handover{Owner: ben.name})))
		mover.edit(code, api.Edit{LongURL: new(badPlace)})
	}
	ben.edit(adopted, api.Edit{Title: new("Ben's")})
	ana.receives(spoilt)
	ana.receives(adopted)
	equal(t, "outcomes", outcomesByCode(ana.undo(request)), map[string]string{spoilt: "restored", adopted: "left"})
	equal(t, "the destination", ana.get(spoilt).LongURL, somewhere)
}
