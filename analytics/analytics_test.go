package analytics_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

var menu = &pb.LinkKey{Code: "menu"}

func TestOnePersonInTwoRegionsOnTwoDays(t *testing.T) { onEachStore(t, onePersonInTwoRegionsOnTwoDays) }

func onePersonInTwoRegionsOnTwoDays(t *testing.T, s *system) {
	for region := range uint32(2) {
		minute := int64(clicks.MinuteOf(time.Now().Add(-time.Duration(region) * 48 * time.Hour)))
		s.publish(&pb.ClickBatch{
			BootId: 1, Counter: 1, Region: region,
			Tallies: []*pb.Tally{{Key: menu, Minute: minute, Clicks: 1, BotClicks: 2, Visitors: storetest.Sketch(42)}},
			Details: []*pb.Detail{{Key: menu, Minute: minute, Kept: 1, Weight: 1}},
		})
	}
	published := time.Now()
	for range 2 {
		stats := new(pb.Stats)
		testkit.Eventually(t, func() error {
			s.must(s.call(rpc.Stats, &pb.StatsQuery{Key: menu, Window: "7d"}, stats))
			for _, region := range []string{"eu", "us"} {
				if stats.GetAsOf()[region].AsTime().Before(published) {
					return fmt.Errorf("as of %v", stats.GetAsOf())
				}
			}
			return nil
		})
		var daily uint64
		for _, point := range stats.GetSeries() {
			daily += point.GetUniqueVisitors()
		}
		if stats.GetClicks() != 2 || stats.GetBotClicks() != 4 || stats.GetUniqueVisitors() != 1 || daily != 2 {
			t.Errorf("got %v", stats)
		}
		if rows := stats.GetBreakdowns()[dimension.Region].GetRows(); len(rows) != 2 || rows[0].GetValue() != "eu" || rows[1].GetValue() != "us" {
			t.Errorf("regions are %v", rows)
		}
		s.stop()
		if s.Ready() == nil {
			t.Error("ready after stopping")
		}
		s.start()
	}
}

func TestPagesFitInAMessageAndMissNothing(t *testing.T) {
	onEachStore(t, pagesFitInAMessageAndMissNothing)
}

func pagesFitInAMessageAndMissNothing(t *testing.T, s *system) {
	var want []string
	after := make([]*pb.Position, 2)
	for i := range 70 {
		event := storetest.Event(fmt.Sprint("k", i), i)
		event.Origin = uint32(i % 2)
		event.Settings.LongUrl += strings.Repeat("x", 16_000)
		after[i%2] = s.appendLink(event.GetOrigin(), s.encode(event))
		want = slices.Insert(want, 0, event.GetKey().GetCode())
	}
	page := new(pb.LinkPage)
	testkit.Eventually(t, func() error {
		var got []string
		for query := (&pb.ListQuery{Limit: 200, After: after}); ; query.Cursor = page.GetNextCursor() {
			s.must(s.call(rpc.List, query, page))
			for _, listed := range page.GetLinks() {
				got = append(got, listed.GetLink().GetKey().GetCode())
			}
			if page.GetNextCursor() == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("listed %v", got)
		}
		return nil
	})
	for limit, want := range map[uint32]int{0: 50, 3: 3} {
		s.must(s.call(rpc.List, &pb.ListQuery{Limit: limit}, page))
		if len(page.GetLinks()) != want || page.GetNextCursor() == "" {
			t.Errorf("limit %d: %d links and cursor %q", limit, len(page.GetLinks()), page.GetNextCursor())
		}
	}
}

func TestOwnersSeeTheirOwnChanges(t *testing.T) { onEachStore(t, ownersSeeTheirOwnChanges) }

func ownersSeeTheirOwnChanges(t *testing.T, s *system) {
	event, page := storetest.Event("menu", 0), new(pb.LinkPage)
	var position *pb.Position
	for range 10 {
		event.Version++
		position = s.appendLink(1, s.encode(event))
		s.must(s.call(rpc.List, &pb.ListQuery{Owner: "ana", After: []*pb.Position{position}}, page))
		if len(page.GetLinks()) != 1 || !proto.Equal(page.GetLinks()[0].GetLink(), event) {
			t.Fatalf("version %d: got %v", event.GetVersion(), page)
		}
	}
	position.Sequence += 1000
	s.must(s.call(rpc.List, &pb.ListQuery{After: []*pb.Position{position}}, page))
	if len(page.GetLinks()) != 1 {
		t.Errorf("after a position that never comes: %v", page)
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	s := newSystem(t, inFile(t))
	for _, c := range []struct {
		field string
		query proto.Message
	}{
		{"window", &pb.StatsQuery{Window: "soon"}},
		{"tz", &pb.StatsQuery{Tz: "Mars/Base"}},
		{"colour", &pb.StatsQuery{Filters: map[string]string{"colour": "red"}}},
		{"region", &pb.StatsQuery{Filters: map[string]string{"region": "ap"}}},
		{"sort", &pb.ListQuery{Sort: "best"}},
		{"limit", &pb.ListQuery{Limit: 201}},
		{"cursor", &pb.ListQuery{Cursor: "!"}},
		{"q", &pb.ListQuery{Search: strings.Repeat("a ", 17)}},
		{"q", &pb.ListQuery{Search: strings.Repeat("a", 2049)}},
		{"tag", &pb.ListQuery{Tag: strings.Repeat("a", 2049)}},
	} {
		subject := rpc.List
		if _, isStats := c.query.(*pb.StatsQuery); isStats {
			subject = rpc.Stats
		}
		refusal := problem.As(s.call(subject, c.query, new(pb.LinkPage)))
		if refusal == nil || refusal.Status != http.StatusUnprocessableEntity || refusal.Field != c.field || !strings.Contains(refusal.Message, c.field) {
			t.Errorf("%s: got %+v", c.field, refusal)
		}
	}
}

func TestAnUnreadableLogShowsInReadinessAndQueriesGoOn(t *testing.T) {
	for cause, spoil := range map[string]func(*system){
		link.ErrTooNew.Error():     func(s *system) { s.publish(&pb.ClickBatch{MinReader: link.ReaderVersion + 1, Counter: 1}) },
		"event 1 of eu's link log": func(s *system) { s.appendLink(0, []byte{0xff}) },
	} {
		s := newSystem(t, inFile(t))
		spoil(s)
		testkit.Eventually(t, func() error {
			if err := s.Ready(); err == nil || !strings.Contains(err.Error(), cause) {
				return errors.Join(err, fmt.Errorf("want %q", cause))
			}
			return nil
		})
		s.must(s.call(rpc.Stats, &pb.StatsQuery{Key: menu}, new(pb.Stats)))
		s.must(s.call(rpc.List, new(pb.ListQuery), new(pb.LinkPage)))
	}
}
