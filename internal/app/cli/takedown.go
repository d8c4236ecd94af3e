package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

func nameOf(subject api.Subject) string {
	if subject.Link != nil {
		return subject.Link.ShortURL
	}
	return "owner " + subject.Owner
}

var rangeFlags = map[string]string{"offset": "skip this many", "limit": "show this many (default 100)"}

func blocksCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "blocks", Short: "List the blocked links and suspended owners (admins only)"}
	within := passOn(cmd, rangeFlags)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Blocks(ctx, within()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"WHAT", "SINCE", "BY", "REASON"}}
			for _, block := range list.Blocks {
				rows = append(rows, []string{nameOf(block.Subject), localTime(block.At), cmp.Or(block.By.Owner, describeActor(block.By)), clip(block.Reason, 80)})
			}
			in.out.table(rows)
			in.notes.linef("%d of %d", len(list.Blocks), list.Total)
		})
	})
}

func suspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend NAME", Short: "Stop all of an owner's links and changes"}
	reason := cmd.Flags().String("reason", "", "why; the owner sees it")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		return in.showSuspension(true, in.api.Suspend(ctx, in.args[0], *reason))
	})
}

func reinstateCommand() *cobra.Command {
	return apiCommand(&cobra.Command{Use: "reinstate NAME", Short: "Lift a suspension"}, func(ctx context.Context, in *invocation) error {
		return in.showSuspension(false, in.api.Reinstate(ctx, in.args[0]))
	})
}

func (in *invocation) showSuspension(suspended bool, err error) error {
	if err != nil {
		return err
	}
	done := "Reinstated"
	if suspended {
		done = "Suspended"
	}
	return in.show(map[string]any{"name": in.args[0], "suspended": suspended}, func() { in.out.linef("%s %s.", done, in.args[0]) })
}

// requireYes adds --yes, which neither the environment nor a config file can set. It returns a
// function that erases only if the flag was given, and shows the result.
func requireYes(cmd *cobra.Command) func(*invocation, func() (*api.Erasure, error)) error {
	yes := cmd.Flags().Bool("yes", false, "confirm that this cannot be undone")
	flagsource.CommandLineOnly(cmd.Flags())
	return func(in *invocation, erase func() (*api.Erasure, error)) error {
		if !*yes {
			return fmt.Errorf("erasing %s cannot be undone: add --yes", in.args[0])
		}
		erasure, err := erase()
		if err != nil {
			return err
		}
		return in.show(erasure, func() {
			printErasures(in.out, *erasure)
			in.notes.linef("`waypost erasures` shows which regions have confirmed.")
		})
	}
}

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "erase CODE", Short: "Remove a link's content from every region, for good (admins only)"}
	confirmed := requireYes(cmd)
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		return confirmed(in, func() (*api.Erasure, error) { return in.api.Erase(ctx, t.code, t.with()...) })
	})
}

func eraseOwnerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "erase NAME", Short: "Erase all of an owner's links and end their keys, for good"}
	confirmed := requireYes(cmd)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		return confirmed(in, func() (*api.Erasure, error) { return in.api.EraseOwner(ctx, in.args[0]) })
	})
}

func erasuresCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "erasures", Short: "Show which regions have confirmed each erasure (admins only)"}
	within := passOn(cmd, rangeFlags)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Erasures(ctx, within()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			printErasures(in.out, list.Erasures...)
			in.notes.linef("%d of %d", len(list.Erasures), list.Total)
		})
	})
}

func printErasures(out *printer, erasures ...api.Erasure) {
	rows := [][]string{{"WHAT", "ASKED", "REGIONS"}}
	for _, erasure := range erasures {
		var states []string
		for _, region := range slices.Sorted(maps.Keys(erasure.Regions)) {
			switch steps := erasure.Regions[region]; {
			case steps.Stats != nil:
				states = append(states, region+" confirmed")
			case steps.Links != nil:
				states = append(states, region+" all but stats")
			default:
				states = append(states, region+" waiting")
			}
		}
		what := nameOf(erasure.Subject)
		if erasure.Person != "" {
			what = "person " + erasure.Person
		}
		rows = append(rows, []string{what, localTime(erasure.At), strings.Join(states, ", ")})
	}
	out.table(rows)
}
