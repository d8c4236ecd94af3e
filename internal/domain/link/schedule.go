package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The same zones on every host.

	pb "waypost/proto"
)

// Days are a rule's names for the days of the week, in time.Weekday's order.
var Days = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// Devices and Systems are what a rule can ask for, spelled as in stats.
var (
	Devices = []string{"desktop", "mobile", "tablet", "tv"}
	Systems = []string{"Android", "ChromeOS", "iOS", "Linux", "FreeBSD", "OpenBSD", "MacOS", "Windows"}
)

const minutesInDay = 24 * 60

// zones caches time zones by name. It is bounded, since only the few hundred valid names enter it.
var zones sync.Map

// Schedule is the part of each week in which a rule applies.
type Schedule struct {
	zone     *time.Location
	days     [7]bool
	from, to int // Minutes of the day.
}

// ScheduleOf parses a rule's days, hours and tz. It returns nil for a rule without days or hours.
func ScheduleOf(rule *pb.Rule) (*Schedule, error) {
	if len(rule.GetDays()) == 0 && rule.GetHours() == "" {
		if rule.GetTz() != "" {
			return nil, errors.New("tz needs days or hours")
		}
		return nil, nil
	}
	zone, err := zoneNamed(rule.GetTz())
	if err != nil {
		return nil, err
	}
	s := &Schedule{zone: zone, to: minutesInDay}
	for day, name := range Days {
		s.days[day] = len(rule.GetDays()) == 0 || slices.Contains(rule.GetDays(), name)
	}
	if rule.GetHours() != "" {
		from, to, _ := strings.Cut(rule.GetHours(), "-")
		s.from, s.to = minuteOfDay(from), minuteOfDay(to)
		if s.from < 0 || s.to < 0 || s.from == s.to || s.from == minutesInDay {
			return nil, errors.New("hours must be a range such as 09:00-17:00")
		}
	}
	return s, nil
}

func zoneNamed(name string) (*time.Location, error) {
	if zone, known := zones.Load(name); known {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, fmt.Errorf("tz %.64q is no IANA time zone, such as Europe/Berlin", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// minuteOfDay parses a time such as 09:30. It returns -1 for an invalid one.
func minuteOfDay(text string) int {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return minutesInDay
	}
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return -1
	}
	return clock.Hour()*60 + clock.Minute()
}

// Covers reports whether a time is in the schedule. Hours past midnight belong to the day before.
func (s *Schedule) Covers(at time.Time) bool {
	local := at.In(s.zone)
	hour, minute, _ := local.Clock()
	minute += hour * 60
	day := local.Weekday()
	if s.from < s.to {
		return s.days[day] && s.from <= minute && minute < s.to
	}
	return s.days[day] && minute >= s.from || s.days[(day+6)%7] && minute < s.to
}
