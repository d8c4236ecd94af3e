// Package window turns the time parameters of a stats query into an exact range
// and the points of its series. It knows calendars and time zones, and no store.
package window

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for hosts without a zone database

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/problem"
)

const (
	defaultWindow = "1d"
	maxLength     = 50 * 366 * clicks.Day
	lastYear      = 2200
)

// Request is the parameters as the owner gave them.
type Request struct {
	Window, From, To, Zone, Interval string
	Created                          time.Time // where "all" begins
	// DetailFrom, if set, is the earliest start allowed. A filter cannot reach back past the stored detail.
	DetailFrom clicks.Minute
}

// Plan is a range cut into points.
type Plan struct {
	Zone     *time.Location
	Interval string
	// Starts label the points. The first can lie before the range.
	Starts []clicks.Minute
	// Point i counts from Bounds[i] up to Bounds[i+1].
	Bounds []clicks.Minute
}

// From is the range's first minute.
func (p Plan) From() clicks.Minute { return p.Bounds[0] }

// To is the first minute after the range.
func (p Plan) To() clicks.Minute { return p.Bounds[len(p.Bounds)-1] }

// Resolve plans a request, or names the parameter at fault. The range widens
// to whole minutes, and before minuteHorizon to whole quarters of an hour.
func Resolve(r Request, now time.Time, minuteHorizon clicks.Minute) (Plan, error) {
	zone, err := loadZone(r.Zone)
	if err != nil {
		return Plan{}, err
	}
	from, to, err := r.limits(now, zone)
	if err != nil {
		return Plan{}, err
	}
	if r.DetailFrom != 0 {
		if to <= r.DetailFrom {
			return Plan{}, problem.Invalid("to", "filters reach back only to %s, and to must be later",
				r.DetailFrom.Time().Format(time.RFC3339))
		}
		from = max(from, r.DetailFrom)
	}
	hasMinutes := from >= minuteHorizon
	if !hasMinutes {
		from = from.Floor(clicks.Quarter)
	}
	if to < minuteHorizon {
		to = to.Ceil(clicks.Quarter)
	}
	interval := cmp.Or(r.Interval, defaultInterval(to-from, hasMinutes))
	if interval == "minute" && !hasMinutes {
		return Plan{}, problem.Invalid("interval", "interval minute reaches back only to %s: use hour or longer",
			minuteHorizon.Time().Format(time.RFC3339))
	}
	starts, err := calendar{zone}.starts(interval, from, to)
	if err != nil {
		return Plan{}, err
	}
	bounds := append(append([]clicks.Minute{from}, starts[1:]...), to)
	return Plan{Zone: zone, Interval: interval, Starts: starts, Bounds: bounds}, nil
}

var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,31}(/[\w+-]{1,31}){0,2}$`)

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, problem.Invalid("tz", "tz %.64q is not an IANA time zone such as Europe/Berlin", name)
}

func (r Request) limits(now time.Time, zone *time.Location) (from, to clicks.Minute, err error) {
	to = clicks.MinuteOf(now) + 1
	if r.From != "" || r.To != "" {
		return r.explicitLimits(to, zone)
	}
	if r.Window == "all" {
		return r.beginning(to, zone), to, nil
	}
	length, err := parseLength(cmp.Or(r.Window, defaultWindow))
	return max(to-length, 0), to, err
}

func (r Request) explicitLimits(present clicks.Minute, zone *time.Location) (from, to clicks.Minute, err error) {
	if r.Window != "" {
		return 0, 0, problem.Invalid("window", "give either window, or from and to")
	}
	end := present.Time()
	if r.To != "" {
		end, err = parseTime("to", r.To, zone)
		if err != nil {
			return 0, 0, err
		}
	}
	to = clicks.MinuteOf(end.Add(time.Minute - 1))
	if r.From == "" {
		return r.beginning(to, zone), to, nil
	}
	start, err := parseTime("from", r.From, zone)
	if err != nil {
		return 0, 0, err
	}
	if !start.Before(end) {
		return 0, 0, problem.Invalid("from", "from must be before to, which is %s", end.Format(time.RFC3339))
	}
	return clicks.MinuteOf(start), to, nil
}

// beginning is the hour in which the link was made, allowing a minute for an
// edge whose clock is behind the writer's.
func (r Request) beginning(to clicks.Minute, zone *time.Location) clicks.Minute {
	return calendar{zone}.hourStart(min(max(clicks.MinuteOf(r.Created), 0), to) - 1)
}

var units = map[byte]clicks.Minute{
	'm': 1, 'h': clicks.Hour, 'd': clicks.Day, 'w': 7 * clicks.Day, 'y': 365 * clicks.Day,
}

func parseLength(text string) (clicks.Minute, error) {
	last := len(text) - 1
	count, err := strconv.ParseUint(text[:last], 10, 32)
	length := clicks.Minute(count) * units[text[last]]
	if err != nil || length == 0 || length > maxLength {
		return 0, problem.Invalid("window",
			"window %.64q must be all, or a whole number of m, h, d, w or y such as 15m or 30d, up to 50y", text)
	}
	return length, nil
}

func parseTime(field, text string, zone *time.Location) (time.Time, error) {
	// A "+" that was not escaped in the query string arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if err != nil {
			t, err = time.ParseInLocation(layout, text, zone)
		}
	}
	if err != nil {
		t, err = time.Parse(time.DateOnly, text)
		if err == nil {
			t = calendar{zone}.dayStart(t).Time()
		}
	}
	if err != nil || t.Year() < 1969 || t.Year() > lastYear {
		return t, problem.Invalid(field,
			"%s %.64q must be a date such as 2026-06-02 or an RFC 3339 time, from 1970 to %d", field, text, lastYear)
	}
	return t, nil
}

func defaultInterval(length clicks.Minute, hasMinutes bool) string {
	switch {
	case length <= 3*clicks.Hour && hasMinutes:
		return "minute"
	case length <= 3*clicks.Day:
		return "hour"
	case length <= 120*clicks.Day:
		return "day"
	case length <= 2*366*clicks.Day:
		return "week"
	}
	return "month"
}
