package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

const feedPollInterval = time.Second

// feedReader prints the feed from a cursor on.
type feedReader struct {
	*invocation
	files              feedFiles
	filter             []client.Option
	follow, skipMissed bool

	// since counts only while there is no cursor, so that the same command can be run again.
	cursor, since string
}

func feedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "feed", Short: "Print what has happened as JSON Lines, the oldest first",
		Long: "Print what has happened as JSON Lines, the oldest first. An event can come more than once: take each id once.\n\n" +
			"Types:\n  " + strings.Join(api.FeedTypes, "\n  "),
		Example: "  waypost feed --since 2h --types link.created,link.updated\n  waypost feed --follow --cursor-file feed.cursor >> events.jsonl",
	}
	var reader feedReader
	since := cmd.Flags().String("since", "", "begin at this time, such as 14:00, 2h or 2030-01-31, unless --cursor-file holds a cursor")
	cmd.Flags().BoolVar(&reader.skipMissed, "skip-missed", false, "go on past events that the click log has dropped, and say what was missed")
	flagsource.CommandLineOnly(cmd.Flags())
	cmd.Flags().BoolVarP(&reader.follow, "follow", "f", false, "keep printing new events, also through an outage")
	cmd.Flags().StringVar(&reader.files.cursor, "cursor-file", "", "go on from the cursor in this `file`, and keep it up to date")
	cmd.Flags().StringVar(&reader.files.asOf, "as-of-file", "", "keep in this JSON `file` the time up to which each region's events are printed")
	types := cmd.Flags().StringSlice("types", nil, "only these types of event, between commas")
	owner := cmd.Flags().String("owner", "", "only this owner's events (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) (err error) {
		if *since != "" {
			at, err := parsePastTime("--since", *since, time.Now())
			if err != nil {
				return err
			}
			reader.since = at.Format(time.RFC3339Nano)
		}
		reader.invocation = in
		reader.filter = []client.Option{client.Param("types", strings.Join(*types, ",")), client.Param("owner", *owner)}
		reader.cursor, err = reader.files.load()
		if err != nil {
			return err
		}
		endCutLine(in.out)
		return reader.run(ctx)
	})
}

func (r *feedReader) run(ctx context.Context) error {
	for {
		page, err := r.nextPage(ctx)
		switch {
		case ctx.Err() != nil && r.follow:
			return nil
		case ctx.Err() != nil:
			return errors.New("interrupted before the feed's end")
		case err != nil:
			return err
		}
		if err := r.print(page); err != nil {
			return err
		}
		if page.More {
			continue
		}
		if !r.follow || !retry.Pause(ctx, feedPollInterval) {
			return nil
		}
	}
}

// print saves the cursor last, so that a crash repeats events and never skips one.
func (r *feedReader) print(page *client.FeedPage) error {
	for _, event := range page.Events {
		r.out.jsonLine(event)
	}
	if r.out.err != nil {
		return r.out.err
	}
	if len(page.Events) > 0 && r.files != (feedFiles{}) {
		if err := syncIfFile(r.out.w); err != nil {
			return err
		}
	}
	r.cursor = page.NextCursor
	return r.files.save(page.FeedPage)
}

// nextPage waits out an outage with --follow, and passes a gap with --skip-missed.
func (r *feedReader) nextPage(ctx context.Context) (*client.FeedPage, error) {
	inOutage := false
	for {
		start := client.Param("cursor", r.cursor)
		if r.cursor == "" {
			start = client.Param("since", r.since)
		}
		page, err := r.api.Feed(ctx, append(r.filter, start)...)
		refusal, refused := errors.AsType[*api.Problem](err)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refused && refusal.NextCursor != "":
			missed, _, _ := strings.Cut(refusal.Detail, ". To go on") // That advice is for callers of the API.
			if !r.skipMissed {
				return nil, fmt.Errorf("%s. To go on without them, add --skip-missed", missed)
			}
			r.notes.linef("Skipping: %s.", missed)
			r.cursor = refusal.NextCursor
		case refused && refusal.Field == "cursor" && r.files.cursor != "":
			return nil, r.files.notACursor()
		case r.follow && isTemporary(err):
			if !inOutage {
				r.notes.linef("Will keep trying: %v", explain(err, r.api.Server, r.flags))
			}
			inOutage = true
			retry.Pause(ctx, feedPollInterval)
		default:
			if inOutage && err == nil {
				r.notes.linef("The server answers again.")
			}
			return page, err
		}
	}
}

// isTemporary reports whether a read can succeed later. A proxy answers 502 or 504 for a server that restarts.
func isTemporary(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	status := client.Status(err)
	return ofNetwork || errors.Is(err, io.ErrUnexpectedEOF) || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
