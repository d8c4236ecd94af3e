package spikes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// detector is an Alerter's stream and judge, without its goroutines and clock.
type detector struct {
	stream *stream
	judge  judge
}

func newDetector(history history, episodes episodes, report func(context.Context, *pb.Spike) error) *detector {
	return &detector{
		stream: newStream(DefaultLeastRate, newMetrics(nil)),
		judge:  judge{least: DefaultLeastRate, history: history, episodes: episodes, report: report},
	}
}

func (d *detector) checkDue(now time.Time) (failures error) {
	for {
		c, found := d.stream.next(now)
		if !found {
			return failures
		}
		threshold, err := d.judge.check(context.Background(), c)
		d.stream.settle(c, threshold, err, now)
		failures = errors.Join(failures, err)
	}
}

// memory stands in for the bucket.
type memory struct {
	// versions has all values that each key has had.
	versions map[string][]proto.Message
	// afterLoad, if set, runs once between a load and what follows it.
	afterLoad func()
}

func (m *memory) LoadRevision(_ context.Context, key string, value proto.Message) (uint64, error) {
	versions := m.versions[key]
	if len(versions) > 0 {
		proto.Merge(value, versions[len(versions)-1])
	}
	if interrupt := m.afterLoad; interrupt != nil {
		m.afterLoad = nil
		interrupt()
	}
	return uint64(len(versions)), nil
}

func (m *memory) Update(_ context.Context, key string, value proto.Message, expected uint64) (uint64, error) {
	if expected != uint64(len(m.versions[key])) {
		return 0, errors.New("wrong revision")
	}
	if m.versions == nil {
		m.versions = map[string][]proto.Message{}
	}
	m.versions[key] = append(m.versions[key], proto.Clone(value))
	return expected + 1, nil
}

func tally(owner, code string, clicks uint64, at time.Time) *pb.FeedTally {
	return &pb.FeedTally{Key: &pb.LinkKey{Code: code}, Owner: owner, Minute: at.Unix() / 60, Clicks: clicks}
}

// scene is one link, with the notifiers that hear its clicks.
type scene struct {
	t         *testing.T
	now       time.Time
	notifiers []*detector
	bucket    memory
	past      map[time.Time]float64
	counter   uint64
	alerts    []*pb.Spike
	queries   int
	// These are what analytics and the click log answer.
	statsErr, reportErr error
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{t: t, now: monday.Add(9 * time.Hour), past: map[time.Time]float64{}}
	s.restart(1)
	return s
}

func (s *scene) restart(notifiers int) {
	s.notifiers = nil
	for range notifiers {
		s.notifiers = append(s.notifiers, newDetector(s, &s.bucket, s.report))
	}
}

func (s *scene) minutes(_ context.Context, _ candidate, from, to time.Time) (series, error) {
	s.queries++
	answer := series{start: from}
	for at := from; at.Before(to); at = at.Add(time.Minute) {
		answer.clicks = append(answer.clicks, s.past[at])
	}
	return answer, s.statsErr
}

func (s *scene) report(_ context.Context, spike *pb.Spike) error {
	s.alerts = append(s.alerts, spike)
	return s.reportErr
}

// had gives the link a rate for some minutes, beginning a while ago.
func (s *scene) had(rate float64, ago time.Duration, minutes int) {
	for i := range minutes {
		s.past[s.now.Add(time.Duration(i)*time.Minute-ago).Truncate(time.Minute)] += rate
	}
}

func (s *scene) batch(tallies ...*pb.FeedTally) *pb.FeedBatch {
	s.counter++
	return &pb.FeedBatch{BootId: 1, Counter: s.counter, FlushedAt: timestamppb.New(s.now), Tallies: tallies}
}

func (s *scene) hear(batch *pb.FeedBatch) {
	for _, notifier := range s.notifiers {
		notifier.stream.observe(batch, s.now)
	}
}

// play sends a number of clicks each second.
func (s *scene) play(perSecond uint64, length time.Duration) {
	for range length / time.Second {
		s.past[s.now.Truncate(time.Minute)] += float64(perSecond)
		s.hear(s.batch(tally("ana", "menu", perSecond, s.now)))
		s.now = s.now.Add(time.Second)
		for _, notifier := range s.notifiers {
			_ = notifier.checkDue(s.now) // Some tests make it fail.
		}
	}
}

func (s *scene) wantAlerts(when string, want int) {
	s.t.Helper()
	if len(s.alerts) != want {
		s.t.Fatalf("%s: got the alerts %v, want %d", when, s.alerts, want)
	}
}

const day = 24 * time.Hour

func TestAPeakIsJudgedByTheSameTimeOnEarlierDays(t *testing.T) {
	for name, c := range map[string]struct {
		peaks []time.Duration // how long ago
		want  int
	}{
		"no past":                {nil, 1},
		"yesterday":              {[]time.Duration{day}, 0},
		"before a clock change":  {[]time.Duration{day - time.Hour}, 0},
		"a week ago":             {[]time.Duration{7 * day}, 0},
		"on Thursday and Friday": {[]time.Duration{3 * day, 4 * day}, 0},
		"once, on Friday":        {[]time.Duration{3 * day}, 1},
		"at another time":        {[]time.Duration{day + 3*time.Hour, 2*day + 3*time.Hour}, 1},
		"an hour ago":            {[]time.Duration{time.Hour}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			for _, ago := range c.peaks {
				s.had(3000, ago, 10)
			}
			s.play(100, time.Minute)
			s.wantAlerts("at twice the earlier peaks", c.want)
		})
	}
}

func TestADailyBurstOfSecondsIsARhythm(t *testing.T) {
	s := newScene(t)
	s.had(1000, day, 1)
	s.play(500, 2*time.Second)
	s.play(0, time.Minute)
	s.wantAlerts("after the same burst as yesterday", 0)
}

func TestABusyLinkIsSeldomCheckedAndCanSpike(t *testing.T) {
	s := newScene(t)
	s.had(1200, 3*time.Hour, 180)
	s.play(20, 20*time.Minute)
	s.wantAlerts("at its usual rate", 0)
	if s.queries > 4 {
		t.Errorf("%d queries in 20 minutes", s.queries)
	}
	s.play(200, 10*time.Second)
	s.wantAlerts("at ten times that", 1)
	got := s.alerts[0]
	if got.GetUsualRate() != 1200 || got.GetRate() < 6000 || got.GetRate() > 12_000 || got.GetOwner() != "ana" || got.GetKey().GetCode() != "menu" {
		t.Errorf("got %v", got)
	}
}

func TestRegionsAreSummed(t *testing.T) {
	s := newScene(t)
	for region := range 3 {
		s.play(0, 3*time.Second)
		s.wantAlerts("below the least rate", 0)
		batch := s.batch(tally("ana", "menu", 25, s.now))
		batch.BootId, batch.Counter = uint64(10+region), 1
		batch.FlushedAt = timestamppb.New(s.now.Add(-time.Duration(region) * 4 * time.Second))
		s.hear(batch)
	}
	s.play(0, 3*time.Second)
	s.wantAlerts("with 25 clicks from each of three regions", 1)
}

func TestOnlyPeopleOfThePresentCount(t *testing.T) {
	s := newScene(t)
	bots := tally("ana", "menu", 0, s.now)
	bots.BotClicks = 10_000
	s.hear(s.batch(bots))
	repeated := s.batch(tally("ana", "menu", 40, s.now))
	s.hear(repeated)
	s.hear(repeated)
	s.hear(s.batch(tally("ana", "menu", 10_000, s.now.Add(-5*time.Minute))))
	for _, offset := range []time.Duration{-time.Hour, -time.Minute, -20 * time.Second, time.Hour} {
		spooled := s.batch(tally("ana", "menu", 10_000, s.now.Add(offset)))
		spooled.FlushedAt = timestamppb.New(s.now.Add(offset))
		s.hear(spooled)
	}
	s.play(0, time.Minute)
	if len(s.alerts) > 0 || s.queries > 0 {
		t.Errorf("got the alerts %v after %d queries", s.alerts, s.queries)
	}
}

func TestAnEpisodeHasOneAlert(t *testing.T) {
	s := newScene(t)
	s.play(100, 30*time.Minute)
	s.wantAlerts("in a long spike", 1)
	s.restart(1)
	s.play(100, time.Minute)
	s.wantAlerts("after a restart", 1)
	s.play(0, 10*time.Minute)
	s.play(100, time.Minute)
	s.wantAlerts("after a lull", 1)
	s.play(0, 16*time.Minute)
	s.play(100, time.Minute)
	s.wantAlerts("after the calm", 2)
	s.play(100, 4*time.Hour)
	s.wantAlerts("once that rate is the usual one", 2)
	s.play(1000, time.Minute)
	s.wantAlerts("far above that", 3)
	if s.alerts[0].GetId() == s.alerts[1].GetId() {
		t.Error("two episodes share an id")
	}
}

func TestWavesThatGoOnForHoursHaveOneAlert(t *testing.T) {
	s := newScene(t)
	for range 7 * time.Hour / (10 * time.Minute) {
		s.play(100, time.Minute)
		s.play(0, 9*time.Minute)
	}
	s.wantAlerts("with a wave every 10 minutes", 1)
}

func TestTwoNotifiersThatRaceReportOnce(t *testing.T) {
	s := newScene(t)
	s.restart(2)
	s.bucket.afterLoad = func() { _ = s.notifiers[1].checkDue(s.now) }
	s.play(100, time.Minute)
	s.wantAlerts("with both at work", 1)
}

func TestAnUnconfirmedReportIsRepeatedUnderItsID(t *testing.T) {
	s := newScene(t)
	s.reportErr = errors.New("timeout")
	s.play(100, 2*time.Second)
	s.wantAlerts("before the crash", 1)
	s.reportErr = nil
	s.restart(1)
	s.play(100, time.Minute)
	s.wantAlerts("after it", 2)
	if !proto.Equal(s.alerts[0], s.alerts[1]) {
		t.Errorf("got %v", s.alerts)
	}
}

func TestASpikeWaitsForAnalyticsAWhile(t *testing.T) {
	for outage, want := range map[time.Duration]int{5 * time.Minute: 1, 11 * time.Minute: 0} {
		t.Run(outage.String(), func(t *testing.T) {
			s := newScene(t)
			s.statsErr = errors.New("no answer")
			s.play(100, 5*time.Second)
			s.play(0, outage)
			s.wantAlerts("in the outage", 0)
			s.statsErr = nil
			s.play(0, 5*time.Second)
			s.wantAlerts("after it", want)
			if !s.notifiers[0].stream.isIdle() {
				t.Error("the candidate still waits")
			}
		})
	}
}

func TestAnothersCandidateIsKeptForATakeover(t *testing.T) {
	for after, want := range map[time.Duration]int{5 * time.Second: 1, time.Minute: 0} {
		t.Run(after.String(), func(t *testing.T) {
			s := newScene(t)
			s.statsErr = errOthersJob
			s.play(100, time.Second)
			s.play(0, after)
			s.statsErr = nil
			s.play(0, 5*time.Second)
			s.wantAlerts("after the takeover", want)
		})
	}
}

func TestOneOwnersLinksCrowdOutNobody(t *testing.T) {
	s := newScene(t)
	stream := s.notifiers[0].stream
	flood := func(owner string, links int, clicks uint64) {
		batch := s.batch()
		for i := range links {
			batch.Tallies = append(batch.Tallies, tally(owner, fmt.Sprint(owner, clicks, "-", i), clicks, s.now))
		}
		s.hear(batch)
	}
	flood("quiet", 20_000, 1)
	if len(stream.watched) > 10 {
		t.Errorf("%d links with one click are watched", len(stream.watched))
	}
	flood("big", 2*manyWatched, 5)
	if held := stream.held["big"]; held > manyWatched+10 {
		t.Errorf("%d links with a few clicks are watched", held)
	}
	flood("big", maxWatched, 100)
	if held := stream.held["big"]; held > maxWatched/2+1 {
		t.Errorf("one owner has %d watched links", held)
	}
	flood("ana", 1, 100)
	var owners []string
	for range 3 {
		if c, found := stream.next(s.now.Add(checkDelay)); found {
			owners = append(owners, c.owner)
		}
	}
	if !slices.Equal(owners, []string{"big", "ana"}) {
		t.Errorf("the checks at once are for %v, want one for each owner", owners)
	}
}

func TestQuietLinksAreForgotten(t *testing.T) {
	s := newScene(t)
	s.play(100, time.Minute)
	s.play(0, 10*time.Minute)
	stream := s.notifiers[0].stream
	if len(stream.watched)+len(stream.held)+len(stream.lines) > 0 || len(stream.batches) > 60 {
		t.Errorf("it holds %d links, %d owners and %d batches", len(stream.watched), len(stream.held), len(stream.batches))
	}
}

// BenchmarkTally sends 100,000 tallies a second of simulated time, in batches of 1,000.
func BenchmarkTally(b *testing.B) {
	const perBatch = 1000
	for _, links := range []int{perBatch, 2_000_000} {
		b.Run(fmt.Sprint(links, " links"), func(b *testing.B) {
			tallies := make([]*pb.FeedTally, links)
			for i := range tallies {
				tallies[i] = tally("ana", strconv.Itoa(1e10+i), 1, monday.Add(365*day))
			}
			s, now := newStream(DefaultLeastRate, newMetrics(nil)), monday
			batch := new(pb.FeedBatch)
			b.ReportAllocs()
			b.ResetTimer()
			for sent := 0; sent < b.N; sent += perBatch {
				now = now.Add(10 * time.Millisecond)
				batch.Counter++
				batch.FlushedAt = timestamppb.New(now)
				batch.Tallies = tallies[sent%links:][:perBatch]
				s.observe(batch, now)
			}
		})
	}
}

func TestOnlyTheDaysThatALinkHasHadAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		age             time.Duration
		queries, alerts int
	}{
		"new":             {time.Hour, 1, 1},
		"since yesterday": {23*time.Hour + 30*time.Minute, 2, 0},
		"old":             {30 * 24 * time.Hour, 1 + rhythmDays, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if c.alerts == 0 {
				s.had(1000, 23*time.Hour+20*time.Minute, 10)
			}
			link := candidate{beginning: s.now.Add(-c.age), rate: 1000, at: s.now}
			if _, err := s.notifiers[0].judge.check(t.Context(), link); err != nil {
				t.Fatal(err)
			}
			if s.queries != c.queries || len(s.alerts) != c.alerts {
				t.Errorf("%d queries and %d alerts, want %d and %d", s.queries, len(s.alerts), c.queries, c.alerts)
			}
		})
	}
}
