package generated

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// Traffic is about PerDay clicks on each of the last Days, on the admin's links. The first codes get the most.
type Traffic struct {
	Codes        []string
	Days, PerDay int
}

// Publish writes the clicks and their conversions to the click log as edges and consoles would, and waits
// until the stats have the clicks.
func (t Traffic) Publish(ctx context.Context, origin *mesh.Origin, admin *client.Client) error {
	random := rand.New(rand.NewPCG(1, 2))
	boot := rand.Uint64()
	now := time.Now().Truncate(time.Hour)
	links := rand.NewZipf(random, 1.2, 2, uint64(len(t.Codes)-1))
	people := rand.NewZipf(random, 1.01, 2000, 1<<16)
	var total, counter uint64
	for hour := range 24 * t.Days {
		at := now.Add(time.Duration(hour+1-24*t.Days) * time.Hour)
		clicks, reports := &pb.ClickBatch{}, &pb.ClickBatch{}
		tallies := map[string]*tally{}
		for range int(float64(t.PerDay) / 24 * liveliness(at, now) * (0.7 + 0.6*random.Float64())) {
			code := t.Codes[links.Uint64()]
			if tallies[code] == nil {
				tallies[code] = &tally{people: map[string][]uint64{}}
			}
			if random.IntN(9) == 0 {
				tallies[code].bots++
				continue
			}
			total++
			person := people.Uint64()
			visit := dimensions(random, code)
			if code == splitCode && at.After(now.AddDate(0, 0, -splitDays)) {
				visit.Variant = []string{"a", "b"}[person%2]
			}
			tallies[code].add(person, visit.GetVariant())
			click := &pb.Detail{Key: &pb.LinkKey{Code: code}, Owner: control.FirstOwner, Minute: at.Unix() / 60, Kept: 1, Weight: 1, Dimensions: visit}
			clicks.Details = append(clicks.Details, click)
			reports.Conversions = append(reports.Conversions, conversionsOf(random, click)...)
		}
		for code, tally := range tallies {
			clicks.Tallies = append(clicks.Tallies, tally.proto(code, at))
		}
		for _, batch := range []*pb.ClickBatch{clicks, reports} {
			counter++
			batch.BootId, batch.Counter, batch.FlushedAt = boot, counter, timestamppb.New(at)
			if err := publish(ctx, origin, batch); err != nil {
				return err
			}
		}
	}
	for retry.Pause(ctx, 200*time.Millisecond) {
		if stats, err := admin.Stats(ctx, "", client.Param("window", fmt.Sprint(t.Days+1, "d"))); err != nil || stats.Clicks >= total {
			return err
		}
	}
	return ctx.Err()
}

func publish(ctx context.Context, origin *mesh.Origin, batch *pb.ClickBatch) error {
	batch.MinReader = 1
	batch.Region = origin.ID
	data, err := proto.Marshal(batch)
	if err != nil {
		return err
	}
	return eventlog.PublishClicks(ctx, origin, fmt.Sprint(batch.GetBootId(), "-", batch.GetCounter()), data)
}

// liveliness scales an hour's traffic, to give busy afternoons, quiet weekends, growth, and a launch nine days ago.
func liveliness(at, now time.Time) float64 {
	age := now.Sub(at).Hours() / 24
	level := (1 + 0.7*math.Cos(float64(at.Hour()-15)*math.Pi/12)) * math.Exp(-age/150)
	if day := at.Weekday(); day == time.Saturday || day == time.Sunday {
		level *= 0.6
	}
	if age < 9 {
		level *= 1 + 2*math.Exp((age-9)/1.5)
	}
	return level
}

// The most clicks come from the first. Singapore is too small for the map.
var countries = strings.Fields("US DE GB IN FR BR JP CA NL AU ES IT PL SE MX SG ID KR TR ZA NG AR NO FI UA VN EG KE CL NZ CO PT")

func dimensions(random *rand.Rand, code string) *pb.Dimensions {
	pick := func(values ...string) string { return values[random.IntN(1+random.IntN(len(values)))] }
	agent := [][3]string{
		{"mobile", "iOS", "Safari"}, {"desktop", "Windows", "Chrome"}, {"mobile", "Android", "Chrome"}, {"desktop", "MacOS", "Safari"},
		{"desktop", "Windows", "Edge"}, {"desktop", "Linux", "Firefox"}, {"tablet", "iOS", "Safari"},
	}[random.IntN(1+random.IntN(7))]
	d := &pb.Dimensions{
		Country: countries[int(float64(len(countries))*math.Pow(random.Float64(), 3))], Device: agent[0], Os: agent[1], Browser: agent[2],
		Referrer:  pick("direct", "social.example", "search.example", "news.example", "mail.example", "forum.example", "blog.example"),
		UtmSource: "none", UtmMedium: "none", UtmCampaign: "none", UtmTerm: "none", UtmContent: "none", Trigger: "link", Variant: noVariant,
	}
	if random.IntN(3) == 0 {
		d.UtmSource, d.UtmMedium, d.UtmCampaign = pick("newsletter", "partner", "podcast"), pick("email", "social"), pick("winter", "launch")
		d.UtmTerm, d.UtmContent = pick("none", "offline maps", "route planner"), pick("header", "footer", "banner")
	}
	if (code == "menu" || code == "poster") && d.GetDevice() == "mobile" {
		d.Trigger, d.Referrer = "qr", "direct"
	}
	return d
}
