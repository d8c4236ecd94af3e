package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	visitsForEachLink = 10
	pulledDays        = 730
	pullLimit         = 30 * time.Minute
)

// measurePull pulls a tenth of -links, and a hundredth, each with ten visits for each link.
func measurePull(ctx context.Context, s *session) (rows []row, err error) {
	var runs [2]pullFigures
	for i, links := range []int{s.links / 100, s.links / 10} {
		runs[i], err = s.pullOnce(ctx, links)
		if err != nil {
			return rows, err
		}
		size := fmt.Sprintf("%s links and %s visits", grouped(links), grouped(links*visitsForEachLink))
		rows = append(rows,
			row{what: "Seconds for both runs, with the check, of " + size, figure: fmt.Sprintf("%.0f", runs[i].took.Seconds())},
			row{what: "Days whose totals differ, of " + grouped(pulledDays), figure: grouped(runs[i].wrongDays), target: "0", met: runs[i].wrongDays == 0},
			row{what: "Seconds by which the stats were behind, at most", figure: fmt.Sprintf("%.1f", runs[i].lag.Seconds())},
		)
	}
	mebibytes := func(n float64) string { return fmt.Sprintf("%.0f MiB", n/(1<<20)) }
	small, large := runs[0], runs[1]
	command := compared("The command's peak memory, against a tenth of the size", mebibytes, large.commandPeak, small.commandPeak)
	server := compared("The server's peak memory, against a tenth of the size", mebibytes, large.serverPeak, small.serverPeak)
	return append(rows, command.withTarget("≤ 1.25×", large.commandPeak <= 1.25*small.commandPeak), server), nil
}

type pullFigures struct {
	took, lag               time.Duration
	commandPeak, serverPeak float64
	wrongDays               int
}

// pullOnce kills the command and the server when half of the links' visits have been asked for, and runs both again.
func (s *session) pullOnce(ctx context.Context, count int) (figures pullFigures, err error) {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	links := generatedShlinkLinks(count, today)
	old := rig.NewShlink(links...)
	defer old.Close()
	system, err := s.serve(rig.Options{})
	if err != nil {
		return figures, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	progress("  pulling %s links into %s", grouped(count), system.OpsURL)
	halfway := make(chan struct{})
	var asked atomic.Int64
	old.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/visits") && asked.Add(1) == int64(count/2) {
			close(halfway)
		}
		return false
	})
	began := time.Now()
	if _, err := figures.watchPull(ctx, system, old, halfway); err != nil {
		return figures, err
	}
	if err := errors.Join(system.Kill(), system.Start()); err != nil {
		return figures, err
	}
	second, err := figures.watchPull(ctx, system, old, nil)
	if err != nil {
		return figures, err
	}
	figures.took = time.Since(began)
	progress("%s", second.Output())
	if second.ExitCode() != 0 || !strings.Contains(second.Stdout(), fmt.Sprintf("Check: %s the same, 0 different", grouped(count))) {
		return figures, errors.New("the second pull did not find every code the same")
	}
	figures.wrongDays, err = wrongDays(ctx, system.Admin(), links, today)
	return figures, err
}

// watchPull runs the command until it ends or killAt is closed, and raises the peaks.
func (f *pullFigures) watchPull(ctx context.Context, system *rig.System, old *rig.Shlink, killAt <-chan struct{}) (*rig.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, pullLimit)
	defer cancel()
	command, err := system.CLI(system.AdminKey, "import", "--from", "shlink", old.URL, "--from-key", rig.ShlinkKey, "--edge", system.VisitorURL).Start()
	if err != nil {
		return nil, err
	}
	defer command.Kill()
	commandPeak, serverPeak := watchResident(ctx, command), watchResident(ctx, system.Process)
	defer func() {
		f.commandPeak = max(f.commandPeak, float64(commandPeak()))
		f.serverPeak = max(f.serverPeak, float64(serverPeak()))
	}()
	for {
		select {
		case <-killAt:
			return command, nil
		case <-command.Ended():
			if killAt != nil {
				return nil, fmt.Errorf("the pull ended before it was killed: %s", command.Output())
			}
			return command, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
		if stats, err := system.Admin().Stats(ctx, "", client.Param("window", "1m"), client.Param("totals_only", "true")); err == nil {
			for _, asOf := range stats.AsOf {
				f.lag = max(f.lag, time.Since(asOf))
			}
		}
	}
}

// generatedShlinkLinks gives one link a tenth of the visits. All are spread over the days before today, in no order.
func generatedShlinkLinks(count int, today time.Time) []rig.ShlinkLink {
	countries := []string{"US", "DE", "IN", "BR", "JP", ""}
	referrers := []string{"", "https://www.google.com/", "https://t.co/a1", "https://news.example/today"}
	agents := []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
	}
	links := make([]rig.ShlinkLink, count)
	for i := range links {
		links[i] = rig.ShlinkLink{
			Code: importedCode(i), LongURL: fmt.Sprintf("%s&item=%d", destination, i), Title: fmt.Sprint("Offer ", i),
			Tags: []string{fmt.Sprint("tag", i%100)}, Visits: visitsForEachLink - 1,
			Visit: func(n int) rig.ShlinkVisit {
				random := rand.New(rand.NewPCG(uint64(i), uint64(n)))
				return rig.ShlinkVisit{
					At: today.Add(-time.Duration(1+random.IntN(pulledDays*86400)) * time.Second), Bot: random.IntN(10) == 0,
					Country: countries[random.IntN(len(countries))], Referrer: referrers[random.IntN(len(referrers))], UserAgent: agents[random.IntN(len(agents))],
				}
			},
		}
	}
	links[0].Visits += count
	return links
}

// wrongDays compares people's and bots' totals for each day before today, which has the check's own visits.
func wrongDays(ctx context.Context, admin *client.Client, links []rig.ShlinkLink, today time.Time) (wrong int, err error) {
	want := map[int64][2]uint64{}
	for _, l := range links {
		for n := range l.Visits {
			visit := l.Visit(n)
			day := visit.At.Truncate(24 * time.Hour).Unix()
			counts := want[day]
			if visit.Bot {
				counts[1]++
			} else {
				counts[0]++
			}
			want[day] = counts
		}
	}
	admin.WaitFor = time.Minute
	var stats *api.Stats
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); retry.Pause(ctx, time.Second) {
		stats, err = admin.Stats(ctx, "", client.Param("from", today.AddDate(0, 0, -pulledDays).Format(time.DateOnly)),
			client.Param("to", today.Format(time.DateOnly)), client.Param("interval", "day"), client.Param("totals_only", "true"))
		if err != nil {
			continue
		}
		wrong = pulledDays
		for _, point := range stats.Series {
			if want[point.Start.Unix()] == [2]uint64{point.Clicks, point.BotClicks} {
				wrong--
			}
		}
		if wrong == 0 {
			break
		}
	}
	return wrong, err
}
