//go:build servers

package chstore

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/internal/testing/testkit"
)

// The engine has no Keeper. So these tests use a cluster's settings on plain tables, and have the
// engine raise the errors of replicated ones.
func asCluster(t *testing.T) *Store {
	dsn := chtest.DSN(t)
	must(openDSN(t, dsn).Migrate(t.Context()))(t)
	return openDSN(t, dsn+"?cluster=main&allow_custom_error_code_in_throwif=1")
}

func execute(t *testing.T, s *Store, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := s.exec(t.Context(), statement, nil); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPassingRefusalsOfReplicatedTablesAreRepeated(t *testing.T) {
	s := asCluster(t)
	execute(t, s, `CREATE TABLE db.gate (code Int16) ENGINE = Memory`, `CREATE TABLE db.sink (n UInt8) ENGINE = Null`)
	refusal := func(code int) string {
		return fmt.Sprintf(`throwIf(materialize(toInt16(%d)) NOT IN (SELECT code FROM db.gate), 'not yet', toInt16(%[1]d))`, code)
	}
	execute(t, s, `CREATE MATERIALIZED VIEW db.refusing TO db.sink AS SELECT `+refusal(unsatisfiedQuorumForPreviousWrite)+` AS n FROM db.facts`)
	for name, c := range map[string]struct {
		code      int
		statement func() error
	}{
		"UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE": {unsatisfiedQuorumForPreviousWrite, func() error { return s.record(t.Context(), "any", "value") }},
		"REPLICA_IS_NOT_IN_QUORUM": {replicaIsNotInQuorum, func() error {
			return s.get(t.Context(), `SELECT `+refusal(replicaIsNotInQuorum), nil, new(uint8))
		}},
	} {
		raised := func() (times uint64) {
			if err := s.get(t.Context(), `SELECT sum(value) FROM system.errors WHERE name = {name:String}`, params{"name": name}, &times); err != nil {
				t.Fatal(err)
			}
			return times
		}
		before := raised()
		outcome := make(chan error, 1)
		go func() { outcome <- c.statement() }()
		testkit.Eventually(t, func() error {
			if raised() == before {
				return errors.New("the engine has not raised " + name)
			}
			return nil
		})
		execute(t, s, fmt.Sprintf(`INSERT INTO db.gate SELECT %d`, c.code))
		if err := <-outcome; err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestInsertsIntoAReplicatedTableTakeTurns(t *testing.T) {
	s := asCluster(t)
	err := s.insert(t.Context(), `facts (name, value)`, "", func(driver.Batch) error {
		if err := s.insertRow(t.Context(), `link_places (origin)`, uint32(1)); err != nil {
			t.Errorf("into another table: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), linkPace)
		defer cancel()
		if err := s.record(ctx, "any", "value"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("into the same table: %v", err)
		}
		return nil
	})
	if err := errors.Join(err, s.record(t.Context(), "any", "value")); err != nil {
		t.Fatal(err)
	}
}

func TestAnErasureWaitsForEveryReplica(t *testing.T) {
	s := asCluster(t)
	var waitsFor uint64
	err := s.get(must(s.onEveryReplica(t.Context()))(t), `SELECT toUInt64(getSetting('mutations_sync'))`, nil, &waitsFor)
	if err != nil || waitsFor != 2 {
		t.Errorf("mutations_sync is %d: %v", waitsFor, err)
	}
	if err := s.Erase(t.Context(), "", []string{"menu"}); err != nil {
		t.Error(err)
	}
}
