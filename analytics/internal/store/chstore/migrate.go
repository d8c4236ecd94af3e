package chstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
)

// durable syncs every write, so that a power failure cannot keep progress and lose the rows that it covers.
const durable = `fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`

// lastBreakingMigration is the version that a build must know. The later ones only expand the schema.
const lastBreakingMigration = 1

// The server's codes for a bad user or password, a missing privilege and an unknown setting or cluster.
var refusals = []int32{115, 192, 193, 194, accessDenied, 516, 701}

// Migrate implements store.Store.
func (s *Store) Migrate(ctx context.Context) (int, error) {
	err := s.migrate(ctx)
	if err == nil {
		return len(migrations), nil
	}
	err = fmt.Errorf("ClickHouse database %s: %w", s.database, err)
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && slices.Contains(refusals, exception.Code) {
		err = store.Refusal{Cause: err}
	}
	return 0, err
}

func (s *Store) migrate(ctx context.Context) error {
	// Looking first lets a user without the right to create anything run on a current schema.
	var exists uint8
	if err := s.get(ctx, `EXISTS TABLE db.facts`, nil, &exists); err != nil {
		return err
	}
	if exists == 0 {
		if err := s.exec(ctx, s.createDatabase(), nil); err != nil {
			return err
		}
		if err := s.exec(ctx, s.create(facts), nil); err != nil {
			return err
		}
	}
	// A migration that only expands the schema first records its version as "expansion", so that
	// older binaries can go on running beside the new one.
	var version, minReader uint32
	if err := s.get(ctx, `SELECT max(toUInt32OrZero(value)), maxIf(toUInt32OrZero(value),
		value NOT IN (SELECT value FROM db.facts WHERE name = 'expansion')) FROM db.facts WHERE name = 'version'`,
		nil, &version, &minReader); err != nil {
		return err
	}
	if int(minReader) > len(migrations) {
		return store.Refusal{Cause: fmt.Errorf("its schema is version %d and this Waypost reads up to %d: run a newer Waypost",
			version, len(migrations))}
	}
	for i := int(version); i < len(migrations); i++ {
		for _, statement := range migrations[i](s.target) {
			if err := s.exec(ctx, statement, nil); err != nil {
				return fmt.Errorf("migration %d: %w", i+1, err)
			}
		}
		if err := s.recordVersion(ctx, i+1); err != nil {
			return err
		}
	}
	return s.addDimensionColumns(ctx, dimension.Names())
}

func (s *Store) recordVersion(ctx context.Context, version int) error {
	if version > lastBreakingMigration {
		if err := s.record(ctx, "expansion", strconv.Itoa(version)); err != nil {
			return err
		}
	}
	return s.record(ctx, "version", strconv.Itoa(version))
}

// addDimensionColumns gives the table details a column for each dimension that it lacks, so that a new
// dimension needs no migration. Earlier rows, and those that older builds go on inserting, read as unknown.
func (s *Store) addDimensionColumns(ctx context.Context, names []string) error {
	var existing []string
	err := s.get(ctx, `SELECT groupArray(name) FROM system.columns WHERE database = {database:String} AND table = 'details'`,
		params{"database": s.database}, &existing)
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(existing, name) {
			continue
		}
		if err := s.exec(ctx, s.addDimensionColumn(name), nil); err != nil {
			return fmt.Errorf("add the dimension %s: %w", name, err)
		}
	}
	return nil
}

func (t *target) addDimensionColumn(name string) string {
	return fmt.Sprintf("ALTER TABLE `%s`.details%s ADD COLUMN IF NOT EXISTS %s String DEFAULT '%s'",
		t.database, t.onCluster(), name, clicks.Unknown)
}

// Claim implements store.Store.
func (s *Store) Claim(ctx context.Context, system string) (owner string, err error) {
	const first = `SELECT argMin(value, (at, value)) FROM db.facts WHERE name = 'system'`
	if err := s.get(ctx, first, nil, &owner); err != nil || owner != "" {
		return owner, err
	}
	if err := s.record(ctx, "system", system); err != nil {
		return "", err
	}
	err = s.get(ctx, first, nil, &owner)
	return owner, err
}

func (s *Store) record(ctx context.Context, name, value string) error {
	return s.insertRow(ctx, `facts (name, value)`, name, value)
}

func (t *target) onCluster() string {
	if t.cluster == "" {
		return ""
	}
	return " ON CLUSTER `" + t.cluster + "`"
}

func (t *target) createDatabase() string {
	return "CREATE DATABASE IF NOT EXISTS `" + t.database + "`" + t.onCluster() + " ENGINE = Atomic"
}

func (t *target) create(def table) string {
	engine, arguments, settings := "ReplacingMergeTree", []string{}, durable
	if t.cluster != "" {
		// No shard in the path: every server of the cluster holds all rows.
		engine = "Replicated" + engine
		arguments = append(arguments, fmt.Sprintf("'/clickhouse/waypost/%s/%s/%s'", t.cluster, t.database, def.name), "'{replica}'")
	}
	if def.version != "" {
		arguments = append(arguments, def.version)
	}
	if def.settings != "" {
		settings += ", " + def.settings
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = %s(%s) %s SETTINGS %s",
		t.database, def.name, t.onCluster(), def.columns, engine, strings.Join(arguments, ", "), def.layout, settings)
}
