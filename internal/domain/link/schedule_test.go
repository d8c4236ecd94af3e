package link

import (
	"testing"
	"time"

	pb "waypost/proto"
)

func TestHoursPastMidnightBelongToTheDayBefore(t *testing.T) {
	schedule, err := ScheduleOf(&pb.Rule{Days: []string{"fri"}, Hours: "22:00-02:00", Tz: "Asia/Kolkata"})
	if err != nil {
		t.Fatal(err)
	}
	// 5 June 2026 is a Friday.
	for local, want := range map[string]bool{"05T01:00": false, "05T21:59": false, "05T22:00": true, "06T01:59": true, "06T02:00": false, "06T22:00": false} {
		if at, _ := time.Parse(time.RFC3339, "2026-06-"+local+":00+05:30"); schedule.Covers(at.UTC()) != want {
			t.Errorf("%s: want %v", local, want)
		}
	}
}
