package trail

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

var start = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// linkLog has an event each minute, by the keys key0 to key9 in turn. Event n has the sequence n.
func linkLog(t *testing.T, events int, title string) Log {
	t.Helper()
	region := testmesh.New(t)
	for n := 1; n <= events; n++ {
		data, err := proto.Marshal(&pb.LinkEvent{
			Key: &pb.LinkKey{Code: "code"}, Version: uint64(n), At: timestamppb.New(minute(n)),
			Actor: &pb.Actor{KeyId: fmt.Sprint("key", n%10)}, Settings: &pb.LinkSettings{Title: title},
		})
		check(t, err)
		_, err = region.Local.Home.Publish(t.Context(), "links.0", data)
		check(t, err)
	}
	return Log{Origin: region.Local, Name: eventlog.Links, Through: uint64(events)}
}

// paged finds the events' numbers, with a new search for each page.
func paged(t *testing.T, log Log, filter Filter, size int) (found []int) {
	t.Helper()
	search := NewSearch([]Log{log}, filter, testkit.Logger(t))
	check(t, search.Seek(t.Context()))
	for !search.Done() {
		check(t, search.Run(t.Context(), time.Second, func(entry *Entry) (bool, error) {
			found = append(found, int(entry.Link.GetVersion()))
			return len(found)%size != 0, nil
		}))
		cursor := search.Cursor()
		search = NewSearch([]Log{log}, filter, testkit.Logger(t))
		check(t, search.Resume(cursor))
	}
	return found
}

func countdown(from, to, step int) (numbers []int) {
	for n := from; n >= to; n -= step {
		numbers = append(numbers, n)
	}
	return numbers
}

func TestASearchFindsEachEntryOnce(t *testing.T) {
	log := linkLog(t, 3000, "key3")
	var erased []uint64
	for n := uint64(1001); n <= 2100; n++ {
		erased = append(erased, n)
	}
	check(t, eventlog.Remove(t.Context(), log.Origin, log.Name, erased))
	for name, c := range map[string]struct {
		filter Filter
		want   []int
	}{
		"all":                         {Filter{}, slices.Concat(countdown(3000, 2101, 1), countdown(1000, 1, 1))},
		"an actor that titles name":   {Filter{Actor: "key3"}, slices.Concat(countdown(2993, 2101, 10), countdown(993, 1, 10))},
		"a time before the erasure":   {Filter{Since: minute(20), Until: minute(30)}, countdown(29, 20, 1)},
		"a time across the erasure":   {Filter{Since: minute(999), Until: minute(2103)}, []int{2102, 2101, 1000, 999}},
		"a time before the first one": {Filter{Until: start}, nil},
	} {
		if got := paged(t, log, c.filter, 170); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}

	search := NewSearch([]Log{log}, Filter{Until: minute(30)}, testkit.Logger(t))
	check(t, search.Seek(t.Context()))
	if left := search.logs[0].Through; left > 30+2*firstWindow {
		t.Errorf("a search before minute 30 begins at %d", left)
	}
	search = NewSearch([]Log{log}, Filter{Since: minute(4000)}, testkit.Logger(t))
	check(t, search.Run(t.Context(), 0, nil))
	if !search.Done() {
		t.Error("a search goes on past its time")
	}
}

func TestLargeEventsAreReadInSmallerWindows(t *testing.T) {
	const size = 800 << 10
	log := linkLog(t, 25, strings.Repeat("x", size))
	search := NewSearch([]Log{log}, Filter{}, testkit.Logger(t))
	check(t, search.Run(t.Context(), 0, nil))
	if held := len(search.logs[0].found) * size; held > windowBytes {
		t.Errorf("a window holds %d bytes", held)
	}
	if got := paged(t, log, Filter{}, 100); !slices.Equal(got, countdown(25, 1, 1)) {
		t.Errorf("got %v", got)
	}
}

func TestEveryKindOfControlEventHasARow(t *testing.T) {
	fields := changeField.Fields()
	for i := range fields.Len() {
		if _, decided := kinds[fields.Get(i).Name()]; !decided {
			t.Errorf("kinds.go needs a row for %s", fields.Get(i).Name())
		}
	}
	if len(kinds) > fields.Len() {
		t.Error("kinds.go has a row for a kind that does not exist")
	}
}
