//go:build servers

package analytics_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"waypost/analytics"
	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/analytics/internal/store/storetest"
	"waypost/deploy/local/servers"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// breakTable restarts the server with every part of a table cut short.
func (s *system) breakTable(server *servers.Server, table string) {
	options, err := clickhouse.ParseDSN(server.URL)
	s.must(err)
	conn, err := clickhouse.Open(options)
	s.must(err)
	defer conn.Close()
	var folder string
	s.must(conn.QueryRow(s.Context(), `SELECT data_paths[1] FROM system.tables WHERE database = 'waypost_r0' AND name = ?`, table).Scan(&folder))
	server.Kill()
	files, err := filepath.Glob(filepath.Join(folder, "*", "data.bin"))
	if err != nil || len(files) == 0 {
		s.Fatalf("no part in %s: %v", folder, err)
	}
	for _, file := range files {
		s.must(os.Truncate(file, 1))
	}
	s.must(server.Start(s.Context()))
}

func TestBrokenPartsAreRefilledOrRefused(t *testing.T) {
	server, err := servers.ClickHouse(context.WithoutCancel(t.Context()), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	s := newLogs(t, analytics.Store{ClickHouse: server.URL})
	s.appendLink(0, s.encode(storetest.Event("menu", 1)))
	s.publish(visit(0))
	s.start()
	listed := func() error {
		var page pb.LinkPage
		err := s.call(rpc.List, &pb.ListQuery{}, &page)
		if err == nil && len(page.GetLinks()) != 1 {
			return fmt.Errorf("listed %v", page.GetLinks())
		}
		return err
	}
	s.must(listed())
	db := analytics.OpenStore(t, s.store)
	s.must(db.PutLinks(t.Context(), analytics.ErasedOrigin, eventlog.Place{Sequence: 7}, nil))

	s.breakTable(server, "listing")
	testkit.Eventually(t, listed)
	if place, err := db.LinkPlace(t.Context(), analytics.ErasedOrigin); err != nil || place.Sequence != 0 {
		t.Errorf("erasures go on from %v, and not from the first: %v", place, err)
	}

	s.breakTable(server, "pending")
	testkit.Eventually(t, func() error {
		if stats, err := s.menuStats(nil); err == nil {
			return fmt.Errorf("without its clicks, it answered with %d", stats.GetClicks())
		}
		return nil
	})
	s.stop()
	s.launch()
	testkit.Eventually(t, func() error {
		if err := s.Ready(); err == nil || !strings.Contains(err.Error(), "of its table pending") {
			return fmt.Errorf("readiness is %w", err)
		}
		return nil
	})
	// This is how the manual has an operator accept the loss.
	chtest.Exec(t, server.URL, `ALTER TABLE waypost_r0.pending DROP DETACHED PARTITION ALL SETTINGS allow_drop_detached = 1`)
	testkit.Eventually(t, listed)
}
