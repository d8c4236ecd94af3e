//go:build servers

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
)

// pairs is a cluster with two processes of each role, and one owner at both consoles.
type pairs struct {
	*rig.Cluster
	t                                               *testing.T
	edges, writers, projectors, analytics, consoles []*rig.System
	ana                                             [2]*user
	links                                           []*api.Link
}

func TestTwoOfEachRoleShareTheWorkAndOutliveLosses(t *testing.T) {
	t.Parallel()
	p := &pairs{t: t, Cluster: ownCluster(t, rig.NATSOptions{Nodes: 3, Secure: true}, ownStores(t))}
	m, err := p.Start(strings.Fields("edge edge writer writer projector projector analytics analytics console console"))
	check(t, err)
	p.edges, p.writers, p.projectors, p.analytics, p.consoles = m[0:2], m[2:4], m[4:6], m[6:8], m[8:10]
	p.ana[0] = newUser(t, p.consoles[0])
	p.ana[1] = &user{p.consoles[1].Client(p.ana[0].Key), t, p.consoles[1], p.ana[0].name}
	p.checkFootprints()
	p.shareTheWork()

	// From here on, traffic goes to the second edge and console, which stay.
	ana, hot := p.ana[1], p.ana[1].several(1)[0]
	p.links, ana.RetryFor = append(p.links, hot), recovery
	clicks := ana.keepClicking(p.edges[1], hot)
	creates := keepDoing(t, "retried creates", steady, func(int) error {
		link, err := ana.Shorten(t.Context(), api.NewLink{LongURL: unique(somewhere)})
		if err != nil {
			return err
		}
		p.links = append(p.links, link)
		return answers(t, p.edges[1], link.Code, http.StatusFound, http.StatusServiceUnavailable)
	})
	stillCounts := func() {
		flow(clicks, creates)
		made := clicks.rounds.Load()
		recovers(t, func() error {
			stats, err := ana.Stats(t.Context(), hot.Code)
			if err == nil && stats.Clicks < made {
				return fmt.Errorf("%d clicks of %d are counted", stats.Clicks, made)
			}
			return err
		})
	}
	stillCounts()
	for _, victim := range []*rig.System{p.edges[0], p.writers[0], p.projectors[0], p.busiestAnalytics(), p.consoles[0]} {
		check(t, victim.Kill())
	}
	stillCounts()
	p.linkLogLeader().Process.Kill()
	stillCounts()

	creates.end()
	ana.reachesTotal(hot.Code, clicks.end())
	ana.listsAll(p.links)
	for _, link := range p.links {
		check(t, redirects(t, p.edges[1], link))
	}
	awaitProjector(t, p.projectors[1], len(p.links)+1) // and the edit
	succeeds(t, p.Command("verify"))
}

func (p *pairs) checkFootprints() {
	for _, member := range p.Members {
		equal(p.t, "a listener for visitors", member.VisitorURL != "", slices.Contains(p.edges, member))
		equal(p.t, "a listener for the API", member.APIURL != "", slices.Contains(p.consoles, member))
		if _, err := os.Stat(member.DataDir); !os.IsNotExist(err) {
			p.t.Errorf("%v made a data folder", member.Options.Args[:2])
		}
		if strings.Contains(member.Process.Output(), p.NATS.Password) {
			p.t.Errorf("%v printed NATS's password", member.Options.Args[:2])
		}
	}
}

func (p *pairs) shareTheWork() {
	t := p.t
	for _, ana := range p.ana {
		p.links = append(p.links, ana.several(15)...)
	}
	for _, writer := range p.writers {
		if metric(t, writer, "waypost_writer_commands_total") == 0 {
			t.Error("a writer got none of 30 commands")
		}
	}

	var winner atomic.Pointer[api.Link]
	atOnce(8, func(i int) {
		link, err := p.ana[i%2].Shorten(t.Context(), api.NewLink{LongURL: unique(somewhere), Alias: "raced"})
		if err != nil {
			equal(t, "a loser's status", client.Status(err), http.StatusConflict)
		} else if winner.Swap(link) != nil {
			t.Error("the alias was given out twice")
		}
	})
	if winner.Load() == nil {
		t.Fatal("nobody got the alias")
	}
	p.links = append(p.links, winner.Load())

	const visits = 3
	for range visits {
		for _, link := range p.links {
			for _, edge := range p.edges {
				check(t, redirects(t, edge, link))
			}
		}
	}
	for i, link := range p.links {
		p.ana[i%2].reachesTotal(link.Code, visits*uint64(len(p.edges)))
	}
	equal(t, "unique visitors across edges", *p.ana[0].stats("raced").UniqueVisitors, 1)

	p.links[0] = p.ana[1].edit(p.links[0].Code, api.Edit{LongURL: new(unique(somewhere))})
	for _, edge := range p.edges {
		recovers(t, func() error { return redirects(t, edge, p.links[0]) })
	}
}

// busiestAnalytics is the one whose loss the other must make up for.
func (p *pairs) busiestAnalytics() *rig.System {
	const counted = "waypost_analytics_clicks_total"
	if metric(p.t, p.analytics[0], counted) > metric(p.t, p.analytics[1], counted) {
		return p.analytics[0]
	}
	return p.analytics[1]
}

// linkLogLeader also checks that every stream, the buckets too, has a copy on each node.
func (p *pairs) linkLogLeader() *rig.NATSNode {
	conn, err := p.NATS.Connect()
	check(p.t, err)
	defer conn.Close()
	leader := ""
	streams := jetStream(p.t, conn).ListStreams(p.t.Context())
	for info := range streams.Info() {
		equal(p.t, "replicas of "+info.Config.Name, info.Config.Replicas, len(p.NATS.Nodes))
		if info.Config.Name == string(eventlog.Links) {
			leader = info.Cluster.Leader
		}
	}
	check(p.t, streams.Err())
	i := slices.IndexFunc(p.NATS.Nodes, func(node *rig.NATSNode) bool { return node.Name == leader })
	if i < 0 {
		p.t.Fatal("the link log has no leader")
	}
	return p.NATS.Nodes[i]
}
