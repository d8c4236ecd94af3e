package generated

import (
	"fmt"
	"time"

	"github.com/axiomhq/hyperloglog"

	"waypost/internal/domain/control"
	pb "waypost/proto"
)

const noVariant = "none"

// tally collects one link's clicks of an hour.
type tally struct {
	bots uint64
	// people has an entry for each click, by variant.
	people map[string][]uint64
}

func (t *tally) add(person uint64, variant string) {
	t.people[variant] = append(t.people[variant], person)
}

func (t *tally) proto(code string, at time.Time) *pb.Tally {
	message := &pb.Tally{Key: &pb.LinkKey{Code: code}, Owner: control.FirstOwner, Minute: at.Unix() / 60, BotClicks: t.bots}
	var everyone []uint64
	for variant, people := range t.people {
		everyone = append(everyone, people...)
		if variant != noVariant {
			message.Variants = append(message.Variants, &pb.VariantTally{Name: variant, Clicks: uint64(len(people)), Visitors: sketchOf(people)})
		}
	}
	message.Clicks = uint64(len(everyone))
	message.Visitors = sketchOf(everyone)
	return message
}

func sketchOf(people []uint64) []byte {
	sketch := hyperloglog.New14()
	for _, person := range people {
		sketch.Insert(fmt.Append(nil, person))
	}
	data, _ := sketch.MarshalBinary() // fails only on a zero Sketch
	return data
}
