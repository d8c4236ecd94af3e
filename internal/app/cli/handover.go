package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"waypost/internal/domain/api"
)

const dryHandoverUsage = "check everything, but change nothing"

func handOverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "transfer CODE OWNER", Short: "Hand a link over to another owner, with its codes, history and stats"}
	dryRun := cmd.Flags().Bool("dry-run", false, dryHandoverUsage)
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		link, err := in.api.HandOver(ctx, t.code, api.Handover{Owner: in.args[1], DryRun: *dryRun}, t.with()...)
		if err != nil {
			return err
		}
		verb := "belongs"
		if *dryRun {
			verb = "would belong"
		}
		return in.show(link, func() { in.out.linef("%s %s to %s.", link.ShortURL, verb, link.Owner) })
	})
}

func handOverManyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "transfer FROM TO", Short: "Hand all of an owner's links, or a tag's, over to another owner"}
	tag := cmd.Flags().String("tag", "", "only the links with this tag")
	dryRun := cmd.Flags().Bool("dry-run", false, dryHandoverUsage)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		request := api.BulkHandover{From: in.args[0], Owner: in.args[1], DryRun: *dryRun}
		if in.flags.Changed("tag") {
			request.Tag = tag
		}
		all := api.HandoverPage{Links: []api.HandedOver{}}
		for cursor := new(string); cursor != nil; {
			request.Cursor = *cursor
			page, err := in.api.HandOverMany(ctx, request)
			if err != nil && request.Cursor != "" {
				return fmt.Errorf("after %d links: %w; running this again is safe", all.Moved+all.Failed, err)
			}
			if err != nil {
				return err
			}
			all.Moved += page.Moved
			all.Failed += page.Failed
			if in.wantJSON {
				all.Links = append(all.Links, page.Links...)
			} else {
				printHandedOver(in.out, page.Links)
			}
			cursor = page.NextCursor
		}
		summary := "Links handed over to %s: %d."
		if *dryRun {
			summary = "Links that would be handed over to %s: %d."
		}
		if err := in.show(all, func() { in.notes.linef(summary, request.Owner, all.Moved) }); err != nil || all.Failed == 0 {
			return err
		}
		return fmt.Errorf("%d of %d links stay with %s; running this again is safe", all.Failed, all.Moved+all.Failed, request.From)
	})
}

func printHandedOver(out *printer, links []api.HandedOver) {
	for _, link := range links {
		if link.Problem != nil {
			out.linef("%s  stays: %s", link.ShortURL, link.Problem.Detail)
		} else {
			out.linef("%s", link.ShortURL)
		}
	}
}
