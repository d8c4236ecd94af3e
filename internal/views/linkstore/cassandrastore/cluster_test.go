//go:build clusters && linux

package cassandrastore

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"waypost/deploy/local/servers"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/views/linkstore"
)

// cluster is three real nodes. Each test leaves them all up.
type cluster struct {
	*testing.T
	nodes []*servers.Server
}

func TestThreeNodes(t *testing.T) {
	// Without hints a node never learns what it has missed, as after a long absence.
	nodes, err := servers.CassandraCluster(t.Context(), t.TempDir(), servers.LoopbackHosts(), "hinted_handoff_enabled: false")
	must(t, err)
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	for name, test := range map[string]func(cluster){
		"a paused node fails nothing":           cluster.pausedNode,
		"a read outlasts a slow quorum":         cluster.slowQuorum,
		"a killed node misses an erasure":       cluster.missedErasure,
		"a keyspace with one replica is warned": cluster.fewReplicas,
		"a bulk load is not too much for them":  cluster.bulkLoad,
	} {
		t.Run(name, func(t *testing.T) { test(cluster{t, nodes}) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c cluster) open(keyspace string) *Store {
	c.Helper()
	store, err := Open(c.Context(), servers.CassandraURL(c.nodes)+"/"+keyspace, 0, testkit.Logger(c))
	must(c.T, err)
	c.Cleanup(func() { _ = store.Close() })
	return store
}

// awaitTableOptions waits for Cassandra to apply a new table's speculative_retry, which it does every 5 s. No query shows when.
func awaitTableOptions() { time.Sleep(6 * time.Second) }

func version(key string, number int64) linkstore.Row {
	return linkstore.Row{Key: key, Rank: link.Rank{Claim: 1, Order: number}, Value: fmt.Append(nil, "version ", number)}
}

// work writes a new version of 30 links, and reads them back in every way but a scan.
func (c cluster) work(store *Store, number int64) {
	c.Helper()
	var rows []linkstore.Row
	for i := range 30 {
		rows = append(rows, version(fmt.Sprint("l/", i), number))
	}
	must(c.T, store.Put(c.Context(), rows, linkstore.Checkpoint{Place: eventlog.Place{Sequence: uint64(number)}}))
	timedOut := 0
	for _, row := range rows {
		began := time.Now()
		first, err := store.First(c.Context(), row.Key)
		if time.Since(began) >= queryTimeout {
			timedOut++
		}
		if err != nil || first == nil || first.Rank != row.Rank {
			c.Fatalf("version %d of %s: got %v, %v", number, row.Key, first, err)
		}
	}
	// A third of the reads begin at a silent node. A few can be slow because the machine is.
	if timedOut > 4 {
		c.Errorf("%d reads waited for a time-out before they tried another node", timedOut)
	}
	history, err := store.Range(c.Context(), "l/0", 1, 0, math.MaxInt64, 100)
	if err != nil || int64(len(history)) != number {
		c.Fatalf("got %d of %d versions, %v", len(history), number, err)
	}
	checkpoints, err := store.Checkpoints(c.Context())
	if err != nil || checkpoints[0].Sequence != uint64(number) {
		c.Fatalf("got the checkpoints %v, %v; want %d", checkpoints, err, number)
	}
}

func (c cluster) countRows(store *Store, key string) (count int) {
	c.Helper()
	must(c.T, store.Scan(c.Context(), func(row linkstore.Row) error {
		if row.Key == key {
			count++
		}
		return nil
	}))
	return count
}

func (c cluster) awaitInUse(store *Store, node *servers.Server) {
	c.Helper()
	must(c.T, servers.AwaitCassandraRing(c.Context(), c.nodes))
	testkit.Eventually(c, func() error {
		rows := store.query(c.Context(), `SELECT key FROM system.local`).Iter()
		if err := rows.Close(); err != nil {
			return err
		}
		if rows.Host().ConnectAddressAndPort() != node.URL {
			return errors.New("the node that returned gets no queries")
		}
		return nil
	})
}

func (c cluster) pausedNode() {
	store := c.open("paused")
	session := store.session.Load()
	awaitTableOptions()
	c.work(store, 1)
	for i, node := range c.nodes {
		must(c.T, node.Process.Freeze(true))
		c.Cleanup(func() { _ = node.Process.Freeze(false) })
		c.work(store, int64(i+2))
		if i == len(c.nodes)-1 { // Once, since a scan waits until Cassandra notices.
			if got := c.countRows(store, "l/0"); got != i+2 {
				c.Errorf("a scan found %d versions", got)
			}
			late := c.open("opened_while_paused")
			awaitTableOptions()
			c.work(late, 1)
		}
		must(c.T, node.Process.Freeze(false))
		c.awaitInUse(store, node)
	}
	if store.session.Load() != session {
		c.Error("the session was replaced for the loss of one node")
	}
}

// slowQuorum has one node lost while another is slow, as one that has just started is.
func (c cluster) slowQuorum() {
	store := c.open("slow")
	c.work(store, 1)
	lost, slow := c.nodes[0], c.nodes[1]
	must(c.T, lost.Process.Freeze(true))
	must(c.T, slow.Process.Freeze(true))
	time.AfterFunc(5*queryTimeout/2, func() { _ = slow.Process.Freeze(false) })
	if first, err := store.First(c.Context(), "l/0"); err != nil || first == nil {
		c.Errorf("got %v, %v", first, err)
	}
	must(c.T, lost.Process.Freeze(false))
	c.awaitInUse(store, lost)
	c.awaitInUse(store, slow)
}

func (c cluster) missedErasure() {
	const key = "l/erased"
	tombstone := version(key, 3)
	tombstone.Erases = true
	// The second keyspace stands for the future under Cassandra's default: it drops its tombstones at once.
	keeping, dropping := c.open("keeping"), c.open("dropping")
	must(c.T, dropping.query(c.Context(), `ALTER TABLE link_rows WITH gc_grace_seconds = 0`).Exec())
	stores := []*Store{keeping, dropping}
	for _, store := range stores {
		for _, row := range []linkstore.Row{version(key, 1), version(key, 2)} {
			must(c.T, store.query(c.Context(), insertRow, key, 1, row.Rank.Order, row.Value, row.Rank.Order).Consistency(gocql.All).Exec())
		}
	}
	c.work(keeping, 1)
	away := c.nodes[1]
	awaitTableOptions() // By then the node's commit log also has the rows.
	away.Kill()
	defer func() { // for the other tests, should this one fail
		if !away.Process.Running() {
			must(c.T, away.Start(c.Context()))
		}
	}()

	c.work(keeping, 2)
	for _, store := range stores {
		must(c.T, store.Put(c.Context(), []linkstore.Row{tombstone}, linkstore.Checkpoint{}))
		if store.Scrub(c.Context()) == nil {
			c.Error("an erasure was confirmed while a replica lacked it")
		}
	}
	late := c.open("opened_while_down")
	awaitTableOptions()
	c.work(late, 1)
	var replicas map[string]string
	must(c.T, late.query(c.Context(), `SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'opened_while_down'`).Scan(&replicas))
	if replicas[late.address.dataCentre] != "3" {
		c.Errorf("a keyspace made with a node down has the replicas %v", replicas)
	}

	must(c.T, away.Start(c.Context()))
	c.awaitInUse(keeping, away)
	c.work(keeping, 3)
	// The node takes queries a moment before it has fetched the tables that were made without it.
	testkit.Eventually(c, func() error {
		return errors.Join(
			late.query(c.Context(), selectRows+`WHERE key = 'l/0'`).Consistency(gocql.All).Exec(),
			late.query(c.Context(), `SELECT origin FROM checkpoints WHERE scope = 0`).Consistency(gocql.All).Exec(),
		)
	})
	c.work(late, 2)
	// A read at ALL repairs every replica, so it spreads whatever it finds.
	onAnyReplica := func(store *Store) int {
		rows, err := collect(store.query(c.Context(), selectRows+`WHERE key = ?`, key).Consistency(gocql.All).Iter())
		must(c.T, err)
		return len(rows)
	}
	if got := onAnyReplica(dropping); got != 3 {
		c.Fatalf("without tombstones the erased rows should be back, but there are %d rows", got)
	}
	if got := onAnyReplica(keeping); got != 1 {
		c.Errorf("erased rows are back: there are %d rows", got)
	}
	var grace int
	must(c.T, keeping.query(c.Context(),
		`SELECT gc_grace_seconds FROM system_schema.tables WHERE keyspace_name = 'keeping' AND table_name = 'link_rows'`).Scan(&grace))
	if grace < 10*365*24*60*60 {
		c.Errorf("tombstones are dropped after %d seconds", grace)
	}
	for _, store := range stores {
		must(c.T, store.Scrub(c.Context()))
		if read, scanned := onAnyReplica(store), c.countRows(store, key); read != 1 || scanned != 1 {
			c.Errorf("after the confirmation a read finds %d rows, and a scan %d", read, scanned)
		}
		if left := store.query(c.Context(), `SELECT key FROM unconfirmed_erasures`).Iter(); left.NumRows() != 0 || left.Close() != nil {
			c.Errorf("%d erasures are still unconfirmed, %v", left.NumRows(), left.Close())
		}
	}
}

func (c cluster) fewReplicas() {
	c.open("single?replication=1")
	var log strings.Builder
	_, err := Migrate(c.Context(), c.nodes[0].URL+"/single", 0, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil || !strings.Contains(log.String(), "too few replicas") {
		c.Errorf("no warning; %v", err)
	}
}

// A request that times out fails the whole Put, so too many at once could keep a rebuild from ever ending.
func (c cluster) bulkLoad() {
	store := c.open("bulk")
	var rows []linkstore.Row
	must(c.T, store.BulkLoad(c.Context(), func() error {
		for i := range store.BatchEvents() {
			rows = append(rows, linkstore.Row{Key: fmt.Sprint("link", i), Rank: link.Rank{Order: 1}, Value: make([]byte, 250)})
		}
		testkit.Eventually(c.T, func() error {
			return store.Put(c.Context(), rows, linkstore.Checkpoint{Place: eventlog.Place{Sequence: 1}})
		})
		return nil
	}))
	stored := 0
	must(c.T, store.Scan(c.Context(), func(linkstore.Row) error {
		stored++
		return nil
	}))
	if stored != len(rows) {
		c.Errorf("%d of %d rows are stored", stored, len(rows))
	}
}
