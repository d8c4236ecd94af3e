package catalogue

import (
	"context"

	"waypost/analytics/internal/tail"
	"waypost/internal/logs/eventlog"
)

// A build writes far more at once than a follower is handed.
const (
	buildEvents = 20_000
	buildBytes  = 16 << 20
)

// Build takes in every link log from the store's place to its present end.
func (c *Catalogue) Build(ctx context.Context, progress func(done, total uint64)) error {
	ends := map[uint32]uint64{}
	var before, total uint64
	for _, origin := range c.mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		ends[origin.ID], total = head.Sequence, total+head.Sequence
	}
	for _, origin := range c.mesh.Origins {
		place, err := c.store.LinkPlace(ctx, origin.ID)
		if err != nil {
			return err
		}
		if holds, err := tail.Holds(ctx, origin, eventlog.Links, place); err != nil {
			return err
		} else if !holds {
			place = eventlog.Place{}
		}
		var waiting []eventlog.Message
		size := 0
		err = eventlog.Read(ctx, c.logger, origin, eventlog.Links, place.Sequence, ends[origin.ID], func(messages []eventlog.Message) error {
			waiting = append(waiting, messages...)
			for _, message := range messages {
				size += len(message.Data)
			}
			last := waiting[len(waiting)-1].Sequence
			if len(waiting) < buildEvents && size < buildBytes && last < ends[origin.ID] {
				return nil
			}
			if err := c.take(ctx, origin, waiting); err != nil {
				return err
			}
			waiting, size = waiting[:0], 0
			progress(before+last, total)
			return nil
		})
		if err == nil {
			err = c.take(ctx, origin, waiting)
		}
		if err != nil {
			return err
		}
		before += ends[origin.ID]
	}
	progress(total, total)
	return nil
}
