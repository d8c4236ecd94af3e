package generated

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/axiomhq/hyperloglog"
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

// Publish writes the clicks to the click log as an edge would, and waits until the stats have them.
func (t Traffic) Publish(ctx context.Context, origin *mesh.Origin, admin *client.Client) error {
	random := rand.New(rand.NewPCG(1, 2))
	boot := rand.Uint64()
	now := time.Now().Truncate(time.Hour)
	links := rand.NewZipf(random, 1.2, 2, uint64(len(t.Codes)-1))
	people := rand.NewZipf(random, 1.01, 2000, 1<<16)
	var total uint64
	for hour := range 24 * t.Days {
		at := now.Add(time.Duration(hour+1-24*t.Days) * time.Hour)
		batch := &pb.ClickBatch{MinReader: 1, BootId: boot, Counter: uint64(hour + 1), Region: origin.ID, FlushedAt: timestamppb.New(at)}
		tallies, sketches := map[string]*pb.Tally{}, map[string]*hyperloglog.Sketch{}
		for range int(float64(t.PerDay) / 24 * liveliness(at, now) * (0.7 + 0.6*random.Float64())) {
			code := t.Codes[links.Uint64()]
			if tallies[code] == nil {
				tallies[code] = &pb.Tally{Key: &pb.LinkKey{Code: code}, Owner: control.FirstOwner, Minute: at.Unix() / 60}
				sketches[code] = hyperloglog.New14()
			}
			tally := tallies[code]
			if random.IntN(9) == 0 {
				tally.BotClicks++
				continue
			}
			tally.Clicks++
			total++
			sketches[code].Insert(fmt.Append(nil, people.Uint64()))
			batch.Details = append(batch.Details, &pb.Detail{
				Key: tally.GetKey(), Owner: tally.GetOwner(), Minute: tally.GetMinute(), Kept: 1, Weight: 1, Dimensions: dimensions(random, code),
			})
		}
		for code, tally := range tallies {
			tally.Visitors, _ = sketches[code].MarshalBinary() // fails only on a zero Sketch
			batch.Tallies = append(batch.Tallies, tally)
		}
		data, err := proto.Marshal(batch)
		if err == nil {
			err = eventlog.PublishClicks(ctx, origin, fmt.Sprint(boot, "-", hour), data)
		}
		if err != nil {
			return err
		}
	}
	for retry.Pause(ctx, 200*time.Millisecond) {
		if stats, err := admin.Stats(ctx, "", client.Param("window", fmt.Sprint(t.Days+1, "d"))); err != nil || stats.Clicks >= total {
			return err
		}
	}
	return ctx.Err()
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

func dimensions(random *rand.Rand, code string) *pb.Dimensions {
	pick := func(values ...string) string { return values[random.IntN(1+random.IntN(len(values)))] }
	agent := [][3]string{
		{"mobile", "iOS", "Safari"}, {"desktop", "Windows", "Chrome"}, {"mobile", "Android", "Chrome"}, {"desktop", "MacOS", "Safari"},
		{"desktop", "Windows", "Edge"}, {"desktop", "Linux", "Firefox"}, {"tablet", "iOS", "Safari"},
	}[random.IntN(1+random.IntN(7))]
	d := &pb.Dimensions{
		Country: pick("US", "DE", "GB", "IN", "FR", "BR", "JP", "CA", "NL", "AU"), Device: agent[0], Os: agent[1], Browser: agent[2],
		Referrer:  pick("direct", "social.example", "search.example", "news.example", "mail.example", "forum.example", "blog.example"),
		UtmSource: "none", UtmMedium: "none", UtmCampaign: "none", UtmTerm: "none", UtmContent: "none", Trigger: "link", Variant: "none",
	}
	if random.IntN(3) == 0 {
		d.UtmSource, d.UtmMedium, d.UtmCampaign = pick("newsletter", "partner", "podcast"), pick("email", "social"), pick("winter", "launch")
	}
	switch {
	case (code == "menu" || code == "poster") && d.GetDevice() == "mobile":
		d.Trigger, d.Referrer = "qr", "direct"
	case code == "app" && d.GetOs() == "iOS":
		d.Variant = "iphone"
	case code == "app":
		d.Variant = []string{"a", "b"}[random.IntN(2)]
	}
	return d
}
