package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history CODE", Short: "Show who changed a link, when and how"}
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		events, err := wholeHistory(ctx, in.api, t)
		if err != nil {
			return err
		}
		return in.show(api.HistoryPage{Events: events}, func() {
			rows := [][]string{{"VERSION", "WHEN", "BY", "ID", "CHANGE", "WHAT"}}
			for _, event := range events {
				change := event.Change
				if event.RestoredVersion != 0 {
					change += fmt.Sprintf(" version %d", event.RestoredVersion)
				}
				rows = append(rows, []string{
					strconv.FormatUint(event.Version, 10), localTime(event.At),
					describeActor(event.By), event.By.ID, change, describeChanges(event),
				})
			}
			in.out.table(rows)
		})
	})
}

func wholeHistory(ctx context.Context, c *client.Client, t target) ([]api.Event, error) {
	events := []api.Event{}
	for cursor := new(string); cursor != nil; {
		page, err := c.History(ctx, t.code, t.with(client.Param("cursor", *cursor))...)
		if err != nil {
			return nil, err
		}
		events = append(events, page.Events...)
		cursor = page.NextCursor
	}
	return events, nil
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore CODE [VERSION]", Short: "Undelete a link, or bring back an earlier version"}
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		version, precondition, err := versionToRestore(ctx, in, t)
		if err != nil {
			return err
		}
		link, err := in.api.Restore(ctx, t.code, version, t.with(precondition...)...)
		if err != nil {
			return err
		}
		return in.showLink(link)
	})
}

// versionToRestore returns the VERSION argument. Without one, it returns a deleted link's last
// live version, and a precondition that fails if somebody changes the link meanwhile.
func versionToRestore(ctx context.Context, in *invocation, t target) (uint64, []client.Option, error) {
	if len(in.args) > 1 {
		version, err := strconv.ParseUint(in.args[1], 10, 64)
		if err != nil {
			return 0, nil, errors.New("VERSION must be a number from `waypost history`")
		}
		return version, nil, nil
	}
	events, err := wholeHistory(ctx, in.api, t)
	if err != nil {
		return 0, nil, err
	}
	slices.Reverse(events)
	if live := slices.IndexFunc(events, func(e api.Event) bool { return !e.Link.Deleted }); live > 0 {
		return events[live].Version, []client.Option{client.IfMatch(events[0].Version)}, nil
	}
	return 0, nil, fmt.Errorf("%s is not deleted: to undo an edit, add a VERSION from `waypost history %[1]s`", t.code)
}
