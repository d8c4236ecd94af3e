//go:build slow || servers

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/app/datadir"
	"waypost/internal/domain/api"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/testing/rig"
)

// move is a system that began as the embedded default, and changes its stores under load.
// No request may fail meanwhile, so its tests are not parallel: they need the machine to themselves.
type move struct {
	*user
	config string
	// old links get no more traffic, so all that is known about them must stay as it is.
	old    []*api.Link
	known  map[string]any
	window []client.Option

	hot             *api.Link
	made            []*api.Link
	clicks, creates *traffic
	loads           []*traffic
	// floor is the hot link's total before the latest switch. The two stores take in later clicks each at its own pace.
	floor atomic.Uint64
}

func beginMove(t *testing.T) *move {
	m := &move{config: filepath.Join(t.TempDir(), "waypost.toml")}
	m.configure(t, views{})
	m.user = newUser(t, systemWith(t, rig.Options{Stores: &rig.Stores{}, Args: []string{
		"--config", m.config, "--base-url", baseURL, "--trusted-proxies", "loopback", "--country-header", countryHeader,
	}}))
	m.makeHistory()
	m.expireClickLog()

	m.hot = m.several(1)[0]
	edited := m.several(1)[0]
	m.made = []*api.Link{m.hot, edited}
	m.clicks, m.creates = m.keepClicking(m.system, m.hot), m.keepCreating(&m.made)
	m.loads = []*traffic{m.clicks, m.creates,
		keepDoing(t, "edits", steady, func(round int) error {
			return failure(m.Edit(t.Context(), edited.Code, api.Edit{Title: new(fmt.Sprint(round))}, client.IfMatch(uint64(round+1))))
		}),
		keepDoing(t, "visits that reach the store", steady, func(int) error {
			return answers(t, m.system, unique("unknown"), http.StatusNotFound)
		}),
		keepDoing(t, "reads", steady, func(round int) error {
			floor := m.floor.Load()
			stats, err := m.Stats(t.Context(), m.hot.Code)
			if err != nil {
				return err
			}
			if stats.Clicks < floor {
				err = fmt.Errorf("the total is %d, and was %d before the switch", stats.Clicks, floor)
			}
			return errors.Join(err, failure(m.List(t.Context())), failure(m.Get(t.Context(), m.old[round%2].Code)))
		}),
	}
	flow(m.loads...)
	return m
}

func (m *move) makeHistory() {
	t, ctx := m.t, m.t.Context()
	for _, alias := range []string{"", "Spring-Sale", "deleted", "blocked"} {
		link := m.create(api.NewLink{LongURL: unique(somewhere), Alias: alias, Tags: []string{"old"}})
		countries := []string{"DE", "DE", "FR", "JP", "DE"}
		for i, country := range countries {
			m.click(link.Code, rig.Header{countryHeader: country, "X-Forwarded-For": fmt.Sprint("198.51.100.", i%3), "Referer": "https://news.example/"})
		}
		m.click(link.Code, rig.Header{"User-Agent": "curl/8.5.0"})
		m.old = append(m.old, m.edit(link.Code, api.Edit{Title: new("Edited")}))
	}
	for _, link := range m.old {
		m.awaitClicks(link.Code, 5, 1)
	}
	check(t, m.Delete(ctx, "deleted"))
	check(t, failure(m.system.Admin().Block(ctx, "blocked", "spam")))
	check(t, failure(m.CreateKey(ctx, api.NewKey{Name: "reports", Scope: "read"})))
	m.lists("old links", []string{"blocked", "Spring-Sale", m.old[0].Code}, client.Param("tag", "old"))
	now := time.Now().Truncate(time.Hour)
	m.window = []client.Option{
		client.Param("from", now.Add(-time.Hour).Format(time.RFC3339)), client.Param("to", now.Add(time.Hour).Format(time.RFC3339)),
	}
	m.known = m.knowledge()
}

// expireClickLog does what seven days would, so that the old clicks are in the stats store alone.
func (m *move) expireClickLog() {
	dir := datadir.Dir(m.system.DataDir)
	root, err := secret.Load(dir.Secret())
	check(m.t, err)
	conn, err := natsd.DialSocket(dir.Socket(), root)(mesh.Alone().Regions[0])
	check(m.t, err)
	defer conn.Close()
	stream, err := jetStream(m.t, conn).Stream(m.t.Context(), string(eventlog.Clicks))
	check(m.t, err)
	check(m.t, stream.Purge(m.t.Context()))
}

// knowledge is all that the API says about the old links and the keys.
func (m *move) knowledge() map[string]any {
	ctx := m.t.Context()
	keys, err := m.Keys(ctx)
	check(m.t, err)
	for i := range keys.Keys {
		keys.Keys[i].LastUsedAt = nil // Asking changes it.
	}
	page, err := m.List(ctx, client.Param("tag", "old"))
	check(m.t, err)
	known := map[string]any{"keys": *keys, "the list": page.Links}
	for _, link := range m.old {
		history, err := m.History(ctx, link.Code)
		check(m.t, err)
		stats := m.stats(link.Code, m.window...)
		known["history of "+link.Code] = history.Events
		known["totals of "+link.Code] = []uint64{stats.Clicks, stats.BotClicks, *stats.UniqueVisitors}
		known["breakdowns of "+link.Code] = stats.Breakdowns
		known["series of "+link.Code] = slices.DeleteFunc(stats.Series, func(p api.SeriesPoint) bool { return p.Clicks+p.BotClicks == 0 })
	}
	return known
}

// configure writes the settings. The zero views are the data folder's.
func (m *move) configure(t *testing.T, to views) {
	text := ""
	if to != (views{}) {
		text = fmt.Sprintf("%s = %q\n%s = %q\n", to[0][0], to[0][1], to[1][0], to[1][1])
	}
	check(t, os.WriteFile(m.config, []byte(text), 0o600))
}

func (m *move) rebuild(to views) {
	m.t.Helper()
	succeeds(m.t, m.system.Command(append([]string{"rebuild", "--config", m.config}, to.flags("--to-")...)...))
	succeeds(m.t, m.system.Command(append([]string{"verify"}, to.flags("--")...)...))
	flow(m.loads...)
}

func (m *move) switchTo(to views) {
	m.t.Helper()
	logged := len(m.system.Process.Stderr())
	m.floor.Store(m.stats(m.hot.Code).Clicks)
	m.configure(m.t, to)
	check(m.t, m.system.Process.Hangup())
	recovers(m.t, func() error {
		if log := m.system.Process.Stderr()[logged:]; !strings.Contains(log, "switched the link store") || !strings.Contains(log, "switched the stats store") {
			return errors.New("the server has not switched both stores")
		}
		return nil
	})
	m.checkKnowledge()
	flow(m.loads...)
	succeeds(m.t, m.system.Command("verify", "--config", m.config))
}

func (m *move) checkKnowledge() {
	m.t.Helper()
	for what, got := range m.knowledge() {
		equal(m.t, what, got, m.known[what])
	}
}

// finish restarts too, so that no cache can answer for the stores.
func (m *move) finish() {
	for _, load := range m.loads {
		load.end()
	}
	m.reachesTotal(m.hot.Code, m.clicks.end())
	check(m.t, m.system.Restart())
	m.reconnect()
	m.checkKnowledge()
	m.listsAll(slices.Concat(m.made, m.old[:2], m.old[3:]))
	for _, link := range append(m.made, m.old[:2]...) {
		check(m.t, redirects(m.t, m.system, link))
	}
	m.leadsTo("/spring-sale", m.old[1].LongURL)
	m.visitGets("deleted", http.StatusGone)
	m.visitGets("blocked", http.StatusGone)
}
