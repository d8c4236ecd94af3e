package spikes

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

var (
	month = flag.Bool("month", false, "simulate 1,000 links for 30 days, which takes minutes")
	seed  = flag.Uint64("seed", 2, "the seed of the simulation")
)

// keptMinutes is how far back analytics has single minutes.
const keptMinutes = 8 * 24 * 60

// simulation plays made-up traffic through the stream and the judge, and stands in for analytics.
type simulation struct {
	*detector
	links   []*simulatedLink
	second  int
	queries int

	launches, falseAlerts int
}

type simulatedLink struct {
	*madeUpLink
	tally *pb.FeedTally
	// past is a ring of its people in each minute.
	past [keptMinutes]uint32
}

func timeAt(second int) time.Time { return monday.Add(time.Duration(second) * time.Second) }

func (s *simulation) linkOf(code string) *simulatedLink {
	i, _ := strconv.Atoi(code)
	return s.links[i]
}

func (s *simulation) minutes(_ context.Context, of candidate, from, to time.Time) (series, error) {
	s.queries++
	first, end, present := int(from.Sub(monday).Minutes()), int(to.Sub(monday).Minutes()), s.second/aMinute
	if first <= present-keptMinutes || end > present || end-first > 1500 {
		return series{}, fmt.Errorf("analytics has no minutes from %s to %s", from, to)
	}
	l, answer := s.linkOf(of.key.Code), series{start: from}
	for minute := first; minute < end; minute++ {
		answer.clicks = append(answer.clicks, float64(l.past[minute%keptMinutes]))
	}
	return answer, nil
}

func (s *simulation) report(_ context.Context, spike *pb.Spike) error {
	l := s.linkOf(spike.GetKey().GetCode())
	about := l.plantedAt(s.second)
	switch {
	case about != nil:
		about.alerts = append(about.alerts, s.second)
	case l.isLaunch(s.second):
		s.launches++
	default:
		s.falseAlerts++
	}
	return nil
}

type secondOfLink struct {
	tally        *pb.FeedTally
	people, bots int
}

func (s *simulation) run(t *testing.T, d dice, end int) {
	var minute visits
	var seconds [aMinute][]secondOfLink
	regions := []*pb.FeedBatch{{BootId: 1}, {BootId: 2}, {BootId: 3}}
	for start := 0; start < end; start += aMinute {
		watching := start >= pastDays*aDay
		for _, l := range s.links {
			total := &l.past[start/aMinute%keptMinutes]
			*total = 0
			if !l.play(start, &minute) {
				continue
			}
			for i, clicks := range minute {
				*total += uint32(clicks.people)
				if watching && clicks.people+clicks.bots > 0 {
					seconds[i] = append(seconds[i], secondOfLink{l.tally, clicks.people, clicks.bots})
				}
			}
		}
		if !watching {
			continue
		}
		clickedIn := timeAt(start).Unix() / 60
		for i := range seconds {
			for _, clicks := range seconds[i] {
				clicks.tally.Minute, clicks.tally.Clicks, clicks.tally.BotClicks = clickedIn, uint64(clicks.people), uint64(clicks.bots)
				batch := regions[d.IntN(len(regions))]
				batch.Tallies = append(batch.Tallies, clicks.tally)
			}
			seconds[i] = seconds[i][:0]
			s.second = start + i + 1
			s.flush(t, d, regions)
		}
	}
}

// flush sends each region's batch at the end of a second, and one in a hundred twice.
func (s *simulation) flush(t *testing.T, d dice, regions []*pb.FeedBatch) {
	now := timeAt(s.second)
	flushedAt := timestamppb.New(now)
	for _, batch := range regions {
		batch.Counter++
		batch.FlushedAt = flushedAt
		s.stream.observe(batch, now)
		if d.chance(0.01) {
			s.stream.observe(batch, now)
		}
		batch.Tallies = batch.Tallies[:0]
	}
	if err := s.checkDue(now); err != nil {
		t.Fatal(err)
	}
}

func TestSimulatedTraffic(t *testing.T) {
	t.Parallel()
	links, days, largest, surges := 40, 2, 3e5, 1
	if *month {
		links, days, largest, surges = 1000, 30, 3e6, 3
	}
	end := (pastDays + days) * aDay
	s := new(simulation)
	s.detector = newDetector(s, new(memory), s.report)
	for i := range links {
		s.links = append(s.links, &simulatedLink{
			madeUpLink: makeUpLink(dice{rand.New(rand.NewPCG(*seed, uint64(i)))}, end, largest, surges),
			tally:      &pb.FeedTally{Key: &pb.LinkKey{Code: strconv.Itoa(i)}, Owner: fmt.Sprint("owner-", i%20)},
		})
	}
	s.run(t, dice{rand.New(rand.NewPCG(*seed, uint64(links)))}, end)

	s.checkPlanted(t)
	s.logFaint(t)
	var linkDays float64
	for _, l := range s.links {
		linkDays += float64(end-max(l.born, pastDays*aDay)) / aDay
	}
	falseRate := 1000 * float64(s.falseAlerts) / linkDays
	t.Logf("%d false alerts: %.2f for each 1,000 links a day, or %.2f with the %d at launches of new links",
		s.falseAlerts, falseRate, 1000*float64(s.falseAlerts+s.launches)/linkDays, s.launches)
	t.Logf("%.2f queries a second to analytics", float64(s.queries)/float64(days*aDay))
	if falseRate >= 1 {
		t.Error("too many false alerts")
	}
}

func (s *simulation) checkPlanted(t *testing.T) {
	var delays []int
	spikes, mailings := 0, 0
	for i, l := range s.links {
		for _, surge := range l.surges {
			if surge.kind == mailing && surge.start > pastDays*aDay {
				mailings++
			}
			if surge.kind != planted {
				continue
			}
			spikes++
			began := surge.becomesSpike()
			if len(surge.alerts) != 1 || surge.alerts[0] > began+15 {
				t.Errorf("link %d: a %s of %.1f times its mark of %.0f became a spike at %d, and has alerts at %v",
					i, surge.shapeName, surge.size, surge.mark, began, surge.alerts)
				continue
			}
			delays = append(delays, max(surge.alerts[0]-began, 0))
		}
	}
	if len(delays) < 10 || mailings == 0 {
		t.Fatalf("%d spikes found and %d mailings are too few to tell", len(delays), mailings)
	}
	slices.Sort(delays)
	t.Logf("%d of %d spikes reported once and in time, beside %d mailings: median %d s, slowest %d s",
		len(delays), spikes, mailings, delays[len(delays)/2], delays[len(delays)-1])
}

func (s *simulation) logFaint(t *testing.T) {
	type class struct {
		size  float64
		quiet bool
	}
	all, found := map[class]int{}, map[class]int{}
	for _, l := range s.links {
		for _, surge := range l.surges {
			if surge.kind == faint {
				c := class{surge.size, surge.mark == markRate}
				all[c]++
				found[c] += min(len(surge.alerts), 1)
			}
		}
	}
	for _, size := range faintSizes {
		quiet, busy := class{size, true}, class{size, false}
		t.Logf("found of a minute at %.0f more people on quiet links: %d of %d; at %.1f times more on busy ones: %d of %d",
			size*markRate, found[quiet], all[quiet], size*markTimes, found[busy], all[busy])
	}
}
