package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
			rows := [][]string{{"VERSION", "WHEN", "BY", "CHANGE", "WHAT"}}
			before := api.Link{ForwardQuery: true, RedirectStatus: 302}
			for _, event := range events {
				change := event.Change
				if event.RestoredVersion != 0 {
					change += fmt.Sprintf(" version %d", event.RestoredVersion)
				}
				rows = append(rows, []string{
					strconv.FormatUint(event.Version, 10), localTime(event.At),
					event.By.Owner + " (" + event.By.Key + ")", change, differences(before, event.Link),
				})
				before = event.Link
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
		events, cursor = append(events, page.Events...), page.NextCursor
	}
	return events, nil
}

// differences names the settings that changed, with their new values.
func differences(before, after api.Link) string {
	describe := func(link api.Link) []string {
		expiry := "no expiry"
		if link.ExpiresAt != nil {
			expiry = "expires " + localTime(*link.ExpiresAt)
		}
		return []string{
			link.LongURL, fmt.Sprintf("title %q", link.Title), "tags [" + strings.Join(link.Tags, ", ") + "]",
			expiry, "forward query " + strconv.FormatBool(link.ForwardQuery),
			fmt.Sprint("status ", link.RedirectStatus), fmt.Sprintf("cached for %d s", link.CacheTTLSeconds),
		}
	}
	var changed []string
	old := describe(before)
	for i, setting := range describe(after) {
		if setting != old[i] {
			changed = append(changed, clip(setting, 80))
		}
	}
	was, is := optionRows(&before), optionRows(&after)
	for _, row := range is {
		if !slices.Contains(was, row) {
			changed = append(changed, clip(strings.ToLower(row[0])+" "+row[1], 80))
		}
	}
	for _, row := range was {
		if !slices.ContainsFunc(is, func(kept [2]string) bool { return kept[0] == row[0] }) {
			changed = append(changed, "no "+strings.ToLower(row[0]))
		}
	}
	return strings.Join(changed, "; ")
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

// versionToRestore is the version given, or else a deleted link's last live
// one, provided that nobody changes the link meanwhile.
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
