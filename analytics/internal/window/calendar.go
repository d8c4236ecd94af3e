package window

import (
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/problem"
)

// MaxPoints bounds a series. It allows a day by the minute.
const MaxPoints = 1500

// calendar finds where a zone's hours and days begin, always on a quarter of an hour.
type calendar struct{ zone *time.Location }

// wall is what the zone's clocks show at m, as if it were UTC.
func (c calendar) wall(m clicks.Minute) clicks.Minute {
	_, offset := m.Time().In(c.zone).Zone()
	return m + clicks.Minute(offset/60)
}

func (c calendar) startsHour(m clicks.Minute) bool {
	wall := c.wall(m)
	return wall-wall.Floor(clicks.Hour) < clicks.Quarter
}

func (c calendar) hourStart(m clicks.Minute) clicks.Minute {
	m = m.Floor(clicks.Quarter)
	for !c.startsHour(m) {
		m -= clicks.Quarter
	}
	return m
}

// dayStart is the first instant of a date, given as midnight UTC. It searches,
// because time.Date may pick either side where midnight is skipped or repeated.
func (c calendar) dayStart(date time.Time) clicks.Minute {
	midnight := clicks.MinuteOf(date)
	guess := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, c.zone)
	m := clicks.MinuteOf(guess).Floor(clicks.Quarter)
	for c.wall(m) < midnight {
		m += clicks.Quarter
	}
	for c.wall(m-clicks.Quarter) >= midnight {
		m -= clicks.Quarter
	}
	return m
}

// starts lists the start of every interval that overlaps from..to.
func (c calendar) starts(interval string, from, to clicks.Minute) ([]clicks.Minute, error) {
	next := c.intervals(interval, from)
	if next == nil {
		return nil, problem.Invalid("interval", "interval %.64q must be minute, hour, day, week or month", interval)
	}
	starts := []clicks.Minute{next()}
	for start := next(); start < to; start = next() {
		switch {
		case start <= from:
			starts[0] = start
		case start == starts[len(starts)-1]: // a date that the zone skipped
		case len(starts) == MaxPoints:
			return nil, problem.Invalid("interval",
				"interval %s gives more than %d points: use a longer interval or a shorter range", interval, MaxPoints)
		default:
			starts = append(starts, start)
		}
	}
	return starts, nil
}

// intervals yields successive starts, beginning with that of from's interval.
func (c calendar) intervals(interval string, from clicks.Minute) func() clicks.Minute {
	date := c.wall(from).Floor(clicks.Day).Time()
	switch interval {
	case "minute":
		at := from - 1
		return func() clicks.Minute {
			at++
			return at
		}
	case "hour":
		at := c.hourStart(from) - clicks.Quarter
		return func() clicks.Minute {
			at += clicks.Quarter
			for !c.startsHour(at) {
				at += clicks.Quarter
			}
			return at
		}
	case "day":
		return c.dates(date, 0, 1)
	case "week":
		sinceMonday := (int(date.Weekday()) + 6) % 7
		return c.dates(date.AddDate(0, 0, -sinceMonday), 0, 7)
	case "month":
		return c.dates(date.AddDate(0, 0, 1-date.Day()), 1, 0)
	}
	return nil
}

func (c calendar) dates(date time.Time, months, days int) func() clicks.Minute {
	return func() clicks.Minute {
		start := c.dayStart(date)
		date = date.AddDate(0, months, days)
		return start
	}
}
