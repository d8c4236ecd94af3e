package cassandrastore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"waypost/internal/base/retry"
)

const (
	schemaTimeout      = 30 * time.Second
	settlingTries      = 40
	defaultReplication = 3
)

// table is created under an id that follows from its name. Two migrations at once then agree,
// where random ids would split the cluster's schema.
type table struct{ name, columns, options string }

// migration is never edited once released, and must be safe to repeat.
type migration struct {
	tables []table
	// minReader is the version that a binary must know to use the schema afterwards. A migration
	// that only expands keeps it, so that two versions can run side by side.
	minReader int
}

var versionsTable = table{"schema_versions", `scope int, version int, min_reader int, PRIMARY KEY (scope, version)`, ""}

var migrations = []migration{{minReader: 1, tables: []table{
	{
		"link_rows", `key text, claim bigint, ord bigint, value blob, expires_at bigint, PRIMARY KEY (key, claim, ord)`,
		// Levelled, because reads by key far outnumber writes.
		` AND CLUSTERING ORDER BY (claim ASC, ord DESC) AND compaction = {'class': 'LeveledCompactionStrategy'}`,
	},
	{"checkpoints", `scope int, origin int, sequence bigint, checksum bigint, PRIMARY KEY (scope, origin)`, ""},
}}}

// Migrate brings a region's keyspace up to date, and gives its version.
func Migrate(ctx context.Context, text string, region uint32, logger *slog.Logger) (int, error) {
	_, version, err := prepare(ctx, text, region, logger)
	return version, err
}

// prepare migrates, and fills in the address's data centre.
func prepare(ctx context.Context, text string, region uint32, logger *slog.Logger) (a address, version int, err error) {
	a, err = parseAddress(text, region)
	if err != nil {
		return a, 0, fmt.Errorf("the Cassandra address: %w", err)
	}
	cluster, err := a.cluster(logger)
	if err != nil {
		return a, 0, err
	}
	cluster.Timeout = schemaTimeout
	session, err := a.connect(cluster)
	if err != nil {
		return a, 0, err
	}
	defer session.Close()
	m := migrator{ctx, session, &a}
	for tries := 0; ; tries++ {
		err = m.ensureKeyspace()
		if err == nil {
			version, err = m.migrate()
		}
		if !isSettling(err) || tries == settlingTries || !retry.Pause(ctx, 250*time.Millisecond) {
			break
		}
	}
	if err != nil {
		err = fmt.Errorf("the Cassandra keyspace %s: %w", a.keyspace, err)
	}
	return a, version, err
}

// isSettling recognises what another migration has created, but not every node can use yet.
func isSettling(err error) bool {
	refusal, ok := errors.AsType[gocql.RequestError](err)
	return ok && slices.Contains([]int{gocql.ErrCodeInvalid, gocql.ErrCodeConfig, gocql.ErrCodeServer}, refusal.Code())
}

type migrator struct {
	ctx     context.Context
	session *gocql.Session
	*address
}

func (m migrator) query(statement string, values ...any) *gocql.Query {
	return m.session.Query(statement, values...).WithContext(m.ctx)
}

func (m migrator) ensureKeyspace() error {
	nodes, err := m.countLocalNodes()
	if err != nil {
		return err
	}
	var replicas map[string]string
	err = m.query(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, m.keyspace).Scan(&replicas)
	if errors.Is(err, gocql.ErrNotFound) {
		factor := cmp.Or(m.replication, min(nodes, defaultReplication))
		if factor > nodes {
			return fmt.Errorf("replication=%d needs as many nodes, and the data centre %s has %d", factor, m.dataCentre, nodes)
		}
		return m.query(fmt.Sprintf(`CREATE KEYSPACE IF NOT EXISTS "%s" WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d}`,
			m.keyspace, strings.ReplaceAll(m.dataCentre, "'", "''"), factor)).Exec()
	}
	// Token-aware routing panics on a keyspace without a local replica.
	if err == nil && cmp.Or(replicas[m.dataCentre], replicas["replication_factor"], "0") == "0" {
		return fmt.Errorf("it has no replica in the data centre %s", m.dataCentre)
	}
	return err
}

// countLocalNodes also learns the data centre, if the cluster has only one.
func (m migrator) countLocalNodes() (int, error) {
	nodes := map[string]map[gocql.UUID]bool{}
	// Each query can reach another node, which lists every peer but itself; so they are asked twice.
	for _, source := range []string{"system.local", "system.peers", "system.peers"} {
		rows := m.query(`SELECT data_center, host_id FROM ` + source).Iter()
		var name string
		for id := (gocql.UUID{}); rows.Scan(&name, &id); {
			if nodes[name] == nil {
				nodes[name] = map[gocql.UUID]bool{}
			}
			nodes[name][id] = true
		}
		if err := rows.Close(); err != nil {
			return 0, err
		}
	}
	if m.dataCentre == "" {
		if len(nodes) > 1 {
			return 0, errors.New("the cluster has several data centres: name the local one with ?dc=")
		}
		for m.dataCentre = range nodes {
			break
		}
	}
	return len(nodes[m.dataCentre]), nil
}

func (m migrator) create(t table) error {
	var name string
	err := m.query(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?`, m.keyspace, t.name).Scan(&name)
	if !errors.Is(err, gocql.ErrNotFound) {
		return err // So a user without the right to create can run on a schema that is up to date.
	}
	id := sha256.Sum256([]byte("waypost " + m.keyspace + "." + t.name))
	return m.query(fmt.Sprintf(`CREATE TABLE IF NOT EXISTS "%s".%s (%s) WITH ID = '%s'%s`,
		m.keyspace, t.name, t.columns, gocql.UUID(id[:16]), t.options)).Exec()
}

func (m migrator) migrate() (version int, err error) {
	if err := m.create(versionsTable); err != nil {
		return 0, err
	}
	versions := fmt.Sprintf(`"%s".%s`, m.keyspace, versionsTable.name)
	var minReader int
	err = m.query(`SELECT version, min_reader FROM `+versions+` WHERE scope = 0 ORDER BY version DESC LIMIT 1`).Scan(&version, &minReader)
	if err != nil && !errors.Is(err, gocql.ErrNotFound) {
		return 0, err
	}
	if cmp.Or(minReader, version) > len(migrations) {
		return 0, fmt.Errorf("its schema is version %d, and this Waypost knows up to %d: run a newer Waypost", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		for _, t := range migrations[version].tables {
			if err := m.create(t); err != nil {
				return 0, fmt.Errorf("migration %d: %w", version+1, err)
			}
		}
		if err := m.query(`INSERT INTO `+versions+` (scope, version, min_reader) VALUES (0, ?, ?)`, version+1, migrations[version].minReader).Exec(); err != nil {
			return 0, err
		}
	}
	// A table that another process is creating is listed a moment before it can be read.
	return version, m.query(fmt.Sprintf(`SELECT origin FROM "%s".checkpoints WHERE scope = 0 LIMIT 1`, m.keyspace)).Exec()
}
