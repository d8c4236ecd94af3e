package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/testkit"
)

// clickers click one link until the system goes away.
type clickers struct {
	sync.WaitGroup
	sent, answered atomic.Uint64
}

func startClickers(u *user, code string) *clickers {
	c := new(clickers)
	for range 2 {
		c.Go(func() {
			for c.sent.Add(1); u.system.Click(u.t.Context(), code) == nil; c.sent.Add(1) {
				c.answered.Add(1)
			}
		})
	}
	return c
}

// settledClicks is a link's total once a later click on another link has come through.
func settledClicks(u *user, code string) uint64 {
	u.t.Helper()
	marker := u.shorten(somewhere)
	u.click(marker, nil)
	u.awaitClicks(marker, 1, 0)
	return u.stats(code).Clicks
}

func TestSigtermLosesNoClick(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana := newUser(t, system)
	code := ana.shorten(somewhere)
	clicks := startClickers(ana, code)
	testkit.Eventually(t, func() error {
		if answered := clicks.answered.Load(); answered < 300 {
			return fmt.Errorf("only %d clicks", answered)
		}
		return nil
	})
	check(t, system.Stop())
	clicks.Wait()
	check(t, system.Start())
	ana.reconnect()
	if total := settledClicks(ana, code); total < clicks.answered.Load() || total > clicks.sent.Load() {
		t.Errorf("%d clicks, but %d were answered of %d sent", total, clicks.answered.Load(), clicks.sent.Load())
	}
}

func TestKeysAndBlocksOutliveARestart(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana, ctx := newUser(t, system), t.Context()
	blocked, kept := ana.shorten(somewhere), ana.shorten(somewhere)
	revoked, err := ana.CreateKey(ctx, api.NewKey{Name: "old", Scope: "read"})
	check(t, err)
	check(t, ana.RevokeKey(ctx, revoked.ID))
	check(t, failure(system.Admin().Block(ctx, blocked, "spam")))
	contains(t, system.Process.Stdout(), system.DataDir+" (new)", " shorten ")

	check(t, system.Kill())
	system.Options.Args = []string{"--base-url", "https://moved.example"}
	check(t, system.Start())
	ana.reconnect()
	ana.visitGets(blocked, 410)
	refused(t, failure(system.Client(revoked.Token).Me(ctx)), 401, "", "revoked")
	equal(t, "short URL", ana.get(kept).ShortURL, "https://moved.example/"+kept)
	for _, key := range []string{system.AdminKey, ana.Key, revoked.Token} {
		if strings.Contains(system.Process.Stdout()+system.Logs(), key) {
			t.Error("a key is in the log or in the second start's output")
		}
	}
}
