package console

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

const eventStreamType = "text/event-stream"

// asEvents serves a watch as server-sent events.
func asEvents[In any](c *Console, begin func(context.Context, access.Principal, In) (*service.Watch, error)) rest.Handler[In, rest.Stream] {
	return func(ctx context.Context, who access.Principal, in *In) (*rest.Stream, error) {
		watch, err := begin(ctx, who, *in)
		if err != nil {
			return nil, err
		}
		return c.api.Send(eventStreamType, "", func(ctx context.Context, out *bufio.Writer) error {
			watch.Run(ctx, func(tick api.Tick) error {
				data, err := json.Marshal(tick)
				if err != nil {
					return err
				}
				_, _ = fmt.Fprintf(out, "data: %s\n\n", data) // Flush repeats its error.
				return out.Flush()
			})
			return nil
		})
	}
}
