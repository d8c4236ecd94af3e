package console

import (
	"bufio"
	"context"
	"strings"
	"time"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

// undo sends its results as they come, since all of them together can be too large to hold.
func (c *Console) undo(ctx context.Context, who access.Principal, in *rest.Input[api.Undo]) (*rest.Stream, error) {
	undo, err := c.service.NewUndo(ctx, who, in.Body.Object.Value)
	if err != nil {
		return nil, err
	}
	return c.api.Send("application/json", "", func(ctx context.Context, out *bufio.Writer) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		parts := make(chan string)
		var failure error
		go func() {
			defer close(parts)
			failure = runUndo(ctx, undo, parts)
		}()
		keepAlive := time.NewTicker(keepAliveEvery)
		defer keepAlive.Stop()
		for {
			part := await(parts, keepAlive, out)
			if part == "" {
				return failure
			}
			if _, err := out.WriteString(part); err != nil {
				cancel()
			}
		}
	})
}

// runUndo gives the text of an api.UndoResult, in parts that are never empty.
func runUndo(ctx context.Context, undo *service.Undo, parts chan<- string) error {
	parts <- `{"keys":[`
	if err := undo.EachKey(ctx, listInto[api.MadeKey](ctx, parts)); err != nil {
		return err
	}
	parts <- `],"links":[`
	if err := undo.EachLink(ctx, listInto[api.UndoneLink](ctx, parts)); err != nil {
		return err
	}
	parts <- "]," + strings.TrimPrefix(asJSON(undo.Summary), "{") + "\n"
	return nil
}

// listInto returns a function that adds an item to a JSON array.
func listInto[T any](ctx context.Context, parts chan<- string) func(T) error {
	separator := "\n"
	return func(item T) error {
		parts <- separator + asJSON(item)
		separator = ",\n"
		return ctx.Err()
	}
}
