//go:build slow || servers

package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/testkit"
)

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
			changes.Add(1)
			if link.Version == 3 {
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
			counted = ana.stats(hot).Clicks
			if counted == before || changes.Load() < 60 {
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
