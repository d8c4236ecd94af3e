package spikes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// This file makes up the simulation's traffic and says what a spike is. It uses none of the detector's constants.
// Times are seconds since the simulation's start, and rates are clicks a minute.

const (
	aMinute = 60
	anHour  = 60 * aMinute
	aDay    = 24 * anHour
	// pastDays of traffic come before the detector starts.
	pastDays = 8

	// A planted surge is a spike from when its rate reaches the mark: markTimes the most that its link is
	// expected to have within markSlack of that time of day in the last week, and at least markRate.
	markTimes = 10
	markSlack = 90 * aMinute
	markRate  = 720
)

// faintSizes are the parts of the mark that faint surges reach. They show where the detector stops finding.
var faintSizes = []float64{0.3, 0.4, 0.5, 0.6, 0.7, 0.85}

type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low + d.Float64()*(high-low) }

// spread is as likely in one order of magnitude as in another.
func (d dice) spread(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) poisson(mean float64) (count int) {
	if mean > 20 {
		return max(int(math.Round(mean+math.Sqrt(mean)*d.NormFloat64())), 0)
	}
	for sum := d.ExpFloat64(); sum < mean; sum += d.ExpFloat64() {
		count++
	}
	return count
}

type surgeKind int

const (
	mailing surgeKind = iota
	botFlood
	planted
	faint
)

// surge is traffic on top of a link's everyday clicks.
type surge struct {
	kind       surgeKind
	start, end int
	peak       float64
	// shape is the part of peak at a number of seconds after start.
	shape func(since float64) float64

	// Only planted and faint surges have these. size is peak as a part of mark.
	shapeName  string
	mark, size float64
	alerts     []int
}

func (s *surge) rateAt(t int) float64 {
	if t < s.start || t >= s.end {
		return 0
	}
	return s.peak * s.shape(float64(t-s.start))
}

// becomesSpike is when a planted surge reaches its mark.
func (s *surge) becomesSpike() int {
	t := s.start
	for t < s.end && s.rateAt(t) < s.mark {
		t++
	}
	return t
}

func flat(float64) float64 { return 1 }

func fading(life float64) func(float64) float64 {
	return func(since float64) float64 { return math.Exp(-since / life) }
}

// shape gives one of the forms that a spike takes. Each stays at its peak for 15 seconds or more.
func (d dice) shape() (name string, length float64, shape func(float64) float64) {
	rise, life := d.spread(aMinute, 30*aMinute), d.spread(30, 15*aMinute)
	fall := func(since float64) float64 { return fading(life)(max(since-15, 0)) }
	switch d.IntN(6) {
	case 0:
		return "burst", 15, flat
	case 1:
		return "step", d.spread(aMinute, 2*anHour), flat
	case 2:
		return "fading", 15 + 6*life, fall
	case 3:
		return "ramp", rise + 15 + 6*life, func(since float64) float64 { return min(since/rise, 1) * fall(since-rise) }
	case 4:
		return "doubling", rise + 15 + 6*life, func(since float64) float64 { return min(math.Exp2(10*(since/rise-1)), 1) * fall(since-rise) }
	}
	period := d.between(3*aMinute, 10*aMinute)
	return "waves", 4 * period, func(since float64) float64 { return fading(20)(max(math.Mod(since, period)-15, 0)) }
}

// madeUpLink is one link's traffic.
type madeUpLink struct {
	dice
	// level is its mean rate at the start, and growth what a day multiplies it by.
	level, growth float64
	// swing is the height of the daily wave, and weekend what Saturday and Sunday multiply by.
	swing, weekend float64
	// zone is its visitors' offset from UTC, which rises by an hour at clockChange.
	zone, clockChange int
	// A new link rises to its level from born to grown.
	born, grown int
	surges      []*surge

	// The noise of the day and of the half hour, as logarithms.
	dayNoise, drift float64
	// next is the first of surges that has not begun.
	next   int
	active []*surge
}

func makeUpLink(d dice, end int, largest float64, surges int) *madeUpLink {
	l := &madeUpLink{
		dice: d, level: 10 * math.Pow(largest/10, math.Pow(d.Float64(), 3)) / (24 * 60), growth: d.between(0.97, 1.05),
		swing: d.between(0.3, 0.9), weekend: d.between(0.3, 1.5), zone: (d.IntN(37) - 16) * anHour / 2, clockChange: end,
		born: -aDay, grown: 0,
	}
	if d.chance(0.5) {
		l.clockChange = (pastDays*aDay + end) / 2
	}
	if d.chance(0.15) {
		l.born = pastDays*aDay + d.IntN(end-pastDays*aDay)
		l.grown = l.born + int(d.between(anHour, 6*anHour))
	}
	if d.chance(0.15) {
		l.addMailings(end)
	}
	for range surges {
		l.plant(end)
		start := d.IntN(end)
		l.surges = append(l.surges, &surge{kind: botFlood, start: start, end: start + int(d.spread(10, 10*aMinute)), peak: d.spread(1e3, 1e6), shape: flat})
	}
	slices.SortFunc(l.surges, func(a, b *surge) int { return cmp.Compare(a.start, b.start) })
	return l
}

func (l *madeUpLink) offsetAt(t int) int {
	if t >= l.clockChange {
		return l.zone + anHour
	}
	return l.zone
}

func isWeekend(day int) bool { return day%7 >= 5 }

// addMailings adds a sharp peak each morning, each working day or each week.
func (l *madeUpLink) addMailings(end int) {
	timeOfDay, peak, life := int(l.between(6*anHour, 10*anHour)), l.spread(300, 30_000), l.spread(2*aMinute, 20*aMinute)
	if l.chance(0.2) {
		life = 5 // A push notification.
	}
	schedule, weekday := l.IntN(3), l.IntN(7)
	for day := range end/aDay + 1 {
		start := day*aDay + timeOfDay - l.offsetAt(day*aDay) + int(l.between(-5*aMinute, 5*aMinute))
		skipped := schedule == 1 && isWeekend(day) || schedule == 2 && day%7 != weekday
		if !skipped && start >= max(l.born, 0) {
			today := peak * math.Exp(0.25*l.NormFloat64())
			l.surges = append(l.surges, &surge{kind: mailing, start: start, end: start + int(6*life), peak: today, shape: fading(life)})
		}
	}
}

// plant adds a spike or a faint surge at a random time, unless that is taken.
func (l *madeUpLink) plant(end int) {
	s := &surge{kind: planted, start: pastDays*aDay + l.IntN(end-pastDays*aDay-3*anHour), size: l.spread(1, 30)}
	var length float64
	s.shapeName, length, s.shape = l.shape()
	if l.chance(0.25) {
		s.kind, s.size, s.shape, length = faint, faintSizes[l.IntN(len(faintSizes))], flat, aMinute
	}
	s.end = s.start + int(length)
	// A surge at the time of day of another in the same week is a rhythm, or the same episode.
	repeats := slices.ContainsFunc(l.surges, func(other *surge) bool {
		apart := max(s.start-other.start, other.start-s.start)
		return other.mark > 0 && apart < 8*aDay && (apart+4*anHour)%aDay < 8*anHour
	})
	if repeats || s.start < l.born {
		return
	}
	s.mark = max(markTimes*l.mostExpected(s.start, s.end), markRate)
	s.peak = s.size * s.mark
	l.surges = append(l.surges, s)
}

// mostExpected is the highest rate without noise at about these times of day, today and in the week before.
func (l *madeUpLink) mostExpected(start, end int) (most float64) {
	for daysAgo := range 8 {
		from, to := start-daysAgo*aDay-markSlack, end-daysAgo*aDay+markSlack
		var mailed float64
		for _, s := range l.surges {
			if s.kind == mailing && s.start < to {
				mailed = max(mailed, s.rateAt(max(s.start, from)))
			}
		}
		for t := from; t < to; t += 10 * aMinute {
			most = max(most, l.everyday(t)+mailed)
		}
	}
	return most
}

// everyday is the rate without surges and noise.
func (l *madeUpLink) everyday(t int) float64 {
	if t < l.born {
		return 0
	}
	local := t + l.offsetAt(t)
	rate := l.level * math.Pow(l.growth, float64(t)/aDay) * (1 + l.swing*math.Cos(2*math.Pi*float64(local-15*anHour)/aDay))
	if isWeekend(local / aDay) {
		rate *= l.weekend
	}
	return rate * min(float64(t-l.born)/float64(l.grown-l.born), 1)
}

// visits is a minute's clicks, by second.
type visits [aMinute]struct{ people, bots int }

// play fills in the minute that begins at t, and reports whether it has any clicks. Minutes must come in order.
func (l *madeUpLink) play(t int, minute *visits) bool {
	if (t+l.zone)%aDay == 0 {
		l.dayNoise = 0.25 * l.NormFloat64()
	}
	l.drift = 0.967*l.drift + 0.05*l.NormFloat64()
	rate := l.everyday(t) * math.Exp(l.dayNoise+l.drift+0.2*l.NormFloat64())
	l.active = slices.DeleteFunc(l.active, func(s *surge) bool { return s.end <= t })
	for ; l.next < len(l.surges) && l.surges[l.next].start < t+aMinute; l.next++ {
		l.active = append(l.active, l.surges[l.next])
	}
	people := l.poisson(rate)
	if people == 0 && len(l.active) == 0 {
		return false
	}
	*minute = visits{}
	for range people {
		minute[l.IntN(aMinute)].people++
	}
	// One visitor in 2,000 shows the link to a room.
	for range l.poisson(float64(people) / 2000) {
		first := l.IntN(aMinute - 10)
		for range int(l.spread(5, 40)) {
			minute[first+l.IntN(10)].people++
		}
	}
	for _, s := range l.active {
		for second := range minute {
			clicks := l.poisson(s.rateAt(t+second) / aMinute)
			if s.kind == botFlood {
				minute[second].bots += clicks
			} else {
				minute[second].people += clicks
			}
		}
	}
	return true
}

// plantedAt is the planted or faint surge that an alert at t is about, or nil.
func (l *madeUpLink) plantedAt(t int) *surge {
	for _, s := range l.surges {
		if s.mark > 0 && s.start <= t && t < s.end+30 {
			return s
		}
	}
	return nil
}

// isLaunch reports whether a new link is in its first day or its first mailing, which no past could foretell.
func (l *madeUpLink) isLaunch(t int) bool {
	first := slices.IndexFunc(l.surges, func(s *surge) bool { return s.kind == mailing })
	return l.born > 0 && (t < l.born+aDay || first >= 0 && l.surges[first].start <= t && t < l.surges[first].end+30)
}
