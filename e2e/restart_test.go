package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"waypost/internal/app/client"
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

// author creates and edits links until a request fails.
type author struct {
	name         string
	acknowledged map[string]*api.Link
	// lastCreate is the latest create sent, which may not have been answered.
	lastCreate api.NewLink
}

func (a *author) work(u *user, changes *atomic.Int64) {
	for i := 0; ; i++ {
		a.lastCreate = api.NewLink{LongURL: fmt.Sprint(somewhere, a.name, "/", i, "/")}
		if i%2 == 1 {
			a.lastCreate.Alias = fmt.Sprint(a.name, "-", i)
		}
		link, err := u.Shorten(u.t.Context(), a.lastCreate, client.IdempotencyKey(a.lastCreate.LongURL))
		for ; err == nil; link, err = u.Edit(u.t.Context(), link.Code, api.Edit{LongURL: new(link.LongURL + "e")}) {
			a.acknowledged[link.Code] = link
			if changes.Add(1); link.Version == 3 {
				break
			}
		}
		if err != nil {
			return
		}
	}
}

func TestKillLosesNoAcknowledgedChangeAndCountsNoClickTwice(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana := newUser(t, system)
	hot := ana.shorten(somewhere)
	var sent, counted uint64
	for round := range 2 {
		var changes atomic.Int64
		clicks, authors := startClickers(ana, hot), make([]*author, 4)
		for i := range authors {
			authors[i] = &author{name: unique("author"), acknowledged: map[string]*api.Link{}}
			clicks.Go(func() { authors[i].work(ana, &changes) })
		}
		before := counted
		testkit.Eventually(t, func() error {
			if counted = ana.stats(hot).Clicks; counted == before || changes.Load() < 60 {
				return fmt.Errorf("too little traffic: %d changes and %d clicks", changes.Load(), counted-before)
			}
			return nil
		})
		check(t, system.Kill())
		clicks.Wait()
		check(t, system.Start())
		ana.reconnect()

		for _, a := range authors {
			for code, acknowledged := range a.acknowledged {
				// One more edit may have been stored without its answer arriving.
				link := ana.get(code)
				if extra := link.Version - acknowledged.Version; extra > 1 || link.LongURL != acknowledged.LongURL+strings.Repeat("e", int(extra)) {
					t.Errorf("acknowledged %+v, but have %+v", acknowledged, link)
				}
				ana.leadsTo("/"+code, link.LongURL)
			}
			retried := ana.create(a.lastCreate, client.IdempotencyKey(a.lastCreate.LongURL))
			ana.lists("links of a retried create", []string{retried.Code}, client.Param("q", a.lastCreate.LongURL))
		}
		// Counting from what is settled keeps clicks lost in one round from hiding doubles in the next.
		sent = before + clicks.sent.Load()
		total := settledClicks(ana, hot)
		if total < counted || total > sent {
			t.Fatalf("round %d: %d clicks, but %d were counted before the kill and %d were sent", round, total, counted, sent)
		}
		counted = total
	}

	// With nothing in flight, the total is known exactly: whatever is delivered again must not count.
	check(t, system.Kill())
	check(t, system.Start())
	ana.reconnect()
	equal(t, "clicks after a quiet kill", settledClicks(ana, hot), counted)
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
