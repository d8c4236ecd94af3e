package console

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"waypost/console/internal/rest"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const (
	eventStreamType = "text/event-stream"
	tickEvery       = time.Second
)

func (c *Console) liveLink(ctx context.Context, caller control.Key, in *LinkParams) (*rest.Stream, error) {
	event, err := c.find(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	return c.ticks(ctx, caller, func(tally *pb.Tally) bool { return link.KeyOf(tally.GetKey()) == link.KeyOf(event.GetKey()) })
}

func (c *Console) liveAll(ctx context.Context, caller control.Key, in *AmongParams) (*rest.Stream, error) {
	among, err := c.selection(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	return c.ticks(ctx, caller, func(tally *pb.Tally) bool {
		return (among.GetOwner() == "" || among.GetOwner() == tally.GetOwner()) && (among.Domain == nil || among.GetDomain() == tally.GetKey().GetDomain())
	})
}

// ticks sends one at once and then one each second, for as long as the caller's key works.
func (c *Console) ticks(ctx context.Context, caller control.Key, wants func(*pb.Tally) bool) (*rest.Stream, error) {
	watcher, err := c.live.Watch(ctx, caller.Owner, wants)
	if err != nil {
		return nil, err
	}
	return c.api.Send(eventStreamType, "", func(ctx context.Context, out *bufio.Writer) error {
		defer watcher.Close()
		for alive := true; alive && c.control.Works(caller.ID); alive = retry.Pause(ctx, tickEvery) {
			counts := watcher.Take()
			tick, err := json.Marshal(api.Tick{At: time.Now().UTC(), Clicks: counts.Clicks, BotClicks: counts.Bots, Links: c.topLinks(counts.Links)})
			if err != nil {
				return err
			}
			if _, _ = fmt.Fprintf(out, "data: %s\n\n", tick); out.Flush() != nil {
				break // The caller has gone.
			}
		}
		return nil
	})
}
