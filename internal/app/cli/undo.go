package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// shownUndone bounds the rows for links that need nobody's attention.
const shownUndone = 20

// undoOutcomes words each outcome for a preview, and for a result.
var undoOutcomes = []struct{ name, planned, done string }{
	{api.UndoRestored, "to restore", "restored"},
	{api.UndoDeleted, "to delete", "deleted"},
	{api.UndoUnchanged, "already as before", "already as before"},
	{api.UndoLeft, "to leave, for the reason given", "left, for the reason given"},
	{api.UndoMoved, "with another owner now", "with another owner now"},
	{api.UndoUnreachable, "out of reach", "out of reach"},
	{api.UndoFailed, "unreadable", "failed"},
}

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undo ACTOR", Short: "Undo what a key or a person did to links since a time",
		Long: "Undo what a key or a person did to links since a time. ACTOR is an id from `waypost audit`.\n" +
			"It shows what it would do, and then asks. It is safe to run again.",
		Example: "  waypost undo 3f9a0c51d27e84b6 --since 14:00",
	}
	since := cmd.Flags().String("since", "", "undo the changes from this time on, such as 14:00, 2h or 2030-01-31")
	owner := cmd.Flags().String("owner", "", "only this owner's links (admins only)")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what it would do")
	yes := cmd.Flags().Bool("yes", false, "undo without a preview or a question")
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		if *since == "" {
			return errors.New("--since is missing: say from when on, as in --since 14:00")
		}
		from, err := parsePastTime("--since", *since, time.Now())
		if err != nil {
			return err
		}
		request := api.Undo{Actor: in.args[0], Since: from, Owner: *owner, DryRun: *dryRun}
		if !*dryRun && !*yes {
			agreed, err := previewAndAsk(ctx, in, request)
			if !agreed {
				return err
			}
		}
		result, err := in.api.Undo(ctx, request)
		if err != nil {
			return err
		}
		return showUndo(in, request, result)
	})
}

// showUndo fails if running the undo again could do more.
func showUndo(in *invocation, request api.Undo, result *api.UndoResult) error {
	if err := in.show(result, func() { printUndo(in.out, request, result) }); err != nil {
		return err
	}
	unfinished := result.Counts[api.UndoUnreachable] + result.Counts[api.UndoFailed] + len(result.MissingRegions)
	if unfinished > 0 && !request.DryRun {
		return errors.New("the undo is not complete: it is safe to run it again")
	}
	return nil
}

func previewAndAsk(ctx context.Context, in *invocation, request api.Undo) (agreed bool, err error) {
	request.DryRun = true
	preview, err := in.api.Undo(ctx, request)
	if err != nil {
		return false, err
	}
	changes := preview.Counts[api.UndoRestored] + preview.Counts[api.UndoDeleted]
	if changes == 0 {
		request.DryRun = false
		return false, showUndo(in, request, preview)
	}
	printUndo(in.notes, request, preview)
	in.notes.write(fmt.Sprintf("Undo the changes to %s of these links? [y/N] ", count(uint64(changes))))
	answers := make(chan string, 1)
	go func() { // A read cannot be interrupted, and Ctrl-C must still end the command.
		line, _ := bufio.NewReader(in.stdin).ReadString('\n') // Without a terminal there is no answer, which is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return true, nil
		}
	case <-ctx.Done():
	}
	return false, errors.New("nothing was changed: answer y, or add --yes")
}

func printUndo(out *printer, request api.Undo, result *api.UndoResult) {
	printUndoneLinks(out, result)
	if len(result.Links) == 0 {
		out.linef("%s has changed no link since %s.", request.Actor, localTime(request.Since))
	} else {
		out.linef("Links that %s has changed since %s:", request.Actor, localTime(request.Since))
	}
	for _, outcome := range undoOutcomes {
		words := outcome.done
		if result.DryRun {
			words = outcome.planned
		}
		if links := result.Counts[outcome.name]; links > 0 {
			out.linef("  %s %s", count(uint64(links)), words)
		}
	}
	for _, key := range result.Keys {
		if key.Works {
			out.linef("It made the key %q, which still works: waypost keys revoke %s", key.Name, key.ID)
		} else {
			out.linef("It made the key %q (%s), which no longer works.", key.Name, key.ID)
		}
	}
	if result.OtherChanges > 0 {
		out.linef("Its changes to other things than links and keys (%d) stay: waypost audit --actor %s", result.OtherChanges, request.Actor)
	}
	if len(result.MissingRegions) > 0 {
		out.linef("Out of reach: %s. It may have changed more links there.", strings.Join(result.MissingRegions, ", "))
	}
}

// printUndoneLinks lists every link that was not undone, and the first of the others.
func printUndoneLinks(out *printer, result *api.UndoResult) {
	var undone, others [][]string
	for _, l := range result.Links {
		switch {
		case l.Detail != "":
			others = append(others, []string{l.ShortURL, l.Outcome, l.Detail})
		case len(undone) < shownUndone && l.Outcome == api.UndoRestored:
			what := fmt.Sprintf("to version %d, which leads to %s", l.Version, clip(l.LongURL, 80))
			undone = append(undone, []string{l.ShortURL, l.Outcome, what})
		case len(undone) < shownUndone:
			undone = append(undone, []string{l.ShortURL, l.Outcome, ""})
		}
	}
	if len(result.Links) == 0 {
		return
	}
	heading := []string{"LINK", "OUTCOME", "DETAIL"}
	if result.DryRun {
		heading[1] = "WOULD BE"
	}
	out.table(slices.Concat([][]string{heading}, undone, others))
	if hidden := len(result.Links) - len(undone) - len(others); hidden > 0 {
		out.linef("and %s more, which --json lists", count(uint64(hidden)))
	}
	out.linef("")
}
