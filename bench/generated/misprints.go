package generated

import (
	"context"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/unknowncodes"
)

// Misprints records today's visits to a few codes that have no link, as an edge would.
func Misprints(ctx context.Context, region *mesh.Mesh) error {
	counts := unknowncodes.Counts{}
	for code, visits := range map[string]int64{"menue": 214, "webinar2": 57, "lauch": 23, "prices": 12, "careers": 4} {
		counts.Add(link.Key{Code: code}, unknowncodes.Count{Visits: visits})
	}
	_, err := unknowncodes.Save(ctx, region, unknowncodes.DayOf(time.Now()), unknowncodes.Change{Added: counts})
	return err
}
