package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

const (
	webhookNameUsage   = "tells it from your other webhooks"
	webhookTypesUsage  = "the types of event wanted, between commas, as in the help of waypost feed"
	webhookFormatUsage = "standard, or slack for a chat message"
)

func webhooksCommand() *cobra.Command {
	cmd := listWebhooksCommand("webhooks", "Have events sent to a URL, and see how that goes")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(
		listWebhooksCommand("list", "List the webhooks"), addWebhookCommand(), showWebhookCommand(), editWebhookCommand(),
		pauseCommand("pause ID", "Hold a webhook's events back", true), pauseCommand("resume ID", "Have a webhook go on from where it stopped", false),
		deleteWebhookCommand(), deliveriesCommand(), testWebhookCommand(), replayCommand(), rotateCommand(),
	)
	return cmd
}

func listWebhooksCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	owner := cmd.Flags().String("owner", "", "only this owner's webhooks (admins only)")
	within := passOn(cmd, rangeFlags)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Webhooks(ctx, append(within(), client.Param("owner", *owner))...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"ID", "NAME", "RECEIVER", "EVENTS OF", "TYPES", "STATE"}}
			for _, webhook := range list.Webhooks {
				rows = append(rows, []string{
					webhook.ID, webhook.Name, receiverOf(webhook), ownersOf(webhook), clip(typesOf(webhook), 40), clip(stateOfWebhook(webhook), 120),
				})
			}
			in.out.table(rows)
			in.notes.linef("%d of %d", len(list.Webhooks), list.Total)
		})
	})
}

// receiverOf gives only the host, since the rest of a URL can be a secret.
func receiverOf(webhook api.Webhook) string {
	address, err := url.Parse(webhook.URL)
	if err != nil {
		return ""
	}
	return address.Host
}

func ownersOf(webhook api.Webhook) string {
	if webhook.EveryOwner {
		return "every owner"
	}
	return webhook.Owner
}

func typesOf(webhook api.Webhook) string { return cmp.Or(strings.Join(webhook.Types, ","), "all") }

func stateOfWebhook(webhook api.Webhook) string {
	state := webhook.State
	if webhook.FailingSince != nil {
		state += " since " + localTime(*webhook.FailingSince)
	}
	if webhook.Reason != "" {
		state += ": " + webhook.Reason
	}
	return state
}

func addWebhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add URL", Short: "Have the events from now on sent to a URL, and print its secret, once",
		Example: "  waypost webhooks add https://hooks.example/waypost --types link.created,link.updated\n" +
			"  waypost webhooks add https://chat.example/T0/B0/x --format slack --name alerts",
	}
	var request api.NewWebhook
	cmd.Flags().StringVar(&request.Name, "name", "", webhookNameUsage)
	cmd.Flags().StringSliceVar(&request.Types, "types", nil, webhookTypesUsage+" (default: all; for slack, link.spike)")
	cmd.Flags().StringVar(&request.Format, "format", "", webhookFormatUsage)
	cmd.Flags().BoolVar(&request.EveryOwner, "every-owner", false, "send it the events of all owners (admins only)")
	flagsource.CommandLineOnly(cmd.Flags()) // WAYPOST_FORMAT may be meant for exports.
	cmd.Flags().StringVar(&request.Owner, "owner", "", "make it for this owner (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		request.URL, request.Types = in.args[0], splitTypes(request.Types)
		webhook, err := in.api.CreateWebhook(ctx, request)
		if err != nil {
			return err
		}
		return in.showSecret(webhook)
	})
}

// splitTypes allows spaces, as the feed does. It never gives nil, which an edit takes for no change.
func splitTypes(types []string) []string {
	return append([]string{}, strings.Fields(strings.Join(types, " "))...)
}

func (in *invocation) showSecret(webhook *api.WebhookWithSecret) error {
	return in.show(webhook, func() {
		in.out.linef("%s", webhook.Secret)
		in.notes.linef("  The secret of the webhook %s, to %s. Save it now: it is not shown again.", webhook.ID, receiverOf(webhook.Webhook))
		if webhook.FormerSecretUntil != nil {
			in.notes.linef("  Requests are also signed with the one before it until %s.", localTime(*webhook.FormerSecretUntil))
		}
	})
}

func showWebhookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a webhook, with its whole URL"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		return in.showWebhook(in.api.Webhook(ctx, in.args[0]))
	})
}

func (in *invocation) showWebhook(webhook *api.Webhook, err error) error {
	if err != nil {
		return err
	}
	return in.show(webhook, func() {
		rows := [][]string{
			{"Id", webhook.ID}, {"Name", cmp.Or(webhook.Name, "-")}, {"URL", webhook.URL}, {"Events of", ownersOf(*webhook)},
			{"Types", typesOf(*webhook)}, {"Format", webhook.Format}, {"Sent from", "region " + webhook.Region},
			{"Created", localTime(webhook.CreatedAt)}, {"Last changed by", webhook.KeeperName + " (" + webhook.KeeperID + ")"},
			{"State", stateOfWebhook(*webhook)},
		}
		if webhook.NextAttemptAt != nil {
			rows = append(rows, []string{"Next attempt", localTime(*webhook.NextAttemptAt)})
		}
		if last := webhook.LastDelivery; last != nil {
			rows = append(rows, []string{"Last attempt", localTime(last.At) + ", " + outcomeOfDelivery(*last)})
		}
		if webhook.FormerSecretUntil != nil {
			rows = append(rows, []string{"Former secret", "also signs until " + localTime(*webhook.FormerSecretUntil)})
		}
		in.out.table(rows)
	})
}

func editWebhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "edit ID", Short: "Change a webhook's URL, name, types or format",
		Example: "  waypost webhooks edit ID --url https://hooks.example/new\n  waypost webhooks edit ID --types ''    # all of them",
	}
	address := cmd.Flags().String("url", "", "gets the events that are not delivered yet, and all later ones")
	name := cmd.Flags().String("name", "", webhookNameUsage)
	types := cmd.Flags().StringSlice("types", nil, webhookTypesUsage)
	format := cmd.Flags().String("format", "", webhookFormatUsage)
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		given := func(flag string, value *string) *string {
			if in.flags.Changed(flag) {
				return value
			}
			return nil
		}
		edit := api.WebhookEdit{URL: given("url", address), Name: given("name", name), Format: given("format", format)}
		if in.flags.Changed("types") {
			edit.Types = splitTypes(*types)
		}
		if cmp.Or(edit.URL, edit.Name, edit.Format) == nil && edit.Types == nil {
			return errors.New("nothing to change: give --url, --name, --types or --format")
		}
		return in.showWebhook(in.api.EditWebhook(ctx, in.args[0], edit))
	})
}

func pauseCommand(use, short string, paused bool) *cobra.Command {
	return apiCommand(&cobra.Command{Use: use, Short: short}, func(ctx context.Context, in *invocation) error {
		return in.showWebhook(in.api.EditWebhook(ctx, in.args[0], api.WebhookEdit{Paused: &paused}))
	})
}

func deleteWebhookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete ID", Short: "Delete a webhook. Its undelivered events are never sent"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		id := in.args[0]
		if err := in.api.DeleteWebhook(ctx, id); err != nil {
			return err
		}
		return in.show(map[string]any{"id": id, "deleted": true}, func() { in.out.linef("Deleted %s.", id) })
	})
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay ID", Short: "Have a webhook go on from a time",
		Example: "  waypost webhooks replay ID --since 2h",
	}
	since := cmd.Flags().String("since", "", "such as 14:00, 2h or 2030-01-31; undelivered events from before it are skipped")
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		if *since == "" {
			return errors.New("--since is missing: say from when, such as --since 2h")
		}
		at, err := parsePastTime("--since", *since, time.Now())
		if err != nil {
			return err
		}
		webhook, err := in.api.ReplayWebhook(ctx, in.args[0], api.Replay{Since: at})
		if err != nil {
			return err
		}
		return in.show(webhook, func() {
			if webhook.Paused {
				in.out.linef("It is paused, and will send the events since %s once you resume it.", localTime(at))
				return
			}
			in.out.linef("Sending the events since %s to %s.", localTime(at), receiverOf(*webhook))
		})
	})
}

func rotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate ID", Short: "Give a webhook a new secret and print it, once. The old one also signs for a day"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		webhook, err := in.api.RotateWebhookSecret(ctx, in.args[0])
		if err != nil {
			return err
		}
		return in.showSecret(webhook)
	})
}
