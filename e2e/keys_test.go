package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

var withDescendants = client.Param("descendants", "true")

// makeKey gives a new key of the user's, and the user as they act with it.
func (u *user) makeKey(request api.NewKey) (*api.CreatedKey, *user) {
	u.t.Helper()
	key, err := u.CreateKey(u.t.Context(), request)
	check(u.t, err)
	return key, &user{u.system.Client(key.Token), u.t, u.system, key.Owner}
}

// listedKey is zero for a key that is not in the list.
func (u *user) listedKey(id string) api.Key {
	u.t.Helper()
	list, err := u.Keys(u.t.Context())
	check(u.t, err)
	if i := slices.IndexFunc(list.Keys, func(key api.Key) bool { return key.ID == id }); i >= 0 {
		return list.Keys[i]
	}
	return api.Key{}
}

func TestAnExpiredKeyEndsWithItsSessionsStreamsAndKeys(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	past, end := time.Now().Add(-time.Second), time.Now().Add(5*time.Second).UTC()
	refused(t, failure(ana.CreateKey(ctx, api.NewKey{Name: "late", Scope: "read", ExpiresAt: &past})), 422, "expires_at", "future")
	key, temp := ana.makeKey(api.NewKey{Name: "temp", Scope: "write", ExpiresAt: &end})
	later := end.Add(time.Second)
	refused(t, failure(temp.CreateKey(ctx, api.NewKey{Name: "longer", Scope: "read", ExpiresAt: &later})), 422, "expires_at", "cannot be after")
	made, child := temp.makeKey(api.NewKey{Name: "child", Scope: "read"})
	equal(t, "the inherited expiry", made.ExpiresAt, &end)
	cookie, _, _ := strings.Cut(temp.send(rig.Request{Method: "POST", Target: "/session"}).Header.Get("Set-Cookie"), ";")
	inSession := rig.Request{Target: "/v1/me", Header: rig.Header{"Authorization": "", "Cookie": cookie}}
	equal(t, "status in the session", temp.send(inSession).Status, 200)

	watching, err := shared.CLI(key.Token, "watch").Run()
	check(t, err)
	if watching.ExitCode() == 0 || time.Now().Before(end) {
		t.Errorf("the stream ended early, or without an error: %s", watching.Output())
	}
	refused(t, failure(temp.Me(ctx)), 401, "", "expired at "+end.Format(time.RFC3339))
	refused(t, failure(child.Me(ctx)), 401, "", "expired")
	equal(t, "status in the session", temp.send(inSession).Status, 401)
	endsWith(t, shared.CLI(key.Token, "list"), 1, "expired at")
	equal(t, "listed as expired", ana.listedKey(key.ID).Expired, true)
	check(t, ana.RevokeKey(ctx, key.ID))
	equal(t, "listed after its revocation", ana.listedKey(key.ID), api.Key{})
}

func TestAKeyShowsItsMakerAndLastUse(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	me, err := ana.Me(ctx)
	check(t, err)
	idle, _ := ana.makeKey(api.NewKey{Name: "idle", Scope: "read"})
	busy, script := ana.makeKey(api.NewKey{Name: "busy", Scope: "read"})
	equal(t, "maker", ana.listedKey(busy.ID).CreatedBy, api.KeyMaker{ID: me.KeyID, Name: me.KeyName})
	began := time.Now().Truncate(time.Minute)
	check(t, failure(script.Me(ctx)))
	testkit.Eventually(t, func() error {
		if used := ana.listedKey(busy.ID).LastUsedAt; used == nil || used.Before(began) || used.After(time.Now()) {
			return fmt.Errorf("last used at %v", used)
		}
		return nil
	})
	equal(t, "last use of the idle key", ana.listedKey(idle.ID).LastUsedAt, nil)
}

func TestALeakedKeyCannotOutrunItsRevocation(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	leaked, thief := ana.makeKey(api.NewKey{Name: "leaked", Scope: "write"})
	between, second := thief.makeKey(api.NewKey{Name: "between", Scope: "write"})
	hidden, third := second.makeKey(api.NewKey{Name: "hidden", Scope: "write"})
	check(t, third.RevokeKey(ctx, between.ID))
	_, sibling := ana.makeKey(api.NewKey{Name: "sibling", Scope: "read"})

	preview, err := ana.PreviewRevocation(ctx, leaked.ID)
	check(t, err)
	if preview.TotalDescendants != 1 || preview.Descendants[0].ID != hidden.ID || preview.LastAdmin || preview.LastAdminWithDescendants {
		t.Fatalf("got %+v", preview)
	}
	ben := newUser(t, shared)
	refused(t, failure(ben.PreviewRevocation(ctx, leaked.ID)), 404, "", "no such key")
	refused(t, ben.RevokeKey(ctx, leaked.ID, withDescendants), 404, "", "no such key")

	// Each key makes the next, for as long as that works.
	tokens, begun := []string{leaked.Token, hidden.Token}, make(chan struct{})
	var making sync.WaitGroup
	making.Go(func() {
		hasBegun := sync.OnceFunc(func() { close(begun) })
		defer hasBegun()
		for range 200 {
			next, err := shared.Client(tokens[len(tokens)-1]).CreateKey(ctx, api.NewKey{Name: "next", Scope: "write"})
			if err != nil {
				return
			}
			tokens = append(tokens, next.Token)
			hasBegun()
		}
	})
	<-begun
	check(t, ana.RevokeKey(ctx, leaked.ID, withDescendants))
	making.Wait()
	for _, token := range tokens {
		refused(t, failure(shared.Client(token).Me(ctx)), 401, "", "revoked")
	}
	check(t, failure(sibling.Me(ctx)))
}

func TestAScriptRevokesTheLastAdminKeyUnasked(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system, ctx := systemWith(t, rig.Options{}), t.Context()
	admin := &user{system.Admin(), t, system, "admin"}
	first, err := admin.Me(ctx)
	check(t, err)
	endsWith(t, system.CLI(admin.Key, "keys", "revoke", first.KeyID, "--dry-run"), 0, "last admin key")
	second, successor := admin.makeKey(api.NewKey{Name: "successor", Scope: "admin"})
	endsWith(t, system.CLI(admin.Key, "keys", "revoke", first.KeyID, "--dry-run"), 0, second.ID, "no admin key would be left")
	endsWith(t, system.CLI(admin.Key, "keys", "revoke", first.KeyID), 0, "Revoked", "They still work")
	endsWith(t, system.CLI(second.Token, "keys", "create", "ci", "--scope", "links", "--expires-at", "90d"), 0, "links key", "It expires at")
	endsWith(t, system.CLI(second.Token, "keys", "create", "ci", "--expires-at", "2001-01-01"), 1, "--expires-at must be in the future")
	endsWith(t, system.CLI(second.Token, "keys", "revoke", first.KeyID, "--descendants"), 0, second.ID, "They are revoked too")
	refused(t, failure(successor.Me(ctx)), 401, "", "revoked")

	// An earlier release knows only the keys that events name.
	testkit.Eventually(t, func() error {
		saved := t.TempDir() + "/backup.zip"
		endsWith(t, system.Command("backup", saved), 0, "Wrote")
		if got := revocationsIn(t, saved); !slices.Contains(got, second.ID) {
			return fmt.Errorf("only %v have an event", got)
		}
		return nil
	})
}

func revocationsIn(t *testing.T, backup string) (keyIDs []string) {
	eachSaved(t, backup, func(log eventlog.Log, data []byte) {
		var event pb.ControlEvent
		if log == eventlog.Control && proto.Unmarshal(data, &event) == nil && event.GetKeyRevoked() != nil {
			keyIDs = append(keyIDs, event.GetKeyRevoked().GetKeyId())
		}
	})
	return keyIDs
}

func TestALinksKeyManagesNothing(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	key, editor := ana.makeKey(api.NewKey{Name: "editor", Scope: "links"})
	code := editor.shorten(somewhere)
	editor.edit(code, api.Edit{Title: new("Menu")})
	check(t, editor.Delete(ctx, code))
	for _, err := range []error{
		failure(editor.CreateKey(ctx, api.NewKey{Name: "more", Scope: "read"})), editor.RevokeKey(ctx, key.ID),
		failure(editor.PreviewRevocation(ctx, key.ID)), failure(editor.EditOwner(ctx, ana.name, api.OwnerSettings{DefaultDomain: new("")})),
	} {
		refused(t, err, 403, "", "write scope, and this key has links")
	}
}
